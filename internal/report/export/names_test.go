package export

import (
	"strings"
	"testing"
)

func TestAwkwardColumnNamesKeepTheirMeaning(t *testing.T) {
	datasets := []Dataset{{Project: "p", Name: "d", Tables: []Table{{
		Name: "day", Key: []string{"Day"},
		Columns: []Column{{Name: "Day", Type: "DATE", NotNull: true}, {Name: "x|y", Type: "INT64"}},
	}}}}
	page, err := Markdown(datasets, "")
	must(t, err)
	if !strings.Contains(page, "| `x\\|y` | INT64 |") {
		t.Errorf("the | ends its cell in:\n%s", page)
	}
	sources, err := DBT(datasets).YAML()
	must(t, err)
	if strings.Count(sources, "column_name: day.Day") != 2 || strings.Contains(sources, "- not_null\n") {
		t.Errorf("a test would look at the whole row in:\n%s", sources)
	}
}
