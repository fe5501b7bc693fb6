// Command sandbox serves a stand-in for BigQuery and Pub/Sub on loopback until it is interrupted.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/bqflat/bqflat/internal/sandbox"
	"github.com/bqflat/bqflat/internal/sandbox/sample"
)

type options struct {
	sandbox.Options
	orders      int
	merchants   string
	topic, push string
}

func main() {
	var opts options
	flag.StringVar(&opts.Listen, "listen", "127.0.0.1:9050", "loopback `address` for BigQuery's REST API")
	flag.StringVar(&opts.PubSubListen, "pubsub-listen", "127.0.0.1:8085", "loopback `address` for Pub/Sub")
	flag.IntVar(&opts.orders, "orders", 1000, "orders in each sample store; 0 starts empty")
	flag.StringVar(&opts.merchants, "merchants", "DEMO", "merchant `ids` that get a sample store, with commas between")
	flag.StringVar(&opts.topic, "topic", "", "create this topic, given as `projects/P/topics/T`")
	flag.StringVar(&opts.push, "push", "", "deliver the topic's messages to this `URL`, in Pub/Sub's push format")
	flag.BoolVar(&opts.Rules.TimeTravel, "time-travel", false, "keep a copy of each table whenever it changes")
	flag.StringVar(&opts.Rules.Buckets, "buckets", "", "`folder` whose subfolders stand for Cloud Storage buckets")
	flag.Parse()
	if err := opts.check(flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "sandbox:", err)
		os.Exit(2)
	}
	if err := run(opts); err != nil {
		fmt.Fprintln(os.Stderr, "sandbox:", err)
		os.Exit(1)
	}
}

func (o options) check(args []string) error {
	switch {
	case len(args) > 0:
		return fmt.Errorf("unexpected argument %q: see --help for the flags", args[0])
	case o.orders < 0:
		return errors.New("--orders must be 0 or more")
	case o.push != "" && o.topic == "":
		return errors.New("--push needs --topic")
	}
	return nil
}

func run(opts options) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	box, err := sandbox.Start(opts.Options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, box.Close()) }()

	if opts.topic != "" {
		if err := box.CreateTopic(opts.topic); err != nil {
			return err
		}
	}
	if opts.push != "" {
		if err := box.Push(opts.topic, opts.push, ""); err != nil {
			return err
		}
	}
	if opts.orders > 0 {
		for merchant := range strings.SplitSeq(opts.merchants, ",") {
			if err := fill(ctx, box.BigQueryAddr, strings.TrimSpace(merchant), opts.orders); err != nil {
				return err
			}
		}
	}
	fmt.Printf("export BIGQUERY_EMULATOR_HOST=%s\nexport PUBSUB_EMULATOR_HOST=%s\n", box.BigQueryAddr, box.PubSubAddr)
	fmt.Fprintln(os.Stderr, "The sandbox is ready. Ctrl-C stops it and drops its data.")
	<-ctx.Done()
	return nil
}

func fill(ctx context.Context, addr, merchant string, orders int) (err error) {
	warehouse, err := sample.Create(ctx, addr, sample.Options{Merchant: merchant, Store: true})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, warehouse.Close()) }()
	if err := warehouse.FillStore(ctx, orders, time.Now()); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "%s has %d orders, with their customers, subscriptions and products.\n",
		warehouse.Orders.View, orders)
	return nil
}
