package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/bqflat/bqflat/internal/cli"
	"github.com/bqflat/bqflat/internal/outcome"
)

// numbers ends the story with a question, and a dashboard in a file that outlives the demo.
func (d *demo) numbers(ctx context.Context) error {
	d.say(fmt.Sprintf("The store's other %d orders of the last 100 days arrive:", len(d.recent)))
	if err := d.store.Write(ctx, d.recent...); err != nil {
		return err
	}
	if err := d.refresh(ctx, outcome.Refreshed, outcome.AlertNone); err != nil {
		return err
	}
	if err := d.wantSalesEqualSource(ctx); err != nil {
		return err
	}
	d.say("Each figure is defined once, and any question is one SELECT:")
	question := "query net_sales orders average_order --by order_type --period last_month"
	if err := d.command(ctx, strings.Fields(question)...); err != nil {
		return err
	}
	d.say("Each morning, the owner gets this by Slack and email:")
	if err := d.command(ctx, "digest", "morning"); err != nil {
		return err
	}
	file, err := os.CreateTemp("", "bqflat-overview-*.html")
	if err != nil {
		return err
	}
	d.dashboard = file.Name()
	d.show("$ bqflat export dashboard overview > " + d.dashboard)
	var stderr strings.Builder
	code := cli.Main(ctx, []string{"export", "dashboard", "overview"}, d.getenv, file, &stderr)
	if code != outcome.ExitOK {
		err = fmt.Errorf("the export exited with %d:\n%s", code, &stderr)
	}
	return errors.Join(err, file.Close())
}
