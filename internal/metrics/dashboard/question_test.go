package dashboard

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/metrics"
)

// storeWith checks the store package's dashboards under some overrides.
func storeWith(t *testing.T, overrides string) (metrics.Catalog, config.Mistakes) {
	t.Helper()
	c, mistakes := config.Load(func(string) string { return "" }, func(name string) string {
		return map[string]string{"BQFLAT_CONFIG": configFile(t, overrides)}[name]
	})
	if mistakes != nil {
		return metrics.Catalog{}, mistakes
	}
	defined, mistakes := compile.Metrics(c, c.Targets[0])
	whole, err := metrics.NewCatalog(c.Targets[0], defined)
	if err != nil || mistakes != nil {
		t.Fatal(err, mistakes)
	}
	own := whole.Without(func(s config.MetricSet) bool { return !s.Only.Includes(c.Targets[0]) })
	own.Dashboards, mistakes = Check(whole, own)
	return own, mistakes
}

func configFile(t *testing.T, overrides string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "bqflat.yaml")
	if err := os.WriteFile(path, []byte("project: shop\nmerchant: DEMO\nuse: store\n"+overrides), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestLeavingOutAFigureKeepsItsNeighbours(t *testing.T) {
	c, mistakes := storeWith(t, "models: {mrr_days: false, mrr_months: false}\n")
	if mistakes != nil {
		t.Fatal(mistakes)
	}
	got := fmt.Sprint(c.Dashboards[0].Blocks[0].Measures)
	if want := "[net_sales orders average_order gross_margin refunds_paid]"; got != want {
		t.Errorf("the overview's tiles are %s, want %s", got, want)
	}
}

func TestAnOverriddenMeasureKeepsOneMeaning(t *testing.T) {
	c, mistakes := storeWith(t, "metrics: {sales: {measures: {net_sales: {sql: SUM(net_sales) + SUM(returns)}}}}\n")
	if mistakes != nil || len(c.Dashboards[0].Blocks) != 7 {
		t.Fatalf("the overview lost a block: %v", mistakes)
	}
	for _, by := range []string{"state", "product", "coupon"} {
		query, err := c.Compile(metrics.Question{Measures: []string{"net_sales"}, By: []string{by}}, time.Now())
		if err != nil || !strings.Contains(query.SQL, "SUM(returns)") {
			t.Errorf("by %s, the override is lost: %v\n%s", by, err, query.SQL)
		}
	}
}

func TestAnOverrideThatWouldMisleadIsAMistake(t *testing.T) {
	for measure, want := range map[string]string{
		"net_sales: {sql: AVG(net_sales)}":      "`cumulative` is for",
		"orders: {sql: COUNTIF(net_sales > 0)}": "would keep the store package's meaning in the metrics lines",
	} {
		_, mistakes := storeWith(t, "metrics: {sales: {measures: {"+measure+"}}}\n")
		if len(mistakes) == 0 || mistakes[0].Line != 4 || !strings.Contains(mistakes[0].Message, want) {
			t.Errorf("%s gives %v, want %q at line 4", measure, mistakes, want)
		}
	}
}

func TestAMeasureThatIsNamedLikeAColumnIsThatColumnsSum(t *testing.T) {
	c, _ := storeWith(t, "")
	checked := 0
	for _, set := range c.Sets {
		for _, m := range set.Measures {
			if !regexp.MustCompile(`\b` + m.Name + `\b`).MatchString(m.SQL) {
				continue
			}
			if checked++; m.SQL != "SUM("+m.Name+")" {
				t.Errorf("in %s, the measure %s is %s", set.Name, m.Name, m.SQL)
			}
		}
	}
	if checked == 0 {
		t.Error("no measure was checked")
	}
}
