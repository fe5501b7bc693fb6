package main

import (
	"context"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/bqflat/bqflat/internal/e2e/alerttest"
)

func TestTheStoryHoldsFromAnyFolderAndWithAnySettings(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("BQFLAT_DATASET", "not_the_demos")
	t.Setenv("TMPDIR", t.TempDir())
	var out strings.Builder
	if err := run(t.Context(), &out, (*demo).tell); err != nil {
		t.Fatalf("%v\n%s", err, &out)
	}
	rest := out.String()
	for _, part := range []string{
		"LOCAL STAND-INS", "$ bqflat init --template store", "$ bqflat apply", "90.89",
		"daily_sales unchanged", "daily_sales refreshed", "64.99", "25.90",
		"status=failed alert=failure", "No refund exceeds its order", "Subject:",
		"status=failed alert=none", "status=ok alert=recovery", "Subject:",
		"$ bqflat query net_sales", "Total", "$ bqflat digest morning", "Top movers",
		"Open the dashboard: file://",
	} {
		var found bool
		_, rest, found = strings.Cut(rest, part)
		if !found {
			t.Fatalf("%q is missing or out of order in:\n%s", part, &out)
		}
	}
	if page, err := os.ReadFile(strings.TrimSpace(rest)); err != nil || !strings.Contains(string(page), "Top products") {
		t.Errorf("the dashboard is not there after the demo: %v", err)
	}
}

func TestTheDemoFailsWhenWhatItSaysIsUntrue(t *testing.T) {
	wantError := func(err error, want string) {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	err := run(t.Context(), io.Discard, func(d *demo, ctx context.Context) error {
		if err := d.firstLoad(ctx); err != nil {
			return err
		}
		for _, c := range []struct{ days, want string }{
			{"day < CURRENT_DATE() - 200", "days differ"},
			{"TRUE", "but should hold"},
		} {
			_, err := d.bq.Query("UPDATE ultracart_flat.daily_sales SET net_sales = 0, total_sales = 0 WHERE " +
				c.days).Read(ctx)
			if err != nil {
				return err
			}
			wantError(d.showSales(ctx), c.want)
		}
		d.slack.FailNext(alerttest.Reply{Status: http.StatusNotFound, Body: "no_service"})
		wantError(d.failure(ctx), "0 Slack messages")
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}
