package execute

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/outcome"
)

// verify runs a procedure that compares tables with their definitions, and
// returns for each the partitions that would have to be rewritten.
func (e Executor) verify(
	ctx context.Context, call sqlgen.Call, tables []outcome.Table, nodes manifest.Nodes,
) (redo [][]string) {
	redo = make([][]string, len(tables))
	result, err := e.call(ctx, tables, call, mayRetry)
	rows, err := summary[sqlgen.VerifyRow](ctx, result, err)
	if err != nil {
		e.fail(tables, err, generatedSQL)
		for i := range tables {
			tables[i].Comparison = &outcome.Comparison{} // it is verifying that failed, not refreshing
		}
		return redo
	}
	for i := range tables {
		t := &tables[i]
		at := slices.IndexFunc(rows, func(row sqlgen.VerifyRow) bool { return row.Table == t.Table })
		switch {
		case at < 0:
			e.fail(tables[i:i+1], notApplied(t.Table), generatedSQL)
			continue
		case rows[at].Unverifiable != "":
			if !e.traits().Refreshes {
				skip(t, "it is rewritten on every run, because "+rows[at].Unverifiable)
			}
			continue
		case !rows[at].Loaded:
			e.fail(tables[i:i+1], &outcome.Problem{
				Kind:    outcome.NeverLoaded,
				Message: "It is owed a full load, so it cannot be shown to be right.",
				Fix:     "Run `bqflat run " + t.Table + " --downstream`, and verify again.",
			}, generatedSQL)
			continue
		}
		warnIfAhead(t, nodes[i], rows[at].Config)
		t.Comparison, redo[i] = comparison(rows[at])
		if !e.traits().Repairs {
			judge(t)
		}
	}
	return redo
}

// judge gives a table the status that its comparison calls for.
func judge(t *outcome.Table) {
	if c := t.Comparison; c.Differing == 0 {
		t.Status = outcome.Matches
		// A cursor source has one partition, which is compared apart from its pending keys.
		if c.Pending > 0 && c.Pending >= c.Partitions && !slices.Contains(c.PendingPartitions, "recent") {
			t.Status = outcome.Pending
		}
		return
	}
	t.Status = outcome.Differs
	t.Error = &outcome.Problem{
		Kind:    outcome.Mismatch,
		Message: "It differs from its source in " + describe(t.Comparison) + ".",
		Fix: "Press Repair on the table's page, or run `bqflat run " + t.Table + " --mode repair --downstream`. " +
			"A repair rewrites only those partitions. " +
			"If it happens again, look for something else that writes to the table.",
	}
}

func comparison(row sqlgen.VerifyRow) (c *outcome.Comparison, redo []string) {
	c = &outcome.Comparison{
		Partitions:        row.Partitions,
		Differing:         row.Differing,
		Pending:           row.Pending,
		PendingPartitions: row.PendingPartitions,
	}
	for _, d := range row.Differences {
		redo = append(redo, d.Partition)
		c.Differences = append(c.Differences, outcome.Difference(d))
	}
	slices.SortStableFunc(c.PendingPartitions, highestFirst)
	slices.SortStableFunc(c.Differences, func(a, b outcome.Difference) int {
		return highestFirst(a.Partition, b.Partition)
	})
	c.Differences = c.Differences[:min(len(c.Differences), outcome.MaxListed)]
	if row.Differing > int64(len(redo)) {
		redo = []string{sqlgen.All}
	}
	return c, redo
}

// highestFirst orders integer partitions, which SQL sorted as text. The rest keep their order, in front.
func highestFirst(a, b string) int {
	number := func(partition string) int64 {
		n, err := strconv.ParseInt(strings.TrimPrefix(partition, "bucket "), 10, 64)
		if err != nil {
			return math.MaxInt64
		}
		return n
	}
	return cmp.Compare(number(b), number(a))
}

func describe(c *outcome.Comparison) string {
	const named = 5
	var partitions []string
	for _, d := range c.Differences[:min(len(c.Differences), named)] {
		partitions = append(partitions, d.Partition)
	}
	if c.Differing > named {
		partitions = append(partitions, "…")
	}
	return fmt.Sprintf("%d of %d partitions (%s)", c.Differing, c.Partitions, strings.Join(partitions, ", "))
}

func repaired(c *outcome.Comparison) outcome.Problem {
	return outcome.Problem{
		Kind:    outcome.Repaired,
		Message: "It differed from its source in " + describe(c) + ", which were rewritten.",
		Fix: "Reports run before now may have been wrong for those partitions. " +
			"If it happens again, look for something else that writes to the table.",
	}
}
