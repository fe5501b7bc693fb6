package engine_test

import (
	"strings"
	"testing"

	"github.com/bqflat/bqflat/internal/sandbox/engine"
	"github.com/bqflat/bqflat/internal/sandbox/engine/bq"
)

var orders = []string{
	`CREATE TABLE d.orders (id STRING NOT NULL, day DATE, total NUMERIC, buyer STRUCT<name STRING, tags ARRAY<STRING>>,
	   items ARRAY<STRUCT<sku STRING, n INT64, options ARRAY<STRUCT<label STRING>>>>) PARTITION BY day CLUSTER BY id`,
	`INSERT d.orders VALUES
	   ('a', '2024-01-07', 10.5, ('Ann', ['new', 'vip']), [('hat', 1, [STRUCT('red'), STRUCT('xl')]), ('pen', 3, NULL)]),
	   ('b', '2024-01-14', 4, ('Bo', NULL), [('cap', 2, ARRAY<STRUCT<label STRING>>[])]),
	   ('c', NULL, NULL, NULL, NULL)`,
}

func TestExpressions(t *testing.T) {
	s := session(t, open(t))
	for _, c := range []step{
		{"1 + 2 * 3, 7 / 2, DIV(-7, 2), MOD(-7, 2), ABS(-3), -(1 + 1)", "7 3.5 -3 -1 3 -2"},
		{"9223372036854775807 + 1", "error: Integer Overflow"},
		{"5 / 0", "error: division by zero: 5 / 0"},
		{"NUMERIC '5' / 0", "error: division by zero: 5 / 0"},
		{"1e308 * 10", "error: overflow"},
		{"SAFE_DIVIDE(1, 0), SAFE_DIVIDE(NUMERIC '1', 4), IF(FALSE, 1 / 0, 2)", "NULL 0.25 2"},
		{"NUMERIC '2' / 3, NUMERIC '-0.000000005' * NUMERIC '0.1', NUMERIC '1e15' * NUMERIC '1e12'", "0.666666667 -0.000000001 1000000000000000000000000000"},
		{"NUMERIC '1e20' * NUMERIC '1e20'", "error: numeric overflow"},
		{"ROUND(2.5), ROUND(-2.5), ROUND(NUMERIC '1.005', 2), ROUND(NUMERIC '1250', -2), ROUND(1.256, 2)", "3 -3 1.01 1300 1.26"},
		{"CAST(2.5 + 0 AS INT64), CAST(NUMERIC '-2.5' + 0 AS INT64), CAST(0.1 + 0 AS NUMERIC)", "3 -3 0.1"},
		{"SAFE_CAST('1' || '.5' AS INT64), CAST(' 0x1' || 'F' AS INT64), SAFE_CAST('2024-02-' || '30' AS DATE)", "NULL 31 NULL"},
		{"CAST('x' || '' AS INT64)", "error: Bad int64 value: x"},
		{"CAST(NUMERIC '1.50' + 0 AS STRING), CAST(1e20 + 0 AS STRING), CAST(1 > 0 AS STRING)", "1.5 1e+20 true"},
		{"CAST(TIMESTAMP_ADD(TIMESTAMP '2024-01-01 10:00:00', INTERVAL 500 MILLISECOND) AS STRING)", "2024-01-01 10:00:00.500+00"},
		{"GREATEST(1, NULL), LEAST(3, 2), CONCAT('a', NULL), 'a' || 'b', COALESCE(NULL, 2), NULLIF(1, 1), IFNULL(NULL, 'x')", "NULL 2 NULL ab 2 NULL x"},
		{"CAST('nan' AS FLOAT64) = CAST('nan' AS FLOAT64), CAST('nan' AS FLOAT64) > 1, CAST('nan' AS FLOAT64) != 1, 1.0 < CAST(NULL AS FLOAT64)", "false false true NULL"},
		{"(1, NULL) = (1, NULL), (1, NULL) = (2, NULL), NULL IS DISTINCT FROM NULL, NULL IS NOT TRUE", "NULL false false true"},
		{"1 IN (2, NULL), 1 IN UNNEST([2, NULL]), 1 NOT IN UNNEST(ARRAY<INT64>[]), NULL IN UNNEST(CAST(NULL AS ARRAY<INT64>))", "NULL NULL true false"},
		{"1 IN UNNEST([1 + 1, NULL]), 2 IN UNNEST([1 + 1, NULL]), 3 IN UNNEST([1 + 1]), 2 BETWEEN 1 AND 2", "NULL true false true"},
		{"CASE 2 WHEN 1 THEN 'a' WHEN 2 THEN 'b' END, CASE WHEN FALSE THEN 1 END", "b NULL"},
		{"[1, 2][OFFSET(1)], [1][SAFE_OFFSET(1)], [1][SAFE_OFFSET(-1)], [5][ORDINAL(1)]", "2 NULL NULL 5"},
		{"[1][OFFSET(1)]", "error: Array index 1 is out of bounds"},
		{"ARRAY_CONCAT([1], [2]), ARRAY_CONCAT([1], CAST(NULL AS ARRAY<INT64>)) IS NULL, GENERATE_ARRAY(1, 0), GENERATE_ARRAY(5, 1, -2), ARRAY_TO_STRING(['a', NULL, 'b'], '-')", "[1, 2] true [] [5, 3, 1] a-b"},
		{"[1, NULL]", "error: Array cannot have a null element"},
		{"UPPER('straße'), LOWER('AB'), TRIM('\\t a\\n'), LENGTH('né'), SUBSTR('hello', -3, 2), SUBSTR('hello', 0, 2), SPLIT('a,b'), 'a_b' LIKE 'a\\\\_%'", "STRASSE ab a 2 ll he [a, b] true"},
		{`REGEXP_EXTRACT('a12', r'\d+'), REGEXP_EXTRACT('a', r'\d'), REGEXP_REPLACE('ab', '(a)', r'\1$'), REGEXP_CONTAINS('ab', '^b')`, "12 NULL a$b false"},
		{`FORMAT('%s:%03d:%t:%t 5%%', 'a', 7, DATE '2024-01-02', NULL), FORMAT('%s', CAST(NULL AS STRING)), FORMAT('%.2f', NUMERIC '1.5')`, "a:007:2024-01-02:NULL 5% NULL 1.50"},
		{`LENGTH('it\'s $1 \x00'), REPLACE('$2', '$', '$1')`, "9 $12"},
		{"FARM_FINGERPRINT(''), FARM_FINGERPRINT(NULL)", "-7286425919675154353 NULL"},
		{`TO_JSON_STRING(STRUCT(1 AS a, NUMERIC '1.5' AS n, 'x"' AS s, [b'a'] AS b, JSON '{"z":1, "y":[]}' AS j, DATETIME '2024-01-02 03:04:05' AS t, NULL AS u))`,
			`{"a":1,"n":"1.5","s":"x\"","b":["YQ=="],"j":{"y":[],"z":1},"t":"2024-01-02T03:04:05","u":null}`},
		{"DATE_TRUNC(DATE '2024-01-10', WEEK), DATE_TRUNC(DATE '2024-01-07', WEEK(MONDAY)), DATE_ADD(DATE '2024-01-31', INTERVAL 1 MONTH), DATE '2024-01-01' - 1", "2024-01-07 2024-01-01 2024-02-29 2023-12-31"},
		{"DATETIME_DIFF(DATETIME '2024-01-02 00:00:00', DATETIME '2024-01-01 23:59:59', DAY), TIMESTAMP_DIFF(TIMESTAMP '2024-01-02', TIMESTAMP '2024-01-01 23:59:59', DAY)", "1 0"},
		{"DATE_DIFF(DATE '2024-01-07', DATE '2024-01-06', WEEK), DATE_DIFF(DATE '2023-12-31', DATE '2024-01-01', QUARTER), EXTRACT(DAYOFWEEK FROM DATE '2024-01-07'), EXTRACT(WEEK FROM DATE '2024-01-06')", "1 -1 1 0"},
		{"DATE_ADD(DATE '9999-12-31', INTERVAL 1 DAY)", "error: out of range"},
		{"DATE(TIMESTAMP(DATETIME '2024-03-01 03:00:00'), 'America/New_York'), TIMESTAMP(DATETIME '2024-03-10 02:30:00', 'America/New_York'), DATE(2024, 2, 29)", "2024-02-29 2024-03-10 07:30:00+00 2024-02-29"},
		{"TIMESTAMP '2024-06-01 12:00:00', DATETIME(TIMESTAMP '2024-06-01 12:00:00', '-05:30'), TIME '01:02:03.5'", "2024-06-01 12:00:00+00 2024-06-01 06:30:00 01:02:03.500"},
		{"DATE(CURRENT_TIMESTAMP(), 'Nowhere')", "error: Invalid time zone: Nowhere"},
		{"GENERATE_DATE_ARRAY('2024-01-01', '2024-01-09', INTERVAL 1 WEEK), CURRENT_DATE() = DATE(CURRENT_DATETIME())", "[2024-01-01, 2024-01-08] true"},
		{"IF(TRUE, ERROR('stop'), 1)", "error: stop"},
		{"1" + strings.Repeat(" / 1 * NUMERIC '1'", 20), "1"},
		{"COS(4)", "error: The sandbox does not support the function COS(FLOAT64)"},
		{"BIGNUMERIC '1'", "error: The sandbox does not support the type BIGNUMERIC"},
		{"\n  nope", "error: Unrecognized name: nope at [2:3]"},
	} {
		expect(t, s, step{"SELECT " + c.sql, c.want})
	}
}

func TestQueries(t *testing.T) {
	expect(t, session(t, open(t, orders...)), []step{
		{"SELECT id, buyer.tags, ARRAY_LENGTH(items) FROM `my-proj.d.orders` ORDER BY day", "c NULL 0; a [new, vip] 2; b [] 1"},
		{"SELECT id FROM `my-proj.d`.orders ORDER BY day DESC LIMIT 2 OFFSET 1", "a; c"},
		{"SELECT COUNT(*) FROM my-proj.d.orders", "3"},
		{"SELECT * EXCEPT (buyer, items) REPLACE (total * 2 AS total) FROM d.orders WHERE id = 'b'", "b 2024-01-14 8"},
		{"SELECT id, p, i.sku, q, x.label FROM d.orders o CROSS JOIN UNNEST(o.items) i WITH OFFSET p CROSS JOIN UNNEST(i.options) x WITH OFFSET q ORDER BY q", "a 0 hat 0 red; a 0 hat 1 xl"},
		{"SELECT id, p, i.sku FROM d.orders o LEFT JOIN UNNEST(o.items) i WITH OFFSET p ORDER BY 1, 2", "a 0 hat; a 1 pen; b 0 cap; c NULL NULL"},
		{"SELECT id, i.sku FROM d.orders o LEFT JOIN UNNEST(o.items) i ON i.n > 2 ORDER BY 1", "a pen; b NULL; c NULL"},
		{"SELECT (SELECT SUM(n) FROM UNNEST(items)), (SELECT COUNT(*) FROM UNNEST(items) WHERE n > 1), EXISTS(SELECT 1 FROM UNNEST(buyer.tags) t WHERE t = 'vip') FROM d.orders ORDER BY id", "4 1 true; 2 1 false; NULL 0 false"},
		{"SELECT ARRAY(SELECT AS STRUCT sku, p, ARRAY(SELECT label || id FROM UNNEST(options)) FROM UNNEST(items) WITH OFFSET p ORDER BY p) FROM d.orders ORDER BY id", "[(hat, 0, [reda, xla]), (pen, 1, [])]; [(cap, 0, [])]; []"},
		{"SELECT ARRAY(SELECT sku FROM UNNEST(items) ORDER BY n DESC), (SELECT COUNT(DISTINCT x.label) FROM UNNEST(items) i, i.options x) FROM d.orders ORDER BY id", "[pen, hat] 2; [cap] 0; [] 0"},
		{"SELECT 'pen' IN (SELECT sku FROM UNNEST(items)), (SELECT sku FROM UNNEST(items) LIMIT 1), (SELECT SUM(total) FROM UNNEST([1, 2])) FROM d.orders ORDER BY id", "true hat 21; false cap 8; false NULL NULL"},
		{"SELECT (SELECT sku FROM UNNEST(items)) FROM d.orders", "error: Scalar subquery produced more than one element"},
		{"SELECT (SELECT id FROM d.orders)", "error: Scalar subquery produced more than one element"},
		{"SELECT id, (SELECT COUNT(*) FROM d.orders p WHERE p.total < o.total) FROM d.orders o ORDER BY 1", "a 1; b 0; c 0"},
		{"SELECT (SELECT id FROM d.orders p WHERE p.day = o.day LIMIT 1) FROM d.orders o", "error: Correlated subqueries"},
		{"SELECT COUNT(*), COUNT(day), COUNTIF(total > 5), SUM(total), AVG(total), MAX(day), LOGICAL_OR(total > 99), STRING_AGG(id, '' ORDER BY id DESC) FROM d.orders", "3 2 1 14.5 7.25 2024-01-14 false cba"},
		{"SELECT COUNTIF(TRUE), SUM(1), ARRAY_AGG(id) IS NULL, STRING_AGG(id) FROM d.orders WHERE FALSE", "0 NULL true NULL"},
		{"SELECT ARRAY_AGG(DISTINCT day IGNORE NULLS ORDER BY day DESC), ARRAY_AGG(o ORDER BY id LIMIT 1)[OFFSET(0)].total FROM d.orders o", "[2024-01-14, 2024-01-07] 10.5"},
		{"SELECT SUM(x) FROM UNNEST([9223372036854775807, 1]) x", "error: overflow"},
		{"SELECT SUM(x) FROM UNNEST([NUMERIC '9e28', NUMERIC '5e28']) x", "error: numeric overflow"},
		{"SELECT (SELECT SUM(x) FROM UNNEST([NUMERIC '9e28', NUMERIC '5e28']) x)", "error: numeric overflow"},
		{"SELECT 1 FROM d.orders a JOIN d.orders b ON a.id = (SELECT MAX(id) FROM d.orders)", "error: subquery with table in join predicate"},
		{"SELECT CONTAINS_SUBSTR(id, 'a') FROM d.orders", "error: Function not found: CONTAINS_SUBSTR (the sandbox has only some"},
		{"SELECT MOD(x, 2) AS odd, COUNT(*) FROM UNNEST([1, 2, 3]) x GROUP BY odd HAVING SUM(x) > 2", "1 2"},
		{"SELECT DISTINCT 1 FROM d.orders", "1"},
		{"SELECT id, RANK() OVER (ORDER BY total), SUM(total) OVER (), COUNTIF(id > 'a') OVER (ORDER BY id ROWS 1 PRECEDING) FROM d.orders ORDER BY id", "a 3 14.5 0; b 2 14.5 1; c 1 14.5 2"},
		{"SELECT id, COUNT(*) OVER (PARTITION BY GENERATE_UUID()) FROM d.orders ORDER BY id", "a 1; b 1; c 1"},
		{"SELECT id FROM d.orders QUALIFY ROW_NUMBER() OVER (PARTITION BY day IS NULL ORDER BY id DESC) = 1 ORDER BY id", "b; c"},
		{"SELECT x FROM UNNEST([1, CAST('nan' AS FLOAT64), NULL]) x ORDER BY x", "NULL; nan; 1"},
		{"WITH w AS (SELECT 1 k UNION ALL SELECT 2), unused AS (SELECT 3) SELECT k, a.k, b.k FROM w a FULL JOIN (SELECT k + 1 k FROM w) b USING (k) ORDER BY 1", "1 1 NULL; 2 2 2; 3 NULL 3"},
		{"WITH w AS (SELECT id, id AS again FROM d.orders) SELECT a.id, b.again FROM w a JOIN w b ON a.id > b.id AND b.id = 'b'", "c b"},
		{"SELECT 1 FROM d.orders a FULL JOIN d.orders b ON a.id = b.id OR a.day = b.day", "error: FULL OUTER JOIN cannot be used without"},
		{"SELECT 1 FROM d.orders a FULL JOIN d.orders b ON a.id = 'a'", "error: FULL OUTER JOIN cannot be used without"},
		{"SELECT id FROM d.orders EXCEPT DISTINCT SELECT 'a' ORDER BY 1", "b; c"},
		{"SELECT AS STRUCT 1 a, 2 b", "1 2"},
		{"SELECT id FROM d.orders GROUP BY ROLLUP (id)", "error: The sandbox does not support"},
		{"SELECT 1 FROM d.Orders", "error: Not found: Table my-proj:d.Orders was not found in location US"},
		{"SELECT 1 FROM `my-proj.e.orders`", "error: Not found: Dataset my-proj:e was not found in location US"},
		{"SELECT 1 FROM orders", "error: must be qualified with a dataset"},
		{"SELECT 1 FROM d.INFORMATION_SCHEMA.TABLES", "error: The sandbox does not support INFORMATION_SCHEMA"},
	}...)
}

// A subquery over one array runs as list functions, and the same rows in a join do not.
func TestArraySubqueriesAgreeWithJoins(t *testing.T) {
	s := session(t, open(t, `CREATE TABLE d.t AS SELECT n, ARRAY(
		SELECT AS STRUCT NULLIF(MOD(n * i, 7), 0) AS a, GENERATE_ARRAY(1, MOD(n + i, 4)) AS b FROM UNNEST(GENERATE_ARRAY(1, MOD(n, 5))) i) AS list
		FROM UNNEST(GENERATE_ARRAY(1, 5000)) n`))
	for subquery, join := range map[string]string{
		"SUM((SELECT SUM((SELECT SUM(y * x.a + n) FROM UNNEST(x.b) y)) FROM UNNEST(list) x)) FROM d.t": "SUM(y * x.a + n) FROM d.t, t.list x, x.b y",
		"SUM((SELECT COUNTIF(a > p) FROM UNNEST(list) WITH OFFSET p WHERE p > 0)) FROM d.t":            "COUNTIF(a > p) FROM d.t, t.list WITH OFFSET p WHERE p > 0",
		"SUM(IF(EXISTS(SELECT 1 FROM UNNEST(list) WHERE a IN UNNEST(b)), n, 0)) FROM d.t":              "SUM(DISTINCT n) FROM d.t, t.list x, x.b y WHERE y = x.a",
	} {
		expect(t, s, step{"SELECT " + subquery, show(run(t, s, "SELECT "+join), nil)})
	}
}

func TestResultColumnNames(t *testing.T) {
	r := run(t, session(t, open(t)), "SELECT 1, 2 AS a, 3 AS a, STRUCT(4)")
	if got, want := bq.StructOf(r.Schema...).String(), "STRUCT<f0_ INT64, a INT64, a_1 INT64, f1_ STRUCT<_field_1 INT64>>"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestEval(t *testing.T) {
	s := session(t, open(t, orders...))
	run(t, s, "CREATE TEMP FUNCTION twice(x NUMERIC) AS (x * 2)", "CREATE TEMP FUNCTION fourfold(x NUMERIC) AS (twice(twice(x)))")
	list, _, err := s.Eval(t.Context(), "[STRUCT('a' AS k)]", nil, engine.Env{})
	check(t, err)
	env := engine.Env{
		Variables: map[string]bq.Value{"id": bq.NewString("variable"), "n": bq.NewInt64(2), "list": list},
		System:    map[string]bq.Value{"error.message": bq.NewString("oops")},
	}
	for _, c := range []struct{ expr, as, want string }{
		{"N + 1 -- comment", "NUMERIC", "NUMERIC 3"},
		{"NULL", "ARRAY<DATE>", "ARRAY<DATE> NULL"},
		{"[]", "ARRAY<STRING>", "ARRAY<STRING> []"},
		{"'2024-01-02'", "DATE", "DATE 2024-01-02"},
		{"id || @@error.message", "", "STRING variableoops"},
		{"(SELECT MAX(id) FROM d.orders)", "", "STRING c"},
		{"(SELECT k FROM UNNEST(list))", "", "STRING a"},
		{"(SELECT AS STRUCT COUNT(*), MIN(day) FROM d.orders)", "STRUCT<a NUMERIC, b DATE>", "STRUCT<a NUMERIC, b DATE> (3, 2024-01-07)"},
		{"fourfold(n)", "", "NUMERIC 8"},
		{"id", "INTEGER", "error: Cannot coerce expression of type STRING to type INT64 at [1:1]"},
		{"1 + nope", "INT64", "error: Unrecognized name: nope at [1:5]"},
	} {
		var as *bq.Type
		if c.as != "" {
			parsed, err := engine.ParseType(c.as)
			check(t, err)
			as = &parsed
		}
		v, _, err := s.Eval(t.Context(), c.expr, as, env)
		got := v.Type.String() + " " + v.String()
		if err != nil {
			got = show(nil, err)
		}
		if !matches(got, c.want) {
			t.Errorf("%s: got %s, want %s", c.expr, got, c.want)
		}
	}
}
