package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/civil"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/config/ultracart"
	"github.com/bqflat/bqflat/internal/migrate/plan"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse/price"
)

const (
	// manyRows is the size from which rewriting most of a table at each change matters.
	manyRows = 10_000
	// fewPartitions is how many a young source may have with one still holding most rows.
	fewPartitions = 8
	// jobPartitions is how many partitions BigQuery lets one statement write.
	jobPartitions = 4000
)

// data checks a source's rows with one query, and its pruning with dry runs.
func (e *exam) data(ctx context.Context, target config.Target, declared config.Source, s compile.Source) {
	var profile sqlgen.ProfileRow
	if !hasKey(declared, s) {
		e.note("The key of %s was not checked, because the view lacks a column of it.", s.View)
	} else if rows, ok := query[sqlgen.ProfileRow](ctx, e, s.Name, sqlgen.Profile(s)); ok && len(rows) == 1 {
		profile = rows[0]
		e.emptiness(ctx, target, declared, s, profile)
		e.key(s, profile)
		e.spread(s, profile)
		e.days(ctx, s, profile)
	}
	e.pruning(ctx, s, profile)
}

func hasKey(declared config.Source, s compile.Source) bool {
	key := config.Values(declared.Key)
	if known, _ := ultracart.Lookup(s.Name); len(key) == 0 {
		key = known.Key
	}
	lacks := func(name string) bool {
		return !slices.ContainsFunc(s.Key, func(f schema.Field) bool {
			return strings.EqualFold(strings.Join(s.Path(f), "."), strings.ReplaceAll(name, "`", ""))
		})
	}
	return len(key) > 0 && !slices.ContainsFunc(key, lacks) && (s.Detect.ReadsLog || s.Cursor.Type.IsTime())
}

func (e *exam) emptiness(
	ctx context.Context, target config.Target, declared config.Source, s compile.Source, profile sqlgen.ProfileRow,
) {
	if profile.Rows > 0 {
		return
	}
	fix := "Nothing, if it is new. Otherwise check that this is the right source."
	if linked := s.View; declared.Table.Value == "" && !ultracart.IsLinked(target.Warehouse) {
		linked.Dataset = ultracart.Linked(target.Warehouse)
		change := fmt.Sprintf("set `warehouse: %s` and run `bqflat apply`, "+
			"or name that dataset in a hand-written procedure.", linked.Dataset)
		fix = "Nothing, if it is new. A parent account's data is in the linked dataset: if this is one, " +
			"ask for access to that, then " + change
		if _, err := e.bq.Table(ctx, linked); err == nil {
			fix = fmt.Sprintf("This is a parent account, whose data is in %s: %s", linked, change)
		}
	}
	e.find(outcome.EmptySource, fix, "%s has no rows.", s.View)
}

func (e *exam) key(s compile.Source, profile sqlgen.ProfileRow) {
	if profile.Repeated == 0 {
		return
	}
	effect := "Changes to them can be missed, and reports may count them twice."
	if !s.Detect.ReadsLog {
		effect = "Only one row of each is copied."
	}
	e.find(outcome.DuplicateKey, fmt.Sprintf("Set `key` under sources.%s to the columns that tell its rows apart. "+
		"If the key is right, the source repeats rows: tell its owner.", s.Name),
		"In %s, %d of %d rows share their (%s) with another. %s", s.View, profile.Repeated, profile.Rows,
		strings.Join(sqlgen.Unique(s), ", "), effect)
}

// spread looks for partitions that defeat their purpose. A cursor source needs none.
func (e *exam) spread(s compile.Source, profile sqlgen.ProfileRow) {
	if !s.Detect.ReadsLog || len(profile.Largest) == 0 {
		return
	}
	fix := fmt.Sprintf("Set `partition` under sources.%s to a DATE or INT64 column that spreads the rows, "+
		"or use `cursor`, or run it less often.", s.Name)
	largest := profile.Largest[0]
	byDay := func(t compile.Table) bool {
		return t.Partitioning == schema.Partitioning{Column: s.Partition.Name, Unit: "DAY"}
	}
	switch {
	case profile.Partitions > jobPartitions && slices.ContainsFunc(s.Tables, byDay):
		e.find(UnevenPartitions,
			fmt.Sprintf("Give its tables `partition_by: DATE_TRUNC(%s, MONTH)`.", s.Partition.Name),
			"%s has %d values of %s, and a full load can write only %d partitions.", s.View, profile.Partitions,
			s.Partition.Name, jobPartitions)
	case profile.Rows < manyRows:
	case s.Partition.Name == "":
		e.find(UnevenPartitions, fix, "%s has no partition column, so any change rewrites all its %d rows.", s.View,
			profile.Rows)
	case largest.Rows*2 > profile.Rows &&
		(largest.Partition == "NULL" || profile.Partitions >= fewPartitions || s.Partition.Type == schema.Int64):
		e.find(UnevenPartitions, fix, "In %s, %d of %d rows have the %s %s, and a change to one rewrites them all.",
			s.View, largest.Rows, profile.Rows, s.Partition.Name, largest.Partition)
	}
}

// days counts the partitions of the tables that have a partition for each day of some other column.
func (e *exam) days(ctx context.Context, s compile.Source, profile sqlgen.ProfileRow) {
	for _, t := range s.Tables {
		if t.Partitioning.Unit == "DAY" && t.Partitioning.Column != s.Partition.Name && profile.Rows > 0 {
			e.countDays(ctx, t, sqlgen.Select(s, t))
		}
	}
}

// modelDays counts the partitions of the models that have one for each day.
func (e *exam) modelDays(ctx context.Context, models []compile.Model, changes []plan.Change) {
	for _, m := range models {
		altersInput := func(c plan.Change) bool { return c.Action != plan.Load && slices.Contains(m.Upstream, c.Name) }
		switch {
		case m.Table.Partitioning.Unit != "DAY":
		case slices.ContainsFunc(changes, altersInput):
			e.note("The partitions of %s were not counted, because apply has yet to change what it reads.",
				m.Table.Ref.Name)
		default:
			e.countDays(ctx, m.Table, m.Query.Text)
		}
	}
}

func (e *exam) countDays(ctx context.Context, t compile.Table, sql string) {
	column := t.Partitioning.Column
	rows, _ := query[sqlgen.ProfileRow](ctx, e, t.Ref.Name, sqlgen.CountDays(t, sql))
	if len(rows) == 1 && rows[0].Partitions > jobPartitions {
		e.find(UnevenPartitions, fmt.Sprintf("Give it `partition_by: DATE_TRUNC(%s, MONTH)`.", column),
			"%s would have %d days of %s, and a full load can write only %d partitions.",
			t.Ref.Name, rows[0].Partitions, column, jobPartitions)
	}
}

func sizes(partition string, flat, source int64) string {
	return fmt.Sprintf("%s (%d rows for the source's %d)", partition, flat, source)
}

// probe picks a partition that should cost next to nothing to read. An integer
// must be one in use, because all that are out of a table's range share a partition.
func probe(s compile.Source, profile sqlgen.ProfileRow) (value string, ok bool) {
	if s.Partition.Type == schema.Date {
		return bqsql.Value(civil.Date{Year: 1970, Month: time.January, Day: 4}), true
	}
	if s.Partition.Type != schema.Int64 || len(profile.Smallest) == 0 || profile.Smallest[0].Rows*4 > profile.Rows {
		return "", false
	}
	number, ok := bqsql.ParseNumber(profile.Smallest[0].Partition)
	return bqsql.Value(number), ok
}

// pruning compares the dry runs of each table's SELECT, whole and for one partition.
func (e *exam) pruning(ctx context.Context, s compile.Source, profile sqlgen.ProfileRow) {
	value, ok := probe(s, profile)
	if !ok {
		if s.Partition.Name != "" && profile.Rows > 0 {
			e.note("The pruning of %s was not checked: it has too few partitions to compare.", s.View)
		}
		return
	}
	tables, amount := s.Tables, "Each run that finds a change reads"
	if len(tables) == 0 { // what a hand-written procedure reads is not known
		tables = []compile.Table{{Columns: []compile.Column{{Field: s.Partition, SQL: bqsql.Name(s.Partition.Name)}}}}
		amount = "From the partition column alone, each run that finds a change reads"
	}
	var whole, filtered, billed int64
	for _, t := range tables {
		all, err := e.bq.DryRun(ctx, sqlgen.Select(s, t))
		if err != nil {
			e.note("The pruning of %s was not checked for %s, whose SELECT fails.", s.View, t.Ref.Name)
			continue
		}
		one, err := e.bq.DryRun(ctx, sqlgen.SelectPartition(s, t, value))
		if e.failed(err) {
			return
		}
		whole, filtered, billed = whole+all.Bytes, filtered+one.Bytes, billed+max(one.Bytes, price.Minimum)
	}
	// An integer may be clustered by, which saves bytes that a dry run cannot see.
	// That doubt is not worth a finding while the minimum is all that is billed.
	if whole == 0 || filtered*10 < whole*9 || (s.Partition.Type == schema.Int64 && filtered <= price.Minimum) {
		return
	}
	fix := "Partition the table beneath it by that column, and include the column in any window of the view. " +
		"Or list fewer columns, or run less often."
	switch {
	case ultracart.IsLinked(s.View.Dataset):
		fix = "UltraCart's linked views do not prune. List the child accounts under `merchants`, " +
			"so that each reads its own warehouse; or list fewer columns, or run less often."
	case strings.HasPrefix(s.View.Project, ultracart.Project("")):
		fix = "List fewer columns, or run less often. Only UltraCart can change the view."
	}
	month := price.Monthly(billed, e.Interval)
	e.find(NoPruning, fix, "A filter on %s does not prune %s. %s %s and is billed %s for it. "+
		"With such a run every %s, that is %s a month: %s at $%.2f per TiB.",
		s.Partition.Name, s.View, amount, outcome.FormatBytes(filtered), outcome.FormatBytes(billed),
		outcome.FormatDuration(e.Interval), outcome.FormatBytes(month), price.Format(month), price.PerTiB)
}
