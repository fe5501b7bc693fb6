package config_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/bqflat/bqflat/internal/config"
)

func TestThePackagesSeedIsEmptyForAMerchantWithoutAFile(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "acme.csv"), "Day,UTM Campaign,Spend\n3/14/2026,007,$5\n")
	c, mistakes := config.Parse(filepath.Join(dir, "bqflat.yaml"), `project: shop
dataset: flat_{{merchant}}
merchants: [ACME, BOLT]
use: store
seeds: {ad_spend: {file: "{{merchant}}.csv", only: ACME}}
`, lookup(), lookup())
	if mistakes != nil {
		t.Fatal(mistakes)
	}
	for i, want := range []string{`[["2026-03-14" "" "007" "5"]]`, "[]"} {
		u, found := c.For(c.Targets[i]).Units.Find("ad_spend")
		rows, _, mistakes := u.Seed.Read(c.Targets[i])
		if got := fmt.Sprintf("%q", rows); !found || got != want || mistakes != nil {
			t.Errorf("%s has the rows %s, want %s: %v", c.Targets[i].Merchant, got, want, mistakes)
		}
	}
}

func TestMistakesInSeeds(t *testing.T) {
	for text, want := range map[string]string{
		"seeds: {ad_spen: {file: a.csv}}":                        `did you mean "ad_spend"`,
		"seeds: {s: {columns: {a: STRING}}}":                     "needs a `file:`",
		"seeds: {s: {file: a.csv, columns: {a: NUMBERIC}}}":      `did you mean "NUMERIC"`,
		"seeds: {orders: {file: a.csv, columns: {a: STRING}}}":   "is already the table",
		"seeds: {ad_spend: {file: a.csv, date_order: dayfirst}}": `did you mean "day_first"`,
	} {
		wantMistake(t, usesStore+text, 4, want)
	}
}
