package compile

import (
	"strings"
	"testing"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

func TestOnlyAnAmountMayLeaveATransactionsDetails(t *testing.T) {
	tiers := Tiers{View: schema.Fields{text("phone"), record("details", text("value"))}}
	resolve := func(path []string) value {
		field, _ := tiers.View.At(path)
		return value{origins: []origin{{path: path, field: field}}, exact: true}
	}
	for sql, want := range map[string]string{
		"SAFE_CAST(TRIM(details.value) AS NUMERIC)":               "",
		"CAST(details.value AS STRING)":                           "details.value",
		"IF(TRUE, CAST(details.value AS NUMERIC), details.value)": "details.value",
		"CAST(TO_CODE_POINTS(details.value)[0] AS NUMERIC)":       "details.value",
		"CAST(phone AS NUMERIC)":                                  "phone",
	} {
		query, err := bqsql.ParseSelect("SELECT " + sql)
		if err != nil {
			t.Fatal(err)
		}
		got := ""
		if personal := tiers.personalOrigins("t", newLineage(resolve).value(query.Tree, nil).origins); personal != nil {
			got = strings.TrimPrefix(personal[0].String(), "t.")
		}
		if got != want {
			t.Errorf("%s takes personal data from %q, want %q", sql, got, want)
		}
	}
}
