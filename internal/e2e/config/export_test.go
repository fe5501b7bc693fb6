package config

import (
	"strings"
	"testing"

	"github.com/bqflat/bqflat/internal/e2e/rig"
)

func TestExportsTakeAnyNameThatAColumnCanHave(t *testing.T) {
	r := newShop(t)
	r.Config("models:\n  day: {sql: \"SELECT CURRENT_DATE() AS day, 1 AS `x|y`\", checks: [{unique: [day]}]}")
	r.WantText(r.WantExit(0, "export", "markdown"), "| `x\\|y` | INT64 |")
	// In dbt's test, a bare `day` would be the table's whole row.
	r.WantText(r.WantExit(0, "export", "dbt"), "column_name: day.day")
}

func TestOneMerchantsDictionaryDoesNotNameAnothersTables(t *testing.T) {
	r := rig.New(t)
	r.Config(`merchants: [ACME, BOLT]
dataset: flat_{{merchant}}
models:
  common: {sql: SELECT 1 AS n}
  bolt_margins: {sql: SELECT 1 AS n, only: BOLT}`)
	text := r.WantExit(0, "export", "markdown", "--merchant", "ACME")
	if !strings.Contains(text, "t_common") || strings.Contains(text, "bolt") {
		t.Errorf("ACME's dictionary is:\n%s", text)
	}
}
