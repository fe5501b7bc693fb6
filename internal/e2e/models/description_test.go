package models

import (
	"strings"
	"testing"

	"github.com/bqflat/bqflat/internal/e2e/rig"
)

func TestAModelWithoutAKeyOrADescriptionClaimsNoGrain(t *testing.T) {
	w := newWorld(t)
	w.models(model("report", orderCount))
	w.Apply()
	table, err := w.BQ.Dataset(rig.Dataset).Table("report").Metadata(t.Context())
	w.Must(err)
	if table.Description == "" || strings.Contains(table.Description, "One row for each") {
		t.Errorf("the description is %q", table.Description)
	}
}
