package store

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/sandbox/sample"
)

const useStore = "merchant: SHOP\nuse: store\n"

// shop is a config over an empty warehouse.
type shop struct {
	*rig.Rig
	warehouse *sample.Warehouse
}

func newShop(t *testing.T, config string) shop {
	t.Helper()
	r := rig.New(t)
	r.Config(config)
	linked := strings.Contains(config, "ultracart_dw_linked")
	return shop{r, r.Warehouse(sample.Options{Merchant: "SHOP", Store: true, Linked: linked})}
}

func (s shop) run() outcome.Outcome {
	s.T.Helper()
	o := s.Run()
	if o.Status != outcome.OK {
		s.T.Fatalf("the run is %s: %+v %+v", o.Status, o.Error, o.Problems())
	}
	return o
}

// rows runs a query in which @ stands for the dataset.
func (s shop) rows(query string) []string {
	s.T.Helper()
	return s.SQL(strings.ReplaceAll(query, "@", rig.Dataset+"."))
}

// wantSame checks that every query gives the rows of the first.
func (s shop) wantSame(first string, others ...string) {
	s.T.Helper()
	want := s.rows(first)
	for _, other := range others {
		if got := s.rows(other); !slices.Equal(got, want) {
			s.T.Errorf("%s gives %v,\nbut %s gives %v", other, got, first, want)
		}
	}
}

// wantSumsToAgree checks the reports against each other, to the cent.
func (s shop) wantSumsToAgree() {
	s.T.Helper()
	const unknown = " + (SELECT IFNULL(SUM(net_sales), 0) FROM @sales WHERE customer IS NULL)"
	s.wantSame("SELECT SUM(net_sales) FROM @sales",
		"SELECT SUM(net_sales) FROM @daily_sales",
		"SELECT SUM(subscription_sales + one_time_sales) FROM @daily_sales",
		"SELECT SUM(total_sales - net_tax - net_shipping - other_charges) FROM @daily_sales",
		"SELECT SUM(gross_sales - discounts - returns) FROM @product_sales",
		"SELECT SUM(net_sales) FROM @line_details",
		"SELECT SUM(net_sales)"+unknown+" FROM @customer_value",
		"SELECT SUM(net_sales)"+unknown+" FROM @customer_cohorts",
		"SELECT SUM(net_sales)"+unknown+" FROM @value_by_origin WHERE origin_kind = 'coupon'",
		"SELECT SUM(first_click_net_sales) FROM @campaign_sales",
		"SELECT SUM(last_click_net_sales) FROM @campaign_sales",
		"SELECT SUM(net_sales) FROM @tax_by_state",
		"SELECT SUM(net_sales + ABS(unexplained)) FROM @reconciliation")
	s.wantSame("SELECT SUM(refunds) FROM @sales", "SELECT SUM(amount) FROM @refund_ledger")
	s.wantSame("SELECT SUM(refunds) FROM @product_sales", "SELECT SUM(returns) + IFNULL(SUM(refunded_charges), 0) FROM @sale_lines")
	s.wantSame("SELECT 0", `SELECT COUNTIF(refunds != shared) FROM @sales JOIN (
		SELECT merchant_id, order_id, SUM(returns + IFNULL(refunded_charges, 0)) AS shared FROM @sale_lines
		GROUP BY merchant_id, order_id HAVING NOT LOGICAL_OR(is_gift_certificate)) USING (merchant_id, order_id)`)
	s.wantSame(`SELECT SUM(discounts + shipping_discounts) FROM @sales
		JOIN (SELECT DISTINCT merchant_id, order_id FROM @order_coupons) USING (merchant_id, order_id)`,
		"SELECT SUM(coupon_cost) FROM @coupon_costs")
	s.wantSame("SELECT TRUE", `SELECT LOGICAL_AND(billed_mrr >= 0 AND billed_mrr = opening_mrr + new_mrr + expansion_mrr
		+ reactivated_mrr - contraction_mrr - churned_mrr - paused_mrr - ended_mrr) FROM @mrr_months`,
		"SELECT LOGICAL_AND(active_at_end = active_at_start + started - ended) FROM @subscription_months")
}

func TestTheCopiedPackageFillsEveryReportFromTheSampleAndDescribesIt(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Setenv("BQFLAT_CONFIG", filepath.Join(r.Dir, "bqflat.yaml"))
	r.WantExit(0, "init", "--template", "store", "--copy", "--merchant", "SHOP")
	s := shop{r, r.Warehouse(sample.Options{Merchant: "SHOP", Store: true})}
	s.Must(s.warehouse.FillStore(t.Context(), 1000, time.Now()))
	s.Apply()
	if found := s.CLI("doctor").Stdout; strings.Contains(found, string(outcome.NotApplied)) {
		t.Errorf("doctor finds something left to apply:\n%s", found)
	}
	s.wantSumsToAgree()
	s.wantSame("SELECT 1000", "SELECT SUM(all_orders) FROM @reconciliation")

	for _, table := range describe(r)[0].Tables {
		if !strings.HasPrefix(table.Description, "One row for each") {
			t.Errorf("%s has the description %q", table.Name, table.Description)
		}
		metadata, err := r.BQ.Dataset(rig.Dataset).Table(table.Name).Metadata(t.Context())
		r.Must(err)
		for _, column := range metadata.Schema {
			if column.Description == "" {
				t.Errorf("%s.%s has no description", table.Name, column.Name)
			}
		}
		text := s.rows("SELECT STRING_AGG(TO_JSON_STRING(t)) FROM @" + table.Name + " AS t")[0]
		if isEmpty := text == "NULL"; isEmpty != strings.HasPrefix(table.Name, "ad_") {
			t.Errorf("%s holds %.200s", table.Name, text)
		}
		if strings.Contains(text, "Sample Street") {
			t.Errorf("%s holds a payer's street", table.Name)
		}
	}
}
