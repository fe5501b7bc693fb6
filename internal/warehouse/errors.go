package warehouse

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/bigquery"
	"google.golang.org/api/googleapi"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

// Reasons of an Error that do not come from BigQuery.
const (
	NoCredentials = "noCredentials"
	Unreachable   = "unreachable"
	// Unusable is an answer that the client library could not use, such as rows of another shape.
	Unusable = "unusable"
)

// Error is a refusal or a failure, in BigQuery's own words.
type Error struct {
	// Reason is BigQuery's code, such as accessDenied.
	Reason, Message string
	// Account is who ran the job, when that is known.
	Account string
	// FoundIn is where the dataset really is, when the job did not find it in its own location.
	FoundIn string
	status  int
}

func (e *Error) Error() string { return e.Message }

func (e *Error) says(phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(e.Message, phrase) })
}

// IsConflict reports a lost race for a table. Only the text tells.
func (e *Error) IsConflict() bool { return e.says("due to concurrent update") }

// IsTransient reports a fault of the service that a second try may not meet. A
// procedure that catches an error and raises its own keeps only the text.
func (e *Error) IsTransient() bool {
	switch e.Reason {
	case "backendError", "internalError", "rateLimitExceeded", "tableUnavailable",
		"jobBackendError", "jobInternalError", "jobRateLimitExceeded", Unreachable:
		return true
	}
	return e.says("Exceeded rate limits", "An internal error occurred", "Retrying may solve",
		"Retrying the job may solve")
}

func (e *Error) isStopped() bool { return e.Reason == "stopped" || e.Reason == "timeout" }

func hasStatus(err error, status int) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.status == status
}

// IsNotFound reports that a request named something that does not exist.
func IsNotFound(err error) bool { return hasStatus(err, http.StatusNotFound) }

// IsMissingDataset reports that what was not found is the whole dataset.
func IsMissingDataset(err error) bool {
	return IsNotFound(err) && strings.Contains(err.Error(), "Not found: Dataset")
}

// IsStale reports that a table changed after its ETag was read.
func IsStale(err error) bool { return hasStatus(err, http.StatusPreconditionFailed) }

// IsDuplicate reports that what was to be made exists.
func IsDuplicate(err error) bool { return hasStatus(err, http.StatusConflict) }

// IsDenied reports that the account lacks a permission.
func IsDenied(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Reason == "accessDenied"
}

// IsMissingFiles reports a load that found no file.
func IsMissingFiles(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.says("Not found: Uris", "Not found: URI")
}

// NeedsFilter reports that a query is sound, but for a filter that a table demands on its partitions.
func NeedsFilter(err error) bool {
	return err != nil && strings.Contains(err.Error(), "without a filter over")
}

func convert(err error) *Error {
	if e, ok := errors.AsType[*bigquery.Error](err); ok {
		return &Error{Reason: e.Reason, Message: e.Message}
	}
	e, ok := errors.AsType[*googleapi.Error](err)
	if !ok {
		return convertLocal(err)
	}
	converted := &Error{Message: e.Message, status: e.Code}
	switch {
	case len(e.Errors) > 0:
		converted.Reason = e.Errors[0].Reason
	case e.Code >= http.StatusInternalServerError || e.Code == http.StatusTooManyRequests:
		converted.Reason = "backendError"
	}
	if e.Code == http.StatusUnauthorized {
		converted.Reason = NoCredentials
	}
	if converted.Message == "" {
		converted.Message = fmt.Sprintf("BigQuery answered %d %s", e.Code, http.StatusText(e.Code))
	}
	return converted
}

// convertLocal sorts the errors that are not BigQuery's own. Only the network's are worth another try.
func convertLocal(err error) *Error {
	if e, ok := errors.AsType[*auth.Error](err); ok && !e.Temporary() {
		return &Error{Reason: NoCredentials, Message: e.Error()}
	}
	if _, ok := errors.AsType[net.Error](err); ok || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return &Error{Reason: Unreachable, Message: "BigQuery did not answer: " + err.Error()}
	}
	return &Error{Reason: Unusable, Message: err.Error()}
}

var notFoundHere = regexp.MustCompile(`(?:Dataset|Table) ([\w.:-]+?):(\w+)\S* was not found in location`)

// locate fills in FoundIn. BigQuery says the same of a dataset that is elsewhere and of one that is nowhere.
func (c *Client) locate(ctx context.Context, err error) error {
	failure, ok := errors.AsType[*Error](err)
	if !ok {
		return err
	}
	if m := notFoundHere.FindStringSubmatch(failure.Message); m != nil {
		location, _ := c.Location(ctx, schema.Ref{Project: m[1], Dataset: m[2]}) // or it stays unknown
		if !strings.EqualFold(location, c.settings.Location) {
			failure.FoundIn = location
		}
	}
	return err
}
