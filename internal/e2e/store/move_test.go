package store

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/sandbox/sample"
)

// blocksOf returns the code blocks of one language in a section of the manual.
func blocksOf(r *rig.Rig, name, section, language string) (blocks []string) {
	r.T.Helper()
	page, err := os.ReadFile(filepath.Join(rig.Root(), "docs", name))
	r.Must(err)
	_, text, _ := strings.Cut(string(page), "## "+section+"\n")
	text, _, _ = strings.Cut(text, "\n## ")
	for _, block := range codeBlock.FindAllStringSubmatch(text, -1) {
		if block[1] == language {
			blocks = append(blocks, block[2])
		}
	}
	if blocks == nil {
		r.T.Fatalf("the section %q has no %s", section, language)
	}
	return blocks
}

// additions are what the release's fixture has beyond the template.
var additions = regexp.MustCompile(`(?s)  # The user added this table.*?\n\n|  # The user added all that follows.*`)

func TestTheCopiedTemplateMovesToThePackageAndAMonthCloses(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.CopyConfig(filepath.Join(rig.Root(), "testdata", "releases", "9362d6c", "config"))
	old, err := os.ReadFile(r.Getenv("BQFLAT_CONFIG"))
	r.Must(err)
	r.Config(strings.Replace(additions.ReplaceAllString(string(old), ""), "merchant: DEMO", "merchant: MYID", 1))
	s := shop{r, r.Warehouse(sample.Options{Merchant: "MYID", Store: true})}
	history := sample.NewShop("MYID", 400, time.Date(2026, time.June, 1, 0, 0, 0, 0, time.UTC))
	s.Must(s.warehouse.WriteShop(t.Context(), history))
	s.WantExit(0, "apply")
	before := s.rows("SELECT SUM(net_sales) FROM @daily_sales")

	for line := range strings.Lines(strings.Join(blocksOf(r, "changelog.md", "Move from the copied template", "sh"), "")) {
		words := strings.Fields(strings.ReplaceAll(line, "my-project", rig.Project))
		if words[0] == "mv" {
			s.Must(os.Rename(filepath.Join(r.Dir, words[1]), filepath.Join(r.Dir, words[2])))
		} else {
			s.WantExit(0, words[1:]...)
		}
	}
	s.run()
	s.WantRows("SELECT SUM(net_sales) FROM restored_ultracart_flat.daily_sales", before...)
	s.wantSame("SELECT SUM(total_sales), SUM(total_sales + refunds) FROM @daily_sales",
		"SELECT SUM(net_sales), SUM(gross_sales) FROM restored_ultracart_flat.orders WHERE current_stage != 'Rejected'")
	s.wantSumsToAgree()

	// March stays closed when one of its orders is refunded later.
	closing := strings.ReplaceAll(blocksOf(r, "store.md", "Close a month", "sql")[0], "{{dataset}}", "ultracart_flat")
	booked := s.rows(closing)
	for _, o := range history.Orders {
		if o.Created.Month() == time.March && excludedAs(o) == "" && o.Refunded == 0 {
			o.Refunded, o.TaxRefunded, o.LastRefund, o.RecordTime = o.Total(), o.Tax, time.Now(), time.Now()
			s.Must(s.warehouse.Write(t.Context(), o))
			break
		}
	}
	netSales := s.rows("SELECT SUM(net_sales) FROM @sales")
	s.run()
	s.WantRows(closing, booked...)
	if strings.HasPrefix(booked[0], "NULL") || s.rows("SELECT SUM(net_sales) FROM @sales")[0] == netSales[0] {
		t.Errorf("March was booked as %v, and net sales were %v before the refund and after", booked, netSales)
	}
}
