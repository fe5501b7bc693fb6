package sample

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"text/template"
	"time"
)

// fillBatch keeps GENERATE_ARRAY under BigQuery's limit on the elements of one array.
const fillBatch = 1_000_000

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"name":     func(name string) string { return "`" + name + "`" },
	"string":   strconv.Quote,
	"datetime": func(t time.Time) string { return "DATETIME '" + datetime(t) + "'" },
}).ParseFS(files, "sql/*.sql"))

// statement holds what the templates in sql/ can use.
type statement struct {
	Source
	Merchant    string
	Time        time.Time
	Count       int
	First, Last int
	// Store is true in a Store warehouse.
	Store bool
}

func (w *Warehouse) statement(source Source, at time.Time) statement {
	return statement{Source: source, Merchant: w.Merchant, Time: at, Store: w.isStore}
}

// OrderID returns the id that Fill gives its nth order, counting from 1, oldest first.
func (w *Warehouse) OrderID(n int) string { return orderID(w.Merchant, n) }

func orderID(merchant string, n int) string { return fmt.Sprintf("%s-%09d", merchant, n) }

// Fill adds one version each of orders 1 to count, evenly spread over the three years that end at now.
// The same arguments give the same rows, and no RecordTime is after now. In a Store warehouse it is FillStore.
func (w *Warehouse) Fill(ctx context.Context, count int, now time.Time) error {
	if w.isStore {
		return w.FillStore(ctx, count, now)
	}
	return w.fill(ctx, "orders.sql", w.Orders, count, now)
}

// FillCustomers is Fill for customers 1 to count, a thousand to each partition_oid.
func (w *Warehouse) FillCustomers(ctx context.Context, count int, now time.Time) error {
	return w.fill(ctx, "customers.sql", w.Customers, count, now)
}

func (w *Warehouse) fill(ctx context.Context, file string, source Source, count int, now time.Time) error {
	for first := 1; first <= count; first += fillBatch {
		batch := w.statement(source, now)
		batch.Count = count
		batch.First = first
		batch.Last = min(count, first+fillBatch-1)
		if err := w.run(ctx, file, batch); err != nil {
			return err
		}
	}
	return nil
}

// Resave appends a version, stamped at, of count orders drawn from all weeks, each with one more unit on its
// first line and its totals to match. The draw depends only on at and on the orders present.
func (w *Warehouse) Resave(ctx context.Context, count int, at time.Time) error {
	resave := w.statement(w.Orders, at)
	resave.Count = count
	return w.run(ctx, "resave.sql", resave)
}

// Purge is UltraCart's clean-up: it drops the superseded versions and the delete markers stamped before the
// given time. The views show the same rows afterwards.
func (w *Warehouse) Purge(ctx context.Context, before time.Time) error {
	for _, source := range w.sources() {
		if err := w.run(ctx, "purge.sql", statement{Source: source, Time: before}); err != nil {
			return err
		}
	}
	return nil
}

func (w *Warehouse) run(ctx context.Context, file string, data statement) error {
	sql, err := render(file, data)
	if err != nil {
		return err
	}
	if _, err := w.client.Query(sql).Read(ctx); err != nil {
		return fmt.Errorf("run %s on %s: %w", file, data.Log, err)
	}
	return nil
}

func render(file string, data statement) (string, error) {
	var sql strings.Builder
	err := templates.ExecuteTemplate(&sql, file, data)
	return sql.String(), err
}

func datetime(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05.999999") }
