package bench

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/sandbox/faults"
)

// BenchmarkInventory lists 500 objects: 200 tables, a view over each, and 100 procedures that read the views.
func BenchmarkInventory(b *testing.B) {
	r := rig.New(b)
	r.SQL("CREATE SCHEMA ultracart_flat")
	for i := range 200 {
		r.SQL(fmt.Sprintf(`CREATE TABLE ultracart_flat.t%d (n INT64);
			CREATE VIEW ultracart_flat.v%[1]d AS SELECT n FROM ultracart_flat.t%[1]d`, i))
		if i%2 == 0 {
			r.SQL(fmt.Sprintf("CREATE PROCEDURE ultracart_flat.p%d() "+
				"BEGIN SELECT n FROM ultracart_flat.v%[1]d; END", i))
		}
	}
	for b.Loop() {
		if text := r.WantExit(0, "inventory"); !strings.Contains(text, "Objects: 500. 10 MiB billed.") {
			b.Fatal(text)
		}
	}
	b.ReportMetric(float64(len(r.Proxy.Requests(faults.Match{})))/float64(b.N), "requests/op")
}
