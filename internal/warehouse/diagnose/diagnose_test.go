package diagnose_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
	"github.com/bqflat/bqflat/internal/warehouse/diagnose"
)

func subject(generated bool) diagnose.Subject {
	return diagnose.Subject{
		Settings:  config.Settings{Project: "shop", Location: "US", MaxBytes: 1000},
		Dataset:   "flat",
		Table:     "items",
		Generated: generated,
	}
}

func check(t *testing.T, err error, generated bool, kind outcome.Kind, fix string) {
	t.Helper()
	if p := diagnose.Problem(err, subject(generated)); p.Kind != kind || !strings.Contains(p.Fix, fix) {
		t.Errorf("%q (generated: %t): got %s with fix %q, want %s with %q", err, generated, p.Kind, p.Fix, kind, fix)
	}
}

func TestBigQuerysErrorsAreKnownAlsoWhenAProcedureRewordsThem(t *testing.T) {
	for _, c := range []struct {
		reason, message string
		kind            outcome.Kind
		fix             string
	}{
		{"invalidQuery", "items has never been loaded.", outcome.NeverLoaded, "table=items and mode=full"},
		{"invalidQuery", "Transaction is aborted due to concurrent update against table shop:flat.load_state.",
			outcome.Conflict, "Run it again"},
		{"invalidQuery", "Could not serialize access to table shop:flat.items due to concurrent update",
			outcome.Conflict, "Run it again"},
		{"accessDenied", "Access Denied: Project shop: " +
			"User does not have bigquery.jobs.create permission in project " +
			"shop.", outcome.AccessDenied, "run@example.com the role roles/bigquery.jobUser on the project shop"},
		{"accessDenied", "Access Denied: Table ultracart-dw-acme:ultracart_dw.uc_orders: " +
			"User does not have permission to query table, " +
			"or perhaps it does not exist.", outcome.AccessDenied, "run@example.com data warehouse access that " +
			"covers ultracart-dw-acme.ultracart_dw"},
		{"accessDenied", "Access Denied: Dataset shop:flat: Permission denied", outcome.AccessDenied,
			"roles/bigquery.dataEditor on the dataset shop.flat"},
		{"accessDenied", "Access Denied: Table ads-2:raw.costs: Permission denied", outcome.AccessDenied,
			"(dataEditor, to write) on the dataset ads-2.raw"},
		{"notFound", "Not found: Table shop:other.items was not found in location US", outcome.NotFound,
			"shop.other, and that the dataset is in US"},
		{"notFound", "Not found: Dataset shop:flat", outcome.NotFound, "shop.flat"},
		{"bytesBilledLimitExceeded", "Query exceeded limit for bytes billed: 1000. 10485760 or higher required.",
			outcome.ByteCap, "cap of 1000 bytes"},
		{"stopped", "Job execution was cancelled: Job timed out after 25 min", outcome.Timeout, "--timeout"},
		{"invalidQuery", "Procedure is not found: shop.flat.refresh_items", outcome.MissingProcedure, "shop.flat"},
		{"notFound", "Not found: Routine shop:flat.refresh_items", outcome.MissingProcedure, "shop.flat"},
		{"rateLimitExceeded", "Exceeded rate limits: too many table update operations", outcome.Unavailable,
			"next run"},
		{"quotaExceeded", "Custom quota exceeded: Your usage exceeded the custom quota for QueryUsagePerDay",
			outcome.Quota, "quota"},
		{"invalidQuery", "Function not found: SAFE_DIVDE", outcome.QueryFailed, "Correct"},
		{"invalidQuery", "Unrecognized name: cogs", outcome.QueryFailed, "Correct"},
	} {
		check(t, &warehouse.Error{Reason: c.reason, Message: c.message, Account: "run@example.com"}, false, c.kind,
			c.fix)
		check(t, &warehouse.Error{Reason: "invalidQuery", Message: "Query error: rolled back: " + c.message +
			" at [9:5]", Account: "run@example.com"}, false, c.kind, c.fix)
	}
}

func TestGeneratedSQLPointsToApply(t *testing.T) {
	for message, kind := range map[string]outcome.Kind{
		"Procedure is not found: shop.flat.bqflat_refresh_uc_orders":    outcome.NotApplied,
		"Not found: Table shop:flat.items was not found in location US": outcome.NotFound,
		"Field name cogs does not exist in STRUCT<a INT64>":             outcome.SchemaChanged,
	} {
		check(t, &warehouse.Error{Reason: "invalidQuery", Message: message}, true, kind, "bqflat apply")
	}
}

func TestWhatAGeneratedProcedureRaisesKeepsItsKindAndLosesItsWrapping(t *testing.T) {
	err := &warehouse.Error{
		Reason:  "invalidQuery",
		Message: "Query error: bqflat[aborted] Access denied to\n2 shops at [shop.flat.bqflat_step_x:12:3]; at [1:1]",
	}
	p := diagnose.Problem(err, subject(true))
	if p.Kind != outcome.Aborted || p.Message != "Access denied to\n2 shops" {
		t.Errorf("got %s: %q", p.Kind, p.Message)
	}
	check(t, &warehouse.Error{Message: "bqflat[made_up] hello"}, true, outcome.QueryFailed, "Correct")
}

func TestErrorsFromElsewhere(t *testing.T) {
	check(t, &warehouse.Interrupted{Cause: context.DeadlineExceeded}, false, outcome.Timeout, "--timeout")
	check(t, &warehouse.Interrupted{Cause: diagnose.ErrStopped}, false, outcome.Cancelled, "next run")
	check(t, &warehouse.Error{Reason: warehouse.NoCredentials}, false, outcome.AccessDenied, "gcloud auth")
	check(t, &warehouse.Error{Reason: warehouse.Unreachable}, false, outcome.Unavailable, "next run")
	check(t, &warehouse.Error{Reason: warehouse.Unusable}, false, outcome.Internal, "fault in bqflat")
	check(t, config.Mistakes{{Message: "wrong"}}, false, outcome.BadConfig, "bqflat plan")
	check(t, fmt.Errorf("wrapped: %w", &outcome.Problem{Kind: outcome.RowGuard, Fix: "its own"}), false,
		outcome.RowGuard, "its own")
	check(t, errors.New("panic: nil"), false, outcome.Internal, "fault in bqflat")
}

func TestALongMessageKeepsBothEnds(t *testing.T) {
	got := diagnose.Problem(&warehouse.Error{Message: "Start " + strings.Repeat("🙂", 10_000) + " at [3:4]"},
		subject(false)).Message
	if utf8.RuneCountInString(got) != 4000 || !utf8.ValidString(got) || !strings.HasPrefix(got, "Start ") ||
		!strings.HasSuffix(got, " at [3:4]") {
		t.Errorf("got %d characters: %.20q", utf8.RuneCountInString(got), got)
	}
}

func TestAValueThatBigQueryQuotesIsLeftOut(t *testing.T) {
	const place = " at [shop.flat.bqflat_build_m:3:1]"
	for message, want := range map[string]string{
		"Query error: Bad int64 value: ann@example.com" + place: "Query error: Bad int64 value: …" + place,
		"Invalid NUMERIC value: 1 Main St at [the corner]":      "Invalid NUMERIC value: …",
		`Failed to parse input string "Ann` + "\n" + `Lee"`:     "Failed to parse input string …",
		"Invalid date: 'Ann'" + place:                           "Invalid date: …" + place,
		"division by zero: 1 / 0" + place:                       "division by zero: 1 / 0" + place,
	} {
		got := diagnose.Problem(&warehouse.Error{Reason: "invalidQuery", Message: message}, subject(true)).Message
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
