// Package diagnose turns an error into a Problem: its kind, and what to do.
package diagnose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// Subject is what was being done when the error came.
type Subject struct {
	Settings config.Settings
	Dataset  string
	// Table is the table or step, or several with commas, or "".
	Table string
	// Generated is true when the SQL was bqflat's own.
	Generated bool
}

// ErrStopped is the cause of a run that ends because the process must.
var ErrStopped = errors.New("the process was told to stop")

// maxMessage keeps an outcome for hundreds of tables within a Pub/Sub message.
const maxMessage = 4000

// Problem explains err.
func Problem(err error, s Subject) *outcome.Problem {
	if p, ok := errors.AsType[*outcome.Problem](err); ok {
		return p
	}
	message := err.Error()
	kind := outcome.Internal
	fix := "This is probably a fault in bqflat. Report it with the log of this run."
	failure, fromBigQuery := errors.AsType[*warehouse.Error](err)
	_, isConfig := errors.AsType[config.Mistakes](err)
	_, isUnknownMerchant := errors.AsType[*config.UnknownMerchantError](err)
	switch {
	case isUnknownMerchant:
		kind = outcome.BadRequest
		fix = "Name a merchant of the config, or leave merchant out to mean all."
	case isConfig:
		kind = outcome.BadConfig
		fix = "Correct it, check with `bqflat plan`, and deploy again."
	case errors.Is(err, context.DeadlineExceeded):
		kind = outcome.Timeout
		fix = timeoutFix
	case errors.Is(err, ErrStopped), errors.Is(err, context.Canceled):
		kind = outcome.Cancelled
		fix = cancelledFix
	case fromBigQuery && failure.Reason != warehouse.Unusable:
		kind, fix = s.classify(failure)
		if m := raised.FindStringSubmatch(message); m != nil && string(kind) == m[1] {
			message = m[2]
		} else if quotedValue.MatchString(message) {
			message = quotedValue.ReplaceAllString(message, "$1…$2")
			fix += " It also shows the value, which is left out here because it may be personal."
		}
	}
	return &outcome.Problem{Kind: kind, Message: Shorten(message), Fix: fix}
}

// Join keeps the first problem's kind and fix, and both messages. Either may be nil.
func Join(first, next *outcome.Problem) *outcome.Problem {
	if first == nil || next == nil || strings.Contains(first.Message, next.Message) {
		return cmp.Or(first, next)
	}
	message := Shorten(first.Message + "\n" + next.Message)
	return &outcome.Problem{Kind: first.Kind, Message: message, Fix: first.Fix}
}

// Shorten cuts the middle out of a very long message. The end names the place.
func Shorten(message string) string {
	if runes := []rune(message); len(runes) > maxMessage {
		return string(runes[:maxMessage-500]) + " … " + string(runes[len(runes)-497:])
	}
	return message
}

const (
	timeoutFix = "Look at the job in the BigQuery console. If it only needs longer, " +
		"raise the limit that the message names: the step's `timeout`, or --timeout (BQFLAT_TIMEOUT). " +
		"`bqflat deploy --timeout` raises the function's own timeout too. " +
		"A run that outgrows the function needs `bqflat deploy --job`."
	cancelledFix = "Nothing, if this was a deployment or was meant: the next run catches up."
	// ApplyFix is the fix when the dataset does not match the config.
	ApplyFix = "Run `bqflat plan`, then `bqflat apply`. If the dataset is the newer of the two, " +
		"deploy the current config."
)

var (
	// raised matches what a generated procedure raises.
	raised = regexp.MustCompile(`(?s)bqflat\[(\w+)\] (.*?)(?:;? at \[[^\]]*\d+:\d+\])*$`)
	// quotedValue matches where BigQuery quotes a row's value that it could not convert. Alerts never hold rows.
	quotedValue = regexp.MustCompile(`(?s)((?:Bad|Invalid) \w+ value: |Invalid (?:date|timestamp): |` +
		`Invalid \w+ string |Failed to parse input string ).*?((?:;? at \[[^\]]*\d+:\d+\])*)$`)
	missingField = regexp.MustCompile(`Unrecognized name|Field name \S+ does not exist|Name \S+ not found inside|` +
		`Cannot access field|is not present in table|cannot be inserted into column|` +
		`Values referenced in UNNEST must be arrays`)
	missingData = regexp.MustCompile(`(?i)not found: (table|view|dataset|project)\b|was not found in location`)
)

// classify goes by the text as well as the reason: a procedure that catches an
// error and raises its own, as the tutorial's does, keeps only the text.
func (s Subject) classify(e *warehouse.Error) (outcome.Kind, string) {
	says := func(phrase string) bool { return strings.Contains(strings.ToLower(e.Message), phrase) }
	if m := raised.FindStringSubmatch(e.Message); m != nil {
		if fix := s.raisedFix(outcome.Kind(m[1])); fix != "" {
			return outcome.Kind(m[1]), fix
		}
	}
	switch {
	case says("has never been loaded"):
		return outcome.NeverLoaded, fmt.Sprintf("Load it once with `bqflat run %s --mode full`, "+
			"or by a POST with table=%[1]s and mode=full. Scheduled runs work from then on.", s.Table)
	case e.IsConflict():
		return outcome.Conflict, "Another job kept writing the same table, and this one was rolled back each time. " +
			"Run it again when that job has finished, " +
			"and turn off any scheduled query that still calls these procedures."
	case e.Reason == warehouse.NoCredentials:
		return outcome.AccessDenied, "Sign in with `gcloud auth application-default login`, " +
			"or run as a service account."
	case slices.Contains(refusals, e.Reason) || says("access denied"):
		return outcome.AccessDenied, s.accessFix(e)
	case e.Reason == "bytesBilledLimitExceeded" || says("exceeded limit for bytes billed"):
		return outcome.ByteCap, fmt.Sprintf("The job needs more than the cap of %d bytes. If that is expected, "+
			"raise --max-bytes (BQFLAT_MAX_BYTES); "+
			"if not, `bqflat doctor` shows whether the view prunes.", s.Settings.MaxBytes)
	case e.Reason == "timeout" || says("job timed out"):
		return outcome.Timeout, timeoutFix
	case e.Reason == "stopped":
		return outcome.Cancelled, cancelledFix
	case says("procedure is not found") || says("not found: routine"):
		if s.Generated {
			return outcome.NotApplied, ApplyFix
		}
		return outcome.MissingProcedure, fmt.Sprintf("Create the procedure in %s.%s, or check --project and --dataset.",
			s.Settings.Project, s.Dataset)
	case e.Reason == "notFound" || missingData.MatchString(e.Message):
		return outcome.NotFound, s.notFoundFix(e)
	case e.IsTransient():
		return outcome.Unavailable, "BigQuery had a fault or a rate limit that outlasted the retries. " +
			"The next run catches up; if it goes on, see Google Cloud's status page."
	case e.Reason == "quotaExceeded" || says("quota exceeded"):
		return outcome.Quota, "Raise the quota that the message names, or wait for it to reset."
	case s.Generated && missingField.MatchString(e.Message):
		return outcome.SchemaChanged, "A field has gone or changed its type. " +
			"`bqflat plan` shows where the config uses it: correct that, then run `bqflat apply`."
	}
	return outcome.QueryFailed, "Correct what the message names. " +
		"The job's page in the BigQuery console shows the statement that failed."
}

func (s Subject) raisedFix(kind outcome.Kind) string {
	switch kind {
	case outcome.NotApplied:
		return ApplyFix
	case outcome.RowGuard:
		return "The run was rolled back. Check that the source is whole; if those rows are really meant to go, " +
			"press Reload in full on the table's page, or run `bqflat run TABLE --mode full` (in a POST, mode=full)."
	case outcome.CheckFailed:
		return "Correct the rows in the source, or change the check. " +
			"`severity: warn` lets such rows through with an alert."
	case outcome.Aborted:
		return "The step stopped itself by setting ABORT_TRANSFORMATION. Deal with what its message says."
	}
	return ""
}
