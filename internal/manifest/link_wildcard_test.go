package manifest_test

import (
	"slices"
	"testing"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/manifest"
)

func TestAReaderOfAWildcardRunsAfterAllThatItMatches(t *testing.T) {
	dataset := schema.Ref{Project: "p", Dataset: "d"}
	linked := manifest.Nodes{
		{Name: "all_sales", Reads: []schema.Ref{dataset.Sibling("sales_*")}},
		{Name: "sales_web"},
		{Name: "refunds"},
		{Name: "import", Writes: []schema.Ref{dataset.Sibling("sales_shop")}},
	}.Link(dataset)
	if got, want := linked.Names(), []string{"sales_web", "import", "all_sales", "refunds"}; !slices.Equal(got, want) {
		t.Errorf("the order is %v, want %v", got, want)
	}
}
