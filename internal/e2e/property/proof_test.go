package property

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/e2e/rig"
)

// In these queries @ stands for a dataset with the tables a and b. Each gives the columns p and n.
var (
	// safeQueries keep the partitions of p apart.
	safeQueries = []string{
		"SELECT p, SUM(n) AS n FROM @a GROUP BY 1 HAVING n > 0",
		"WITH c AS (SELECT a.* FROM @a AS a) SELECT x.p, y.n FROM c AS x LEFT JOIN @b y USING (p, n)",
		"SELECT b.p, a.n FROM @a AS a JOIN (SELECT * FROM @b) AS b ON a.n = b.n AND b.p = a.p",
		"SELECT p, (SELECT SUM(x) FROM UNNEST([n, e]) x) AS n FROM @a, UNNEST([1, 2]) AS e",
		"SELECT p, n FROM @a WHERE TRUE QUALIFY RANK() OVER (PARTITION BY p ORDER BY n) = 1",
		"SELECT p, n FROM @a EXCEPT DISTINCT SELECT p, n FROM @b",
	}
	// mixingQueries give wrong rows if they are run for one partition at a time.
	mixingQueries = []string{
		"SELECT p, SUM(n) OVER () AS n FROM @a",
		"SELECT p, n FROM @a ORDER BY n, p LIMIT 2",
		"SELECT a.p, b.n FROM @a AS a JOIN @b AS b ON a.n = b.n",
		"SELECT a.p, b.n FROM @a AS a JOIN @b AS b ON a.p = b.p OR a.n = b.n",
		"SELECT b.p, a.n FROM @a AS a LEFT JOIN @b AS b ON a.p = b.p AND a.n = b.n",
		"SELECT p, n FROM @a WHERE n IN (SELECT n FROM @b)",
		"SELECT * REPLACE (DATE_ADD(p, INTERVAL 1 DAY) AS p) FROM @a",
		"SELECT MAX(p) AS p, n FROM @a GROUP BY n",
		"SELECT p, n FROM @a WHERE TRUE QUALIFY RANK() OVER (PARTITION BY n ORDER BY p) = 1",
	}
	partitionValues = []string{"DATE '2024-01-07'", "DATE '2024-01-14'", "CAST(NULL AS DATE)"}
)

// FuzzIncrementalProof runs each query that is accepted as incremental, whole and one partition at a time.
func FuzzIncrementalProof(f *testing.F) {
	r := partitioned(f)
	queries := slices.Concat(safeQueries, mixingQueries)
	var nested []string
	for _, outer := range queries {
		f.Add(outer)
		for _, inner := range queries {
			nested = append(nested, strings.Replace(outer, "@a", "("+inner+")", 1))
		}
	}
	for _, sql := range rig.Sample(nested, 20) {
		f.Add(sql)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		if !isAccepted(sql) {
			return
		}
		// A query that does not compile is refused later, by its dry run.
		if difference, err := byPartition(t, r, sql); err == nil && difference != "" {
			t.Errorf("%s\nis accepted as incremental, but %s", sql, difference)
		}
	})
}

func TestTheProofsCheckTellsSafeQueriesFromOthers(t *testing.T) {
	t.Parallel()
	r := partitioned(t)
	for _, sql := range slices.Concat(safeQueries, mixingQueries) {
		isSafe := slices.Contains(safeQueries, sql)
		difference, err := byPartition(t, r, sql)
		if err != nil || (difference == "") != isSafe || isAccepted(sql) != isSafe {
			t.Errorf("%s\naccepted: %t, error: %v, difference: %s", sql, isAccepted(sql), err, difference)
		}
	}
}

// partitioned has the dataset whole, and the datasets part0, part1 and part2 with one partition of it each.
func partitioned(t testing.TB) *rig.Rig {
	r := rig.New(t)
	script := "CREATE SCHEMA whole;"
	for table, numbers := range map[string][]string{"a": {"1, 2, 2", "2, 3", "1, 4"}, "b": {"2, 3", "1, 5", "2, 4"}} {
		var selects []string
		for i, value := range partitionValues {
			selects = append(selects, fmt.Sprintf("SELECT %s AS p, n FROM UNNEST([%s]) AS n", value, numbers[i]))
			script += fmt.Sprintf("CREATE SCHEMA IF NOT EXISTS part%d; CREATE TABLE part%[1]d.%s AS %s;", i, table, selects[i])
		}
		script += "CREATE TABLE whole." + table + " AS " + strings.Join(selects, " UNION ALL ") + ";"
	}
	r.SQL(script)
	return r
}

func isAccepted(sql string) bool {
	unset := func(string) string { return "" }
	indented := strings.NewReplacer("\n", "\n      ", "@", "{{dataset}}.").Replace("\n" + sql)
	c, mistakes := config.Parse("bqflat.yaml", "project: p\nmerchant: DEMO\n"+
		"tables: {a: {from: uc_orders}, b: {from: uc_orders}}\nmodels:\n  m:\n    incremental: p\n    sql: |"+indented,
		unset, unset)
	if mistakes != nil {
		return false
	}
	models, mistakes := compile.ResolveModels(c, c.Targets[0])
	return mistakes == nil && len(models) == 1 && models[0].Incremental != "" &&
		models[0].CheckIncremental(map[string]string{"a": "p", "b": "p"}) == nil
}

// byPartition says how the rows from each partition alone differ from those that the whole gives that partition.
func byPartition(t *testing.T, r *rig.Rig, sql string) (difference string, err error) {
	rows := func(label, dataset string) string {
		return fmt.Sprintf("SELECT TO_JSON_STRING(STRUCT(%s AS part, m)) FROM (\n%s\n) AS m",
			label, strings.ReplaceAll(sql, "@", dataset+"."))
	}
	var parts []string
	for i, value := range partitionValues {
		parts = append(parts, rows(value, fmt.Sprint("part", i)))
	}
	want, err := r.TrySQL(t.Context(), rows("m.p", "whole")+" ORDER BY 1")
	if err != nil {
		return "", err
	}
	got, err := r.TrySQL(t.Context(), strings.Join(parts, " UNION ALL ")+" ORDER BY 1")
	if err != nil || slices.Equal(got, want) {
		return "", err
	}
	return fmt.Sprintf("by partition it gives\n%v\nand whole\n%v", got, want), nil
}
