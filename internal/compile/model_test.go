package compile_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/config"
)

// resolveModels resolves a config with the tables a and b, and these lines under `models`. @ stands for the dataset.
func resolveModels(lines string) ([]compile.Model, string) {
	unset := func(string) string { return "" }
	c, mistakes := config.Parse("bqflat.yaml", "project: p\nmerchant: DEMO\n"+
		"tables: {a: {from: uc_orders}, b: {from: uc_orders}}\nmodels:\n"+strings.ReplaceAll(lines, "@", "{{dataset}}."),
		unset, unset)
	models, more := compile.ResolveModels(c, c.Targets[0])
	mistakes.Join(more)
	return models, mistakes.Error()
}

func TestMistakesInModelsAreReportedOfflineWithTheirLines(t *testing.T) {
	var tooMany strings.Builder
	for i := range config.MaxModels + 1 {
		fmt.Fprintf(&tooMany, "  m%d: {sql: SELECT 1 AS n}\n", i)
	}
	for lines, want := range map[string]string{
		"  x:\n    sql: SELECT * FROM @y\n  y:\n    sql: |\n      SELECT *\n      FROM @x":                                  ":10: models wait for each other in a cycle (x after y after x)",
		"  x:\n    sql: SELECT * FROM @x":                                                                                   ":6: models wait for each other in a cycle (x after x)",
		"  x:\n    sql: |\n      SELECT 1 AS n;\n      SELECT 2":                                                            ":8: model x: a second statement starts here",
		"  x:\n    sql: CREATE TABLE @x AS SELECT 1 AS n":                                                                   ":6: model x: this is not a SELECT",
		"  x:\n    sql: |\n      SELECT 1 AS n,\n        COUNT(*) FROM @a":                                                  ":8: model x: column 2 has no name",
		"  x:\n    sql: |\n      SELECT a.n,\n        b.N FROM @a, @b":                                                      ":8: model x: N is already a column, on line 7",
		"  x:\n    sql: SELEC 1":                                                                                            ":6: model x: Syntax error",
		"  x:\n    sql: SELECT * FROM {{datset}}.a":                                                                         ":6: model x: unknown variable",
		"  A: {sql: SELECT 1 AS n}":                                                                                         `:5: "A" is already the table, model or step at bqflat.yaml:3`,
		"  x: {sql: SELECT 1 AS n}\nsteps: {x: {call: p}}":                                                                  `:6: "x" is already the table, model or step at bqflat.yaml:5`,
		"  x: {description: No SQL}":                                                                                        ":5: model x needs either `file:` or `sql:`",
		"  x: {file: gone.sql}":                                                                                             ":5: model x: open gone.sql",
		"  x: {sql: SELECT 1 AS n, materialized: veiw}":                                                                     `did you mean "view"`,
		"  x: {sql: SELECT 1 AS n, incremental: true}":                                                                      "`incremental` takes the partition column",
		"  a__bqflat_new: {sql: SELECT 1 AS n}":                                                                             "is kept for bqflat's own use",
		"  refresh_x: {sql: SELECT 1 AS n, materialized: function}":                                                         "a function's name cannot start with refresh_",
		"  x: {sql: SELECT 1 AS n, materialized: view, checks: [{unique: n}]}":                                              "is a view, which cannot have `checks`",
		"  x: {sql: SELECT 1 AS n, after: c}":                                                                               `model x runs after "c", which is no table`,
		"  x: {sql: SELECT 1 AS n, checks: [{unique: n, not_null: n}]}":                                                     "only one of `unique:` and `not_null:`",
		"  x: {sql: SELECT * FROM `ultracart-dw-demo.ultracart_dw_high.uc_orders`}\npersonal_data: deny":                    "cannot tell what is personal data",
		"  x:\n    sql: WITH RECURSIVE r AS (SELECT 1 AS n) SELECT n FROM r":                                                ":6: model x: BigQuery allows WITH RECURSIVE in no",
		"  x:\n    sql: SELECT * FROM APPENDS(TABLE @a)":                                                                    ":6: model x: BigQuery allows APPENDS and CHANGES in no",
		"  x:\n    materialized: function\n    sql: SELECT d FROM (SELECT d, e AS start_date FROM @a) WHERE d > start_date": ":7: model x: this start_date could take",
		tooMany.String(): "there are 501 models, and the limit is 500",
	} {
		if _, got := resolveModels(lines); !strings.Contains(got, want) {
			t.Errorf("%.200s\ngave %q\nwant %q", lines, got, want)
		}
	}
}

func TestAModelThatReadsItselfIsOneMistake(t *testing.T) {
	if _, got := resolveModels("  x:\n    sql: SELECT * FROM @x"); strings.Contains(got, "\n") {
		t.Errorf("more than the cycle is reported:\n%s", got)
	}
}

func TestAModelsInputsAreReadFromItsSQL(t *testing.T) {
	for sql, want := range map[string]string{
		"SELECT 1 AS n -- FROM @a":                                                         "[] ",
		"WITH a AS (SELECT 'FROM @a' AS n) SELECT n FROM a":                                "[] ",
		"SELECT n FROM @a AS o, o.items, ultracart_flat.b":                                 "[a b] ",
		"SELECT (SELECT MAX(n) FROM a.items) AS n FROM @a":                                 "[a] ",
		"SELECT n FROM `p.ultracart_flat.a` WHERE n IN (SELECT n FROM @v)":                 "[a b v] ",
		"SELECT n FROM @a, other.a AS other":                                               "[a] bqflat cannot see when other.a is written",
		"SELECT n FROM @a JOIN (SELECT * FROM fx.rates) AS fx USING (d)":                   "[a] bqflat cannot see when fx.rates is written",
		"SELECT n FROM @a AS fx, (SELECT * FROM fx.rates)":                                 "[a] bqflat cannot see when fx.rates is written",
		"SELECT n FROM ads.costs JOIN @a AS ads USING (d)":                                 "[a] bqflat cannot see when ads.costs is written",
		"SELECT n FROM (@a AS o JOIN o.items AS i ON EXISTS(SELECT 1 FROM i.options, @b))": "[a b] ",
		"SELECT n FROM GAP_FILL(TABLE @a, ts_column => 'd')":                               "[a] it calls GAP_FILL, which can read other tables",
		"SELECT udfs.cents(n) AS n FROM @a":                                                "[a] it calls udfs.cents, which can read other tables",
		"SELECT NET.HOST(n) AS n FROM @a WHERE CURRENT_DATE() > d":                         "[a] it uses CURRENT_DATE",
	} {
		models, mistakes := resolveModels("  v:\n    materialized: view\n    sql: SELECT * FROM @b\n  m:\n    sql: |\n      " + sql)
		if mistakes != "" {
			t.Fatalf("%s: %s", sql, mistakes)
		}
		if got := fmt.Sprint(models[1].Inputs, " ", models[1].Volatile); got != want {
			t.Errorf("%s\ngave %q\nwant %q", sql, got, want)
		}
	}
}

func TestOnlyASelectThatKeepsPartitionsApartIsIncremental(t *testing.T) {
	const safe = ""
	for sql, want := range map[string]string{
		"SELECT p, SUM(n) AS n FROM @a GROUP BY 1 HAVING n > 0 ORDER BY n":                       safe,
		"SELECT DISTINCT * EXCEPT (n) FROM @a":                                                   safe,
		"WITH c AS (SELECT a.* FROM @a) SELECT x.p, y.n FROM c AS x LEFT JOIN @b y USING (p, n)": safe,
		"SELECT b.p FROM @a JOIN (SELECT * FROM @b) AS b ON a.n = b.n AND b.p = a.p":             safe,
		"SELECT p, e, (SELECT SUM(x) OVER () FROM UNNEST(l) x) AS s FROM @a, UNNEST(l) AS e":     safe,
		"SELECT p FROM @a WHERE TRUE QUALIFY RANK() OVER (PARTITION BY n, p ORDER BY n) = 1":     safe,
		"SELECT n, p FROM @a UNION DISTINCT SELECT m, p FROM @b":                                 safe,

		"SELECT n, MAX(p) AS p FROM @a GROUP BY n":                                        "does not list p as it is",
		"SELECT DATE_TRUNC(p, MONTH) AS p FROM @a":                                        "does not list p as it is",
		"SELECT q AS p FROM @a":                                                           "does not list p as it is",
		"SELECT * REPLACE (q AS p) FROM @a":                                               "does not list p as it is",
		"SELECT e.p FROM @a, UNNEST(l) AS e":                                              "does not list p as it is",
		"SELECT b.p FROM @a LEFT JOIN @b ON a.p = b.p":                                    "does not list p as it is",
		"WITH c AS (SELECT ANY_VALUE(p) AS p FROM @a) SELECT p FROM c":                    "does not list p as it is",
		"SELECT p, SUM(n) OVER (ORDER BY p) AS n FROM @a":                                 "window does not have p",
		"SELECT p FROM @a WHERE TRUE QUALIFY RANK() OVER (PARTITION BY n ORDER BY p) = 1": "window does not have p",
		"SELECT p, SUM(n) OVER w AS n FROM @a WINDOW w AS (ORDER BY p)":                   "under WINDOW",
		"SELECT p, SUM(n) AS n FROM @a GROUP BY ROLLUP (p)":                               "ROLLUP",
		"SELECT p FROM (SELECT p FROM @a LIMIT 5)":                                        "LIMIT",
		"SELECT p FROM @a WHERE n > (SELECT AVG(n) FROM @a)":                              "subquery reads a table",
		"SELECT p FROM @a, UNNEST(ARRAY(SELECT n FROM @b))":                               "subquery reads a table",
		"SELECT a.p FROM @a JOIN @b USING (n)":                                            "crosses partitions",
		"SELECT a.p FROM @a JOIN @b ON a.p = b.p OR a.n = b.n":                            "crosses partitions",
		"SELECT a.p FROM @a JOIN @b ON a.p = a.p":                                         "crosses partitions",
		"SELECT a.p FROM @a, @b":                                                          "crosses partitions",
		"SELECT p FROM @a FULL JOIN @b USING (p)":                                         "inner or a LEFT JOIN",
		"SELECT p, q FROM @a UNION ALL SELECT q, p FROM @b":                               "in the same place",
		"SELECT p FROM @a UNION ALL SELECT NULL AS p":                                     "does not give rows of an input",
		"SELECT p FROM @a TABLESAMPLE SYSTEM (1 PERCENT)":                                 "TABLESAMPLE",
		"SELECT p FROM @a WHERE p > CURRENT_DATE()":                                       "it uses CURRENT_DATE",
		"SELECT p FROM @a, a.more.p":                                                      "this alias hides the column p",
		"SELECT p FROM @a, UNNEST(GENERATE_DATE_ARRAY(a.p, a.p + 6)) AS p":                "this alias hides the column p",
		"SELECT p FROM @v":                                                                "v is neither a table of a source",
	} {
		models, mistakes := resolveModels("  v: {sql: SELECT 1 AS p}\n  m:\n    incremental: p\n    sql: |\n      " + sql)
		if mistakes != "" {
			t.Fatalf("%s: %s", sql, mistakes)
		}
		got := models[1].CheckIncremental(map[string]string{"a": "p", "b": "p"}).Error()
		if (got == "") != (want == safe) || !strings.Contains(got, want) {
			t.Errorf("%s\ngave %q\nwant %q", sql, got, want)
		}
	}
}
