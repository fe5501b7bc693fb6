package sqlgen

import (
	"fmt"
	"strings"
	"time"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/config/ultracart"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/outcome"
)

const (
	// MaxPartitions is how many values of an integer partition column get a
	// digest each. Past it they share Buckets digests.
	MaxPartitions = 5000
	// Buckets is stored in load_state through the digests: it may never change.
	Buckets = 1024
	// All is the partition that stands for the whole table.
	All = "all"
)

// source is a compile.Source as the templates see it.
type source struct {
	compile.Source
	dataset
	// IsStaged sends the rows to the tables' staging tables. The source's functions are not installed by then.
	IsStaged bool
	Staging  Staging
}

func sourceOf(s compile.Source) source {
	view := source{Source: s}
	if len(s.Tables) > 0 {
		view.dataset = datasetOf(s.Tables[0].Ref)
	}
	return view
}

func (s source) MaxPartitions() int    { return MaxPartitions }
func (s source) Buckets() int          { return Buckets }
func (s source) MaxListed() int        { return outcome.MaxListed }
func (s source) StagingSuffix() string { return manifest.StagingSuffix }
func (s source) Owner() string         { return manifest.Owner(s.View) }
func (s source) Load() schema.Ref      { return s.State.Sibling(manifest.LoadPrefix + s.Name) }

// MaxDifferences is how many partitions of a table verify returns.
func (s source) MaxDifferences() int { return 2000 }

// Few is the least number of keys or rows that the row guard refuses to lose, unless they are most of them.
func (s source) Few() int { return 10 }

// MaxLostKeys is how many of the keys that a filtering view has lost load_state can remember.
func (s source) MaxLostKeys() int { return 1000 }

// MaxNewKeys is how many new keys a load tells from the old ones. A variable holds 1 MB.
func (s source) MaxNewKeys() int { return 20_000 }

// TooMany is the row guard's test of a count of keys, out of a total.
func (s source) TooMany(count, total string) string {
	return fmt.Sprintf("(%[1]s >= GREATEST(%[3]d, %[2]s / 100) OR %[1]s * 2 > %[2]s)", count, total, s.Few())
}

// Folds reports whether the partitions may be too many to have a digest each.
func (s source) Folds() bool  { return s.Partition.Type == schema.Int64 }
func (s source) ByDate() bool { return s.Partition.Type == schema.Date }

// Bucket names the bucket of partition_id.
func (s source) Bucket() string {
	return fmt.Sprintf("FORMAT('bucket %%d', MOD(SAFE_CAST(partition_id AS INT64), %d))", Buckets)
}

// IsIn tests whether a list names partition_id, or its bucket.
func (s source) IsIn(list string) string {
	if s.Folds() {
		return "(partition_id IN " + list + " OR IFNULL(" + s.Bucket() + ", '') IN " + list + ")"
	}
	return "partition_id IN " + list
}

func (s source) FlatTables() []table { return s.tablesWhere(func(table) bool { return true }) }
func (s source) Compared() []table   { return s.tablesWhere(table.IsCompared) }

// Unfiltered names the tables without a `where` that the row guard protects.
func (s source) Unfiltered() []string {
	return namesOf(s.tablesWhere(func(t table) bool { return !t.Unguarded && t.Where == "" }))
}

func (s source) tablesWhere(keep func(table) bool) (tables []table) {
	for _, t := range s.Tables {
		if view := (table{Table: t, Source: s}); keep(view) {
			tables = append(tables, view)
		}
	}
	return tables
}

func namesOf(tables []table) (names []string) {
	for _, t := range tables {
		names = append(names, t.Ref.Name)
	}
	return names
}

// CountBefore stores each table's number of rows in the variable `tables`, and CountDeleted how many have gone since.
func (s source) CountBefore(indentBy int) string { return s.count("rows_before", "", indentBy) }
func (s source) CountDeleted(indentBy int) string {
	return s.count("rows_deleted", "rows_before - ", indentBy)
}

func (s source) count(field, less string, indentBy int) string {
	return indent(render("count_rows", struct {
		Tables      []table
		Field, Less string
	}{s.FlatTables(), field, less}), indentBy)
}

// Stamp is when a row was written, as a DATETIME in UTC.
func (s source) Stamp() string {
	if s.Detect.ReadsLog {
		return inUTC(schema.Field{Name: ultracart.RecordTime, Type: s.StampType})
	}
	return inUTC(s.Cursor)
}

// inUTC is a column of times as a DATETIME in UTC. Only a DATE is cast, since a cast would use the project's zone.
func inUTC(f schema.Field) string {
	switch f.Type {
	case schema.Timestamp:
		return "DATETIME(" + bqsql.Name(f.Name) + ", 'UTC')"
	case schema.Date:
		return "CAST(" + bqsql.Name(f.Name) + " AS DATETIME)"
	}
	return bqsql.Name(f.Name)
}

// AsCursor gives a DATETIME in UTC the cursor's type, so that BigQuery can prune by it.
func (s source) AsCursor(datetime string) string {
	switch s.Cursor.Type {
	case schema.Timestamp:
		return "TIMESTAMP(" + datetime + ", 'UTC')"
	case schema.Date:
		return "DATE(" + datetime + ")"
	}
	return datetime
}

// LookBack is a DATETIME less the look-back. There is no room for that in the year 1, which some use for "never".
func (s source) LookBack(datetime string) string {
	interval := fmt.Sprintf("INTERVAL %d MINUTE", s.Lookback/time.Minute)
	if s.Lookback%time.Minute != 0 {
		interval = fmt.Sprintf("INTERVAL %d SECOND", (s.Lookback+time.Second-1)/time.Second)
	}
	return fmt.Sprintf("DATETIME_SUB(GREATEST(%s, DATETIME_ADD(DATETIME '0001-01-01', %[2]s)), %[2]s)", datetime, interval)
}

// IsNewest picks a key's row by the cursor. Ties are ordered by content, so that every reading picks the same row.
func (s source) IsNewest() string {
	return fmt.Sprintf("ROW_NUMBER() OVER (PARTITION BY %s ORDER BY %s DESC, TO_JSON_STRING(STRUCT(%s))) = 1",
		strings.Join(s.Row().Key(), ", "), bqsql.Name(s.Cursor.Name), joinNames(s.Reads))
}

// NewestRows is the source with one row for each key, for a FROM clause.
func (s source) NewestRows() string {
	if s.Detect.ReadsLog {
		return quoteRef(s.View)
	}
	return "(\n  SELECT " + joinNames(s.Reads) + "\n  FROM " + quoteRef(s.View) + " AS bqflat_view\n" +
		"  WHERE TRUE\n  QUALIFY " + s.IsNewest() + "\n)"
}

// RankedRows is a cursor source without its keys' older rows, for a FROM clause. Unlike NewestRows, it keeps ties.
func (s source) RankedRows(indentBy int) string { return subquery(render("ranked_rows", s), indentBy) }

// AnyCursor is true of every row, and satisfies a table that requires a filter on its cursor.
func (s source) AnyCursor() string {
	return fmt.Sprintf("(%s >= %s OR %[1]s IS NULL)", bqsql.Name(s.Cursor.Name), s.AsCursor("DATETIME '0001-01-01'"))
}

// Settled is the part of some source rows that is older than bqflat_since.
func (s source) Settled(relation string) string {
	return fmt.Sprintf("(SELECT * FROM %s WHERE %s < bqflat_since)", relation, s.Stamp())
}

// InBatch is true of a flat row whose key is in a cursor source's batch, and InSource of one whose key the source has.
func (s source) InBatch() string { return s.hasKeyIn("bqflat_batch") }
func (s source) InSource() string {
	return s.hasKeyIn(quoteRef(s.View) + " AS bqflat_view WHERE " + s.AnyCursor())
}

func (s source) hasKeyIn(relation string) string {
	return s.FlatRow().KeyText() + " IN (SELECT " + s.Row().KeyText() + " FROM " + relation + ")"
}

// Row is a row of the view or the log, and FlatRow one of a flat table.
func (s source) Row() row     { return row{source: s.Source} }
func (s source) FlatRow() row { return row{source: s.Source, isFlat: true} }

// row is a source row or a flat row. Both have the key and the partition, though not always under the same names.
type row struct {
	source compile.Source
	isFlat bool
}

func (r row) column(f schema.Field) string {
	if r.isFlat {
		return bqsql.Name(f.Name)
	}
	return strings.Join(quoteAll(r.source.Path(f)), ".")
}

// Key spells the fields of the key.
func (r row) Key() (columns []string) {
	for _, f := range r.source.Key {
		columns = append(columns, r.column(f))
	}
	return columns
}

// KeyText is the key as text, which makes NULLs equal. Its fields have the flat table's names in either row.
func (r row) KeyText() string {
	columns := r.Key()
	for i, f := range r.source.Key {
		if path := r.source.Path(f); !r.isFlat && path[len(path)-1] != f.Name {
			columns[i] += " AS " + bqsql.Name(f.Name)
		}
	}
	return "TO_JSON_STRING(STRUCT(" + strings.Join(columns, ", ") + "))"
}

// PartitionID is the partition as text.
func (r row) PartitionID() string {
	if r.source.Partition.Name == "" {
		return bqsql.Value(All)
	}
	return "IFNULL(CAST(" + r.column(r.source.Partition) + " AS STRING), 'NULL')"
}

// IsWritten is true of a row that a load writes, whichever part of the table it replaces. It is "" for every row.
func (r row) IsWritten() string {
	switch s := sourceOf(r.source); {
	case !s.Detect.ReadsLog:
		return "bqflat_reload OR " + s.InBatch()
	case s.Folds():
		return fmt.Sprintf("bqflat_reload OR (NOT bqflat_by_bucket AND %s) OR (bqflat_by_bucket AND %s)",
			r.InChangedPartition(), r.InChangedBucket())
	case s.ByDate():
		return "bqflat_reload OR " + r.InChangedPartition()
	}
	return ""
}

// InChangedPartition is true of a row that an ordinary load rewrites, and InChangedBucket of one when it goes by buckets.
// BigQuery prunes by the first, since it compares the partition column with variables.
func (r row) InChangedPartition() string { return r.isChanged(r.column(r.source.Partition)) }
func (r row) InChangedBucket() string {
	return r.isChanged(fmt.Sprintf("MOD(%s, %d)", r.column(r.source.Partition), Buckets))
}

func (r row) isChanged(value string) string {
	return fmt.Sprintf("(%s IN UNNEST(bqflat_changed) OR (bqflat_null_changed AND %s IS NULL))",
		value, r.column(r.source.Partition))
}

// Identity lists the columns that every table of the source has.
func (r row) Identity() string { return joinNames(r.source.Identity().Names()) }
