package config

import "testing"

func TestExportsTakeAnyNameThatAColumnCanHave(t *testing.T) {
	r := newShop(t)
	r.Config("models:\n  day: {sql: \"SELECT CURRENT_DATE() AS day, 1 AS `x|y`\", checks: [{unique: [day]}]}")
	r.WantText(r.WantExit(0, "export", "markdown"), "| `x\\|y` | INT64 |")
	// In dbt's test, a bare `day` would be the table's whole row.
	r.WantText(r.WantExit(0, "export", "dbt"), "column_name: day.day")
}
