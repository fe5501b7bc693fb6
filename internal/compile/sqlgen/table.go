package sqlgen

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql"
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

func (t table) Staging() schema.Ref { return manifest.Staging(t.Ref) }
func (t table) State() schema.Ref   { return t.Ref.Sibling(manifest.StateTable) }
func (t table) Definition() string  { return Definition(t.Source.Source, t.Table) }

func (t table) FullDescription() string {
	return cmp.Or(t.Description, manifest.DefaultDescription(cmp.Or(t.Holds, "One row for each of "+t.From)))
}

// PartitionColumn is the column that the flat table is partitioned by, if any.
func (t table) PartitionColumn() schema.Field {
	f, _ := t.Fields().Find(t.Partitioning.Column)
	return f
}

// Into is the table that the rows are written to.
func (t table) Into() schema.Ref {
	if t.Source.IsStaged {
		return t.Staging()
	}
	return t.Ref
}

// IsCompared reports whether the row guard may ask the table itself for its source's keys.
func (t table) IsCompared() bool {
	return !t.Unguarded && (!t.Source.IsStaged || slices.Contains(t.Source.Staging.Keyed, t.Ref.Name))
}

func (t table) selectFrom(relation string) string {
	return render("table_rows", struct {
		table
		From string
	}{t, relation})
}

// function returns the table's rows. A cursor source has none, because it is loaded from a temporary table.
func (t table) function() schema.Object {
	return function(t.Ref.Sibling(manifest.RowsPrefix+t.Ref.Name), nil, t.selectFrom(t.Source.NewestRows()))
}

// Rows is all of the table's rows as the source has them, for a FROM clause.
func (t table) Rows(indentBy int) string {
	switch s := t.Source; {
	case s.Detect.ReadsLog:
		return s.read(t.function(), "", indentBy)
	case s.IsView:
		return t.RowsFrom("bqflat_copy", indentBy)
	default:
		return t.RowsFrom(s.NewestRows(), indentBy)
	}
}

// RowsFrom is the rows that some source rows give the table, for a FROM clause. KeysFrom has only their source's key.
func (t table) RowsFrom(relation string, indentBy int) string {
	return subquery(t.selectFrom(relation), indentBy)
}

func (t table) KeysFrom(relation string, indentBy int) string {
	t.Columns = t.Columns[:len(t.Source.Identity())]
	return t.RowsFrom(relation, indentBy)
}

// Positions names the columns that say where in its arrays a row is.
func (t table) Positions() (names []string) {
	for _, u := range t.Unnests {
		names = append(names, u.Alias+compile.PositionSuffix)
	}
	return names
}

// IsCounted reports whether the row guard has to count the table's rows, since its source's keys do not give their number.
func (t table) IsCounted() bool {
	return !t.Unguarded && !t.Source.IsStaged && (t.Unnests != nil || t.Where != "")
}

// Set assigns to a field of the table's element in the variable `tables`.
func (t table) Set(field, value string) string {
	return fmt.Sprintf("SET tables = ARRAY(SELECT AS STRUCT * REPLACE (IF(table_name = %s, %s, %[3]s) AS %[3]s) "+
		"FROM UNNEST(tables));", bqsql.Value(t.Ref.Name), value, field)
}

// Insert adds the rows of a log source's changed partitions, or those of a cursor source's batch.
func (t table) Insert(indentBy int) string {
	rows := t.selectFrom("bqflat_batch")
	if t.Source.Detect.ReadsLog {
		rows = render("written_rows", t)
	}
	return indent(render("insert_rows", struct {
		table
		SQL string
	}{t, t.CheckPlan().Checked(rows)}), indentBy)
}

// CheckPlan says when each of the table's checks runs.
func (t table) CheckPlan() checkPlan {
	var replacedBy []string
	switch s := t.Source; {
	case !s.Detect.ReadsLog:
		replacedBy = s.Key.Names()
	case s.Partition.Name != "":
		replacedBy = []string{s.Partition.Name}
	}
	var siblings []schema.Ref
	for _, sibling := range t.Source.Tables {
		siblings = append(siblings, sibling.Ref)
	}
	return planChecks(t.Table, replacedBy, siblings)
}

// RowsFilter picks the rows of the source that verify compares, and FlatFilter those of the table.
func (t table) RowsFilter() string {
	switch s := t.Source; {
	case !s.Detect.ReadsLog:
		return "NOT " + s.InBatch()
	case s.ByDate():
		return "bqflat_from IS NULL OR " + bqsql.Name(s.Partition.Name) + " >= bqflat_from"
	}
	return ""
}

func (t table) FlatFilter() string {
	if s := t.Source; s.KeepsDeleted {
		return s.InSource() + " AND " + t.RowsFilter()
	}
	return t.RowsFilter()
}

// AsStored is a REPLACE that spells each float as a table stores it, which is 0 for -0. A computed float may be a sum.
func (t table) AsStored() string {
	var floats []string
	for _, c := range t.Columns {
		switch name, isFloat := bqsql.Name(c.Name), c.Type == schema.Float64 && !c.Repeated; {
		case isFloat && c.Computed:
			floats = append(floats, roundedFloat(name)+" AS "+name)
		case isFloat:
			floats = append(floats, fmt.Sprintf("IF(%s = 0, 0, %[1]s) AS %[1]s", name))
		}
	}
	if floats == nil {
		return ""
	}
	return " REPLACE (" + strings.Join(floats, ", ") + ")"
}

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
func Select(s compile.Source, t compile.Table) string {
	return tableOf(s, t).selectFrom(sourceOf(s).NewestRows())
}
