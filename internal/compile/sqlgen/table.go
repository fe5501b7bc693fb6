package sqlgen

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
)

// table is a compile.Table as the templates see it.
type table struct {
	compile.Table
	Source source
}

func tableOf(s compile.Source, t compile.Table) table { return table{Table: t, Source: sourceOf(s)} }

func (t table) render(name string) string { return renderFor(t.Source.Detect, name, t) }

func (t table) Staging() schema.Ref { return manifest.Staging(t.Ref) }
func (t table) Definition() string  { return Definition(t.Source.Source, t.Table) }
func (t table) State() schema.Ref   { return t.Ref.Sibling(manifest.StateTable) }

func (t table) FullDescription() string {
	return cmp.Or(t.Description, manifest.DefaultDescription(t.From))
}

// Into is the table that the rows are written to.
func (t table) Into() schema.Ref {
	if t.Source.IsStaged {
		return t.Staging()
	}
	return t.Ref
}

// HoldsKeys reports whether the table itself can be asked for its source's keys.
func (t table) HoldsKeys() bool {
	return !t.Source.IsStaged || slices.Contains(t.Source.Staging.Keyed, t.Ref.Name)
}

// PartitionColumn is the column that the flat table is partitioned by, if any.
func (t table) PartitionColumn() schema.Field {
	f, _ := t.Fields().Find(t.Partitioning.Column)
	return f
}

// selection is some of a table's rows. Its strings name templates.
type selection struct {
	Table   table
	Columns []compile.Column
	// Relation is what the rows are read from.
	Relation string
	// SourceFilter picks the rows there, and FlatFilter the same rows in the flat
	// table. Each is "" for all. The table's own `where` filters only what is
	// read, so a row that stops passing it is deleted.
	SourceFilter, FlatFilter string
	// Value is SQL that a filter may compare with.
	Value string
	// CountsOnly leaves the values out of a comparison.
	CountsOnly bool
}

func (t table) All() selection {
	return selection{Table: t, Columns: t.Columns, Relation: "source rows"}
}

func (t table) Matching(filter string) selection { return t.All().Matching(filter) }

func (s selection) Matching(filter string) selection {
	s.SourceFilter = filter
	s.FlatFilter = filter
	return s
}

func (s selection) Replacing(filter string) selection {
	s.FlatFilter = filter
	return s
}

func (s selection) From(relation string) selection {
	s.Relation = relation
	return s
}

// IsWholePartitions reports whether the rows are exactly some partitions of the flat table.
func (s selection) IsWholePartitions() bool {
	return s.FlatFilter == "changed partition" && s.Table.Source.HasPartitionsOf(s.Table.Table)
}

// Counted keeps only the one column that counting rows by partition needs.
func (s selection) Counted() selection {
	isPartition := func(c compile.Column) bool { return c.Name == s.Table.Source.Partition.Name }
	i := max(slices.IndexFunc(s.Columns, isPartition), 0)
	s.Columns = s.Columns[i : i+1]
	s.CountsOnly = true
	return s
}

func (s selection) SourceRow() row {
	return row{Source: s.Table.Source, Alias: s.Table.Source.Name, Value: s.Value}
}

func (s selection) FlatRow() row { return row{Source: s.Table.Source, IsFlat: true, Value: s.Value} }

// Floats lists the columns that can hold -0, which a table stores as 0.
func (s selection) Floats() []string {
	var names []string
	for _, c := range s.Columns {
		if c.Type == schema.Float64 {
			names = append(names, c.Name)
		}
	}
	return names
}

func (s selection) ColumnNames() []string {
	return compile.Table{Columns: s.Columns}.Fields().Names()
}

// task is a template to be rendered for each way in which a table's rows can be replaced.
type task struct {
	Template string
	Rows     selection
}

func (t table) Task(template string) task { return task{Template: template, Rows: t.All()} }

// Definition identifies what a table holds and how its changes are found. When
// it changes, the table's state row stops counting and a full load is owed.
// It is stored in load_state, so what goes into it may not change lightly.
func Definition(s compile.Source, t compile.Table) string {
	if t.KeepsCluster {
		return DefinitionClusteredBy(s, t, t.KeyCluster)
	}
	return DefinitionClusteredBy(s, t, t.Cluster)
}

// DefinitionClusteredBy is what Definition would be under another `cluster_by`.
func DefinitionClusteredBy(s compile.Source, t compile.Table, cluster []string) string {
	parts := []string{
		s.View.String(), s.Log.String(), s.Detect.Name, strings.Join(s.Key.Names(), ","), s.Partition.Name,
		s.Cursor.Name,
		t.From, t.Where, t.Partitioning.Column, t.Partitioning.Unit, strings.Join(cluster, ","),
	}
	if s.KeepsDeleted {
		parts = append(parts, "keeps deleted")
	}
	var columns []string
	for _, c := range t.Columns {
		columns = append(columns, strings.ToLower(c.Name)+" "+string(c.Type)+" "+c.SQL)
	}
	slices.Sort(columns)
	return config.Hash(append(parts, columns...)...)
}

// Select reads all of a table's rows from its source. A dry run of it gives the
// types of computed columns, and what a full load reads.
func Select(s compile.Source, t compile.Table) string { return tableOf(s, t).render("all rows") }
