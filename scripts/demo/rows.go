package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"cloud.google.com/go/bigquery"
	"cloud.google.com/go/civil"
	"google.golang.org/api/iterator"

	"github.com/bqflat/bqflat/internal/sandbox/sample"
)

// salesDay is a row of daily_sales.
type salesDay struct {
	Day                 civil.Date
	Orders              int
	Gross, Refunds, Net sample.Cents
}

const followedSQL = `
SELECT day, orders, CAST(gross_sales * 100 AS INT64) AS gross,
  CAST(refunds * 100 AS INT64) AS refunds, CAST(net_sales * 100 AS INT64) AS net
FROM ultracart_flat.daily_sales
WHERE day >= '%s' AND orders > 0
ORDER BY day`

// differingSQL sums the view without bqflat, and counts the days on which daily_sales says otherwise.
const differingSQL = `
SELECT COUNT(*) AS n FROM (
  SELECT day FROM (
    SELECT day, orders, total_sales FROM ultracart_flat.daily_sales
    UNION ALL
    SELECT DATE(TIMESTAMP(creation_dts), 'America/New_York'), -1,
      IFNULL(summary.total_refunded.value, 0) - summary.total.value
    FROM ` + "`%s`" + `
    WHERE payment.payment_dts IS NOT NULL AND payment.test_order IS NOT TRUE
      AND IFNULL(current_stage, '') NOT IN ('Rejected', 'Quote Request', 'Quote Sent')
      AND IFNULL(payment.payment_status, '') != 'Voided'
  )
  GROUP BY day
  HAVING SUM(orders) != 0 OR SUM(total_sales) != 0
)`

// followedDays reads the days of the story's orders, and checks them against what was saved.
func (d *demo) followedDays(ctx context.Context) ([]salesDay, error) {
	var want []salesDay
	for _, o := range d.orders {
		if o.IsDelete {
			continue
		}
		if len(want) == 0 || want[len(want)-1].Day != civil.DateOf(o.Created) {
			want = append(want, salesDay{Day: civil.DateOf(o.Created)})
		}
		day := &want[len(want)-1]
		day.Orders++
		day.Gross += o.Total()
		day.Refunds += o.Refunded
		day.Net = day.Gross - day.Refunds
	}
	got, err := query[salesDay](ctx, d.bq, fmt.Sprintf(followedSQL, want[0].Day))
	if err == nil && !slices.Equal(got, want) {
		err = fmt.Errorf("daily_sales holds %v, but should hold %v", got, want)
	}
	return got, err
}

// showSales prints those days, provided that the whole table equals its source.
func (d *demo) showSales(ctx context.Context) error {
	days, err := d.followedDays(ctx)
	if err != nil {
		return err
	}
	if err := d.wantSalesEqualSource(ctx); err != nil {
		return err
	}
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "day\torders\tgross_sales\trefunds\tnet_sales")
	for _, day := range days {
		fmt.Fprintf(w, "%s\t%d\t%s\t%s\t%s\n", day.Day, day.Orders, day.Gross, day.Refunds, day.Net)
	}
	w.Flush()
	d.show(text.String())
	return nil
}

func (d *demo) wantSalesEqualSource(ctx context.Context) error {
	return d.wantNone(ctx, "days differ between daily_sales and its source",
		fmt.Sprintf(differingSQL, d.store.Orders.View))
}

func (d *demo) wantNoTrace(ctx context.Context, id string) error {
	return d.wantNone(ctx, "versions of "+id+" are still in the change log",
		fmt.Sprintf("SELECT COUNT(*) AS n FROM `%s` WHERE order_id = %q", d.store.Orders.Log, id))
}

func (d *demo) wantNone(ctx context.Context, what, sql string) error {
	counts, err := query[struct{ N int }](ctx, d.bq, sql)
	if err == nil && counts[0].N != 0 {
		err = fmt.Errorf("%d %s", counts[0].N, what)
	}
	return err
}

func query[T any](ctx context.Context, client *bigquery.Client, sql string) ([]T, error) {
	it, err := client.Query(sql).Read(ctx)
	if err != nil {
		return nil, err
	}
	var rows []T
	for {
		var next T
		if err := it.Next(&next); errors.Is(err, iterator.Done) {
			return rows, nil
		} else if err != nil {
			return nil, err
		}
		rows = append(rows, next)
	}
}
