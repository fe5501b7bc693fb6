// Package sample builds a made-up warehouse in UltraCart's shape inside a running sandbox.
// It is an ordinary BigQuery client, so importing it links no SQL engine.
package sample

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"cloud.google.com/go/bigquery"
	"google.golang.org/api/option"
)

//go:embed schemas sql
var files embed.FS

var merchantID = regexp.MustCompile(`^[A-Za-z0-9]+$`)

// Options says which warehouse to create.
type Options struct {
	// Merchant is the merchant id. The project is ultracart-dw-<id in lower case>.
	Merchant string
	// Linked creates ultracart_dw_linked and its logs in place of ultracart_dw. Its uc_orders picks the newest
	// version by key alone, so a partition filter does not prune and an order that moves to another week shows once.
	Linked bool
	// Store adds what the store package reads: uc_auto_orders, uc_items, and more fields of uc_orders.
	Store bool
}

// Warehouse is one merchant's change logs and the views over them. It is safe for concurrent use.
type Warehouse struct {
	Merchant  string
	Project   string
	Orders    Source // uc_orders
	Customers Source // uc_customers
	// Only a Store warehouse has these.
	Subscriptions Source // uc_auto_orders
	Products      Source // uc_items

	isStore bool
	client  *bigquery.Client
}

// Source is a view and the change log beneath it. Names have the form project.dataset.table.
type Source struct {
	View string
	Log  string
	// Window lists the columns within which the view keeps only the newest version.
	Window []string

	view, log *bigquery.Table
}

// NewClient returns a BigQuery client, without credentials, for the sandbox at addr (host:port).
func NewClient(ctx context.Context, addr, project string) (*bigquery.Client, error) {
	return bigquery.NewClient(ctx, project,
		option.WithEndpoint("http://"+addr+"/bigquery/v2/"), option.WithoutAuthentication())
}

// Create makes an empty warehouse in the sandbox at addr (host:port). Close it when done.
func Create(ctx context.Context, addr string, opts Options) (*Warehouse, error) {
	if !merchantID.MatchString(opts.Merchant) {
		return nil, fmt.Errorf("merchant id %q must be letters and digits", opts.Merchant)
	}
	w := &Warehouse{Merchant: opts.Merchant, Project: "ultracart-dw-" + strings.ToLower(opts.Merchant)}
	client, err := NewClient(ctx, addr, w.Project)
	if err != nil {
		return nil, err
	}
	w.client = client
	w.isStore = opts.Store
	if err := w.create(ctx, opts.Linked); err != nil {
		return nil, errors.Join(fmt.Errorf("create the sample warehouse %s: %w", w.Project, err), w.Close())
	}
	return w, nil
}

// Close releases the client. The data stays in the sandbox.
func (w *Warehouse) Close() error { return w.client.Close() }

func (w *Warehouse) create(ctx context.Context, linked bool) error {
	dataset, orderWindow := "ultracart_dw", []string{"merchant_id", "order_id", "partition_date"}
	if linked {
		dataset, orderWindow = "ultracart_dw_linked", []string{"merchant_id", "order_id"}
	}
	views, logs := w.client.Dataset(dataset), w.client.Dataset(dataset+"_streaming")
	for _, d := range []*bigquery.Dataset{views, logs} {
		if err := d.Create(ctx, &bigquery.DatasetMetadata{Location: "US"}); err != nil {
			return err
		}
	}
	w.Orders = newSource(views, logs, "uc_order", orderWindow...)
	w.Customers = newSource(views, logs, "uc_customer", "merchant_id", "customer_profile_oid")
	if w.isStore {
		w.Subscriptions = newSource(views, logs, "uc_auto_order", "merchant_id", "auto_order_oid")
		w.Products = newSource(views, logs, "uc_item", "merchant_id", "merchant_item_oid")
	}
	for _, source := range w.sources() {
		if err := w.createSource(ctx, source); err != nil {
			return err
		}
	}
	return nil
}

func (w *Warehouse) sources() []Source {
	if w.isStore {
		return []Source{w.Orders, w.Customers, w.Subscriptions, w.Products}
	}
	return []Source{w.Orders, w.Customers}
}

// newSource names a view and its log after what one row is, such as uc_order.
func newSource(views, logs *bigquery.Dataset, row string, window ...string) Source {
	view := views.Table(row + "s")
	log := logs.Table(row + "_streaming")
	return Source{View: fullName(view), Log: fullName(log), Window: window, view: view, log: log}
}

func readSchema(name string) (bigquery.Schema, error) {
	data, err := files.ReadFile("schemas/" + name + ".json")
	if err != nil {
		return nil, err
	}
	return bigquery.SchemaFromJSON(data)
}

func (w *Warehouse) createSource(ctx context.Context, source Source) error {
	schema, err := readSchema(source.view.TableID)
	if err != nil {
		return err
	}
	isOrders := source.View == w.Orders.View
	if isOrders && w.isStore {
		more, err := readSchema("store/uc_orders")
		if err != nil {
			return err
		}
		schema = withFields(schema, more)
	}
	layout := bigquery.TableMetadata{Clustering: &bigquery.Clustering{Fields: []string{"partition_oid"}}}
	if isOrders {
		layout = bigquery.TableMetadata{TimePartitioning: &bigquery.TimePartitioning{Field: "partition_date"}}
	}
	layout.Schema = slices.Concat(schema, bigquery.Schema{
		{Name: "RecordTime", Type: bigquery.DateTimeFieldType, Description: "When this version was saved, in UTC"},
		{Name: "IsDelete", Type: bigquery.BooleanFieldType, Description: "True if this version marks a deletion"},
	})
	if err := source.log.Create(ctx, &layout); err != nil {
		return err
	}
	query, err := render("view.sql", statement{Source: source})
	if err != nil {
		return err
	}
	if err := source.view.Create(ctx, &bigquery.TableMetadata{ViewQuery: query}); err != nil {
		return err
	}
	// A view inherits no descriptions from its table, and takes them only once it exists.
	_, err = source.view.Update(ctx, bigquery.TableMetadataToUpdate{Schema: schema}, "")
	return err
}

func fullName(t *bigquery.Table) string { return t.ProjectID + "." + t.DatasetID + "." + t.TableID }
