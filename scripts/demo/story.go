package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/sandbox/sample"
)

// shopOrders is the size of the made-up store. Those of its last 100 days arrive in the last scene, so
// that until then the story's own orders stand alone.
const shopOrders = 3000

// tell plays the scenes in order. Each starts from what the last one left.
func (d *demo) tell(ctx context.Context) error {
	d.say("This is bqflat's real code and SQL, run against LOCAL STAND-INS for BigQuery,\n" +
		"Pub/Sub, Slack and a mail server. The orders are made up. Nothing leaves this\n" +
		"machine, and nothing is billed.")
	scenes := []struct {
		title string
		play  func(context.Context) error
	}{
		{"A store's reports, from two commands", d.firstLoad},
		{"An old order is refunded", d.refund},
		{"Changes that a timestamp would miss", d.hiddenChanges},
		{"A failure is reported, once", d.failure},
		{"Recovery", d.recovery},
		{"The numbers", d.numbers},
	}
	for i, scene := range scenes {
		fmt.Fprintf(d.out, "\n== %d. %s\n", i+1, scene.title)
		if err := scene.play(ctx); err != nil {
			return err
		}
	}
	d.say("\nAfter each refresh that succeeded, every day of daily_sales equalled its source.\n" +
		"Next: docs/getting-started.md to try it yourself, docs/deploy.md to deploy.\n\n" +
		"Open the dashboard: file://" + d.dashboard)
	return nil
}

// ownCheck is added to the package's checks of the orders table.
const ownCheck = `
tables:
  orders:
    checks:
      - {name: No refund exceeds its order, fail_if: total_refunded > total}
`

func (d *demo) firstLoad(ctx context.Context) error {
	shop := sample.NewShop("DEMO", shopOrders, time.Now())
	isRecent := func(o sample.Order) bool { return o.Created.After(today.AddDate(0, 0, -100)) }
	d.recent = slices.DeleteFunc(slices.Clone(shop.Orders), func(o sample.Order) bool { return !isRecent(o) })
	shop.Orders = slices.DeleteFunc(shop.Orders, isRecent)
	if err := d.store.WriteShop(ctx, shop); err != nil {
		return err
	}
	err := d.save(ctx, time.Hour,
		order("A-1", 90, 6499), order("A-2", 90, 2590),
		order("A-3", 3, 7180), order("A-4", 3, 1295), order("A-5", 3, 3899),
		order("A-6", 2, 4995), order("A-7", 2, 1675),
		order("A-8", 1, 3350), order("A-9", 1, 1325))
	if err != nil {
		return err
	}
	if err := d.command(ctx, "init", "--template", "store", "--merchant", "DEMO"); err != nil {
		return err
	}
	d.say("The config uses the store package. We add one check to its orders table:")
	d.show(strings.TrimSpace(ownCheck))
	path := d.getenv("BQFLAT_CONFIG")
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := os.WriteFile(path, append(text, ownCheck...), 0o600); err != nil {
		return err
	}
	if err := d.command(ctx, "apply"); err != nil {
		return err
	}
	if err := d.serve(); err != nil {
		return err
	}
	d.say("Here is daily_sales, for the last three days and for one three months ago:")
	return d.showSales(ctx)
}

func (d *demo) refund(ctx context.Context) error {
	d.say("Cloud Scheduler calls bqflat each hour. Nothing has changed yet:")
	if err := d.refresh(ctx, outcome.Unchanged, outcome.AlertNone); err != nil {
		return err
	}
	d.say("Now 64.99 is refunded on an order from three months ago. A summary that redoes\n" +
		"only its last few days would never notice. The next run corrects that day:")
	if err := d.save(ctx, 0, refunded(order("A-1", 90, 6499), 6499)); err != nil {
		return err
	}
	return d.refreshAndShow(ctx, outcome.AlertNone)
}

func (d *demo) hiddenChanges(ctx context.Context) error {
	d.say("A refund of 10.00 arrives late, stamped 40 minutes ago. An order of yesterday\n" +
		"is deleted, and its delete marker is cleared away before any run sees it.")
	if err := d.save(ctx, 40*time.Minute, refunded(order("A-3", 3, 7180), 1000)); err != nil {
		return err
	}
	marker := order("A-9", 1, 1325)
	marker.IsDelete = true
	if err := d.save(ctx, 0, marker); err != nil {
		return err
	}
	if err := d.store.Purge(ctx, time.Now().Add(time.Second)); err != nil {
		return err
	}
	if err := d.wantNoTrace(ctx, marker.ID); err != nil {
		return err
	}
	d.say("bqflat compares a digest of each week, not the clock, so it finds both:")
	return d.refreshAndShow(ctx, outcome.AlertNone)
}

func (d *demo) failure(ctx context.Context) error {
	d.say("A refund of 167.50 is saved on an order of 16.75, which breaks our check:")
	bad := refunded(order("A-7", 2, 1675), 16750)
	bad.RecordTime = time.Now()
	// Past save, because the reports must not take it.
	if err := d.store.Write(ctx, bad); err != nil {
		return err
	}
	if err := d.refresh(ctx, outcome.Skipped, outcome.AlertFailure); err != nil {
		return err
	}
	d.say("The next run fails too, but nobody needs telling twice:")
	if err := d.refresh(ctx, outcome.Skipped, outcome.AlertNone); err != nil {
		return err
	}
	if _, err := d.followedDays(ctx); err != nil {
		return err
	}
	d.say("Both runs were rolled back, so the reports still show the last good figures.")
	return nil
}

func (d *demo) recovery(ctx context.Context) error {
	d.say("The refund is corrected to 16.75:")
	if err := d.save(ctx, 0, refunded(order("A-7", 2, 1675), 1675)); err != nil {
		return err
	}
	return d.refreshAndShow(ctx, outcome.AlertRecovery)
}

func (d *demo) refreshAndShow(ctx context.Context, alert outcome.Alert) error {
	if err := d.refresh(ctx, outcome.Refreshed, alert); err != nil {
		return err
	}
	return d.showSales(ctx)
}

// today is noon in UTC, which has the same date in the store's time zone.
var today = time.Now().UTC().Truncate(24 * time.Hour).Add(12 * time.Hour)

func order(id string, daysOld int, total sample.Cents) sample.Order {
	created := today.AddDate(0, 0, -daysOld)
	return sample.Order{
		ID:      id,
		Created: created,
		Paid:    created,
		Week:    sample.Week(created),
		Items:   []sample.Item{{SKU: "GIFT", Description: "Gift box", Quantity: 1, Price: total}},
	}
}

func refunded(o sample.Order, amount sample.Cents) sample.Order {
	o.Refunded = amount
	return o
}

// save writes versions stamped some time ago, and expects them in the reports.
func (d *demo) save(ctx context.Context, ago time.Duration, versions ...sample.Order) error {
	for i, v := range versions {
		versions[i].RecordTime = time.Now().Add(-ago)
		if at := slices.IndexFunc(d.orders, func(o sample.Order) bool { return o.ID == v.ID }); at >= 0 {
			d.orders[at] = v
		} else {
			d.orders = append(d.orders, v)
		}
	}
	return d.store.Write(ctx, versions...)
}
