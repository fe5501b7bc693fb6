// Command demo shows bqflat at work against local stand-ins for BigQuery,
// Pub/Sub, Slack and a mail server. It reads back all that it shows, and fails
// if anything is not as it says.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"time"

	"github.com/bqflat/bqflat/internal/notify/logging"
)

// patience is far more than the demo needs. It turns a hang into an error.
const patience = 10 * time.Minute

func main() {
	if len(os.Args) > 1 {
		fmt.Fprintln(os.Stderr, "demo: it takes no arguments. To try your own config, see docs/sandbox.md.")
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Stdout, func(d *demo, limited context.Context) error {
		if err := d.tell(limited); err != nil || !logging.IsTerminal(os.Stdout) {
			return err
		}
		d.say("Or explore all six, until you press Ctrl-C: " + d.url + "/dashboards/")
		<-ctx.Done()
		return nil
	})
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "\nThe demo failed:", err)
		os.Exit(1)
	}
}

// run sets the stage, tells a story on it and clears it away.
func run(ctx context.Context, out io.Writer, story func(*demo, context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	d := &demo{out: out}
	defer d.close()
	if err := d.open(ctx); err != nil {
		return err
	}
	return story(d, ctx)
}
