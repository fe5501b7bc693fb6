package sqlgen

import (
	"slices"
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
	// MaxDifferences is how many partitions of a table verify returns.
	MaxDifferences = 2000
	// All is the partition that stands for the whole table.
	All = "all"
)

// source is a compile.Source as the templates see it.
type source struct {
	compile.Source
	// IsStaged sends the rows to the tables' staging tables.
	IsStaged bool
	Staging  Staging
}

func sourceOf(s compile.Source) source { return source{Source: s} }

func (s source) render(name string) string { return renderFor(s.Detect, name, s) }

func (s source) FlatTables() []table {
	var tables []table
	for _, t := range s.Tables {
		tables = append(tables, table{Table: t, Source: s})
	}
	return tables
}

func (s source) State() schema.Ref   { return s.Tables[0].Ref.Sibling(manifest.StateTable) }
func (s source) LockRow() string     { return manifest.LockRow }
func (s source) MaxPartitions() int  { return MaxPartitions }
func (s source) Buckets() int        { return Buckets }
func (s source) MaxDifferences() int { return MaxDifferences }
func (s source) MaxListed() int      { return outcome.MaxListed }

func (s source) Owner() string         { return manifest.Owner(s.View) }
func (s source) StagingSuffix() string { return manifest.StagingSuffix }

// Guarded lists the tables that the guard protects.
func (s source) Guarded() []string {
	var names []string
	for _, t := range s.Tables {
		if !t.Unguarded {
			names = append(names, t.Ref.Name)
		}
	}
	return names
}

// Folds reports whether the partitions may be too many to have a digest each.
func (s source) Folds() bool  { return s.Partition.Type == schema.Int64 }
func (s source) ByDate() bool { return s.Partition.Type == schema.Date }

func (s source) HasChecks() bool {
	return slices.ContainsFunc(s.Tables, func(t compile.Table) bool { return len(t.Checks) > 0 })
}

// LookbackMinutes is 0 unless the look-back is a whole number of them.
func (s source) LookbackMinutes() int64 {
	if s.Lookback%time.Minute != 0 {
		return 0
	}
	return int64(s.Lookback / time.Minute)
}

func (s source) LookbackSeconds() int64 { return int64((s.Lookback + time.Second - 1) / time.Second) }

// Stamp is the column that says when a row was written.
func (s source) Stamp() schema.Field {
	if s.Detect.ReadsLog {
		return schema.Field{Name: ultracart.RecordTime, Type: s.StampType}
	}
	return s.Cursor
}

// Time is a DATETIME in UTC, by its SQL, for a template that also needs the source.
func (s source) Time(sql string) datetime { return datetime{Source: s, SQL: sql} }

type datetime struct {
	Source source
	SQL    string
}

// Row is a row of the view or the log, and FlatRow one of a flat table. Their columns need no alias.
func (s source) Row() row     { return row{Source: s} }
func (s source) FlatRow() row { return row{Source: s, IsFlat: true} }

// row is a source row or a flat row. Both have the key and the partition, though not always under the same names.
type row struct {
	Source source
	IsFlat bool
	Alias  string
	// Value is the SQL of a partition to compare with.
	Value string
}

// Column spells a field of the key, or the partition.
func (r row) Column(f schema.Field) string {
	path := r.Source.Path(f)
	if r.IsFlat {
		path = []string{f.Name}
	}
	if r.Alias != "" {
		path = append([]string{r.Alias}, path...)
	}
	return strings.Join(quoteAll(path), ".")
}

// Named is Column for a STRUCT, whose fields have the flat table's names in either row.
func (r row) Named(f schema.Field) string {
	path := r.Source.Path(f)
	if r.IsFlat || path[len(path)-1] == f.Name {
		return r.Column(f)
	}
	return r.Column(f) + " AS " + bqsql.Name(f.Name)
}

// Key spells the fields of the key.
func (r row) Key() (columns []string) {
	for _, f := range r.Source.Key {
		columns = append(columns, r.Column(f))
	}
	return columns
}

func (r row) Partition() string { return r.Column(r.Source.Partition) }
