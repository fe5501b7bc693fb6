package bqsql_test

import (
	"strings"
	"testing"

	"github.com/bqflat/bqflat/internal/bqsql"
)

// entryPoints each wrap an expression in the kind of SQL that they read.
var entryPoints = map[string]func(expression string) error{
	"a column": func(e string) error { _, err := bqsql.ParseExpression(e); return err },
	"a check":  func(e string) error { _, err := bqsql.ParseQuery("SELECT " + e); return err },
	"a model":  func(e string) error { _, err := bqsql.ParseSelect("SELECT " + e); return err },
	"a step":   func(e string) error { _, err := bqsql.ParseScript("INSERT d.t SELECT " + e); return err },
}

func TestWhatIsPastALimitOrNamesNoZoneIsRefusedEverywhere(t *testing.T) {
	nest := func(open, closing string, n int) string {
		return strings.Repeat(open, n) + "1" + strings.Repeat(closing, n)
	}
	for expression, want := range map[string]string{
		nest("(", ")", 30_000):                      "nested too deeply",
		nest("[", "]", 501):                         "nested too deeply",
		nest("CASE WHEN ", " THEN 1 END", 501):      "nested too deeply",
		nest("NOT ", "", 501):                       "nested too deeply",
		nest("((SELECT ", ") + 1)", 40):             "nested too deeply",
		nest("a+", "", 10_001):                      "chains more than",
		"DATE(t, 'America/New_Yrok')":               "is no time zone",
		"EXTRACT(HOUR FROM t AT TIME ZONE 'Paris')": "is no time zone",
		`TIMESTAMP_TRUNC(t, DAY, "PST")`:            "is no time zone",

		nest("(", ")", 400): "",
		strings.Repeat("CASE WHEN a THEN IF(b, 1, 2) END + ((SELECT 1)) + ", 600) + "1":                "",
		"IF(DATE(t, 'Asia/Kolkata') = DATE(t, '+05:30'), DATETIME(d, '12:00:00'), DATETIME(t, 'utc'))": "",
		"(SELECT (SELECT AS STRUCT 1 AS a).*)":                                                         "",
	} {
		for name, parse := range entryPoints {
			err := parse(expression)
			if (err == nil) != (want == "") || (err != nil && !strings.Contains(err.Error(), want)) {
				t.Errorf("in %s, %.60s gave %v, want %q", name, expression, err, want)
			}
		}
	}
	if _, err := bqsql.ParseSelect("SELECT " + nest("(", ")", 100_000)); err == nil {
		t.Error("100,000 parentheses were accepted")
	}
}

func TestAStarAfterASubqueryIsOneItemOfTheSelectList(t *testing.T) {
	for _, item := range []string{
		"(SELECT AS STRUCT a, b FROM d.u).*", "((SELECT AS STRUCT 1 a, 2 b)) . * EXCEPT (a)",
		"ARRAY(SELECT AS STRUCT s FROM d.u)[OFFSET(0)].s.*",
	} {
		query, err := bqsql.ParseSelect("SELECT (SELECT 1) AS n, *, " + item + ", x FROM d.t")
		if err != nil {
			t.Fatalf("%s: %v", item, err)
		}
		columns := bqsql.Output(query.Tree)
		if len(columns) != 4 || !bqsql.IsStar(columns[2]) || query.Text[columns[2].Pos():columns[2].End()] != item {
			t.Errorf("with %s there are %d columns", item, len(columns))
		}
	}
}
