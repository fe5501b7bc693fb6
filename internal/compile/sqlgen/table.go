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
		return subquery(t.selectFrom("bqflat_copy"), indentBy)
	default:
		return subquery(t.selectFrom(s.NewestRows()), indentBy)
	}
}

// SettledRows is the table's rows from the part of a cursor source's batch that is older than bqflat_since.
func (t table) SettledRows(indentBy int) string {
	settled := fmt.Sprintf("(SELECT * FROM bqflat_batch WHERE %s < bqflat_since)", t.Source.Stamp())
	return subquery(t.selectFrom(settled), indentBy)
}

// Set assigns to a field of the table's element in the variable `tables`.
func (t table) Set(field, value string) string {
	return fmt.Sprintf("SET tables = ARRAY(SELECT AS STRUCT * REPLACE (IF(table_name = %s, %s, %[3]s) AS %[3]s) "+
		"FROM UNNEST(tables));", bqsql.Value(t.Ref.Name), value, field)
}

// Insert adds the rows that pass a filter, or all for "". A cursor source's rows are those of its batch.
func (t table) Insert(filter string, indentBy int) string {
	rows := t.selectFrom("bqflat_batch")
	if t.Source.Detect.ReadsLog {
		rows = "SELECT * FROM " + t.Rows(0) + " AS bqflat_row"
	}
	if filter != "" {
		rows += "\nWHERE " + filter
	}
	return indent(render("insert_rows", struct {
		table
		SQL string
	}{t, t.CheckPlan().Checked(rows)}), indentBy)
}

// DeleteListed is a DELETE that lacks only its list of partitions. bqsql.Paths knows this
// form, so that a restore can move it to another dataset.
func (t table) DeleteListed() string {
	return "DELETE FROM " + quoteRef(t.Into()) + " AS bqflat_flat WHERE " + bqsql.Name(t.Source.Partition.Name) + " IN "
}

// scope is a part of a table that a load replaces. Each has statements of its own,
// because BigQuery is documented to prune only by a plain filter on the partition column.
type scope struct {
	// Branch opens its branch of an IF statement, and Filter picks its rows, or is "" for all.
	Branch, Filter    string
	IsWholePartitions bool
}

// Scopes lists the parts of the table that a load may replace, from the whole table down.
func (t table) Scopes() []scope {
	s := t.Source
	isIn := func(list string) string { return bqsql.Value(t.Ref.Name) + " IN UNNEST(" + list + ")" }
	partition := bqsql.Name(s.Partition.Name)
	changed := func(value string) string {
		return "(" + value + " IN UNNEST(bqflat_changed) OR (bqflat_null_changed AND " + partition + " IS NULL))"
	}
	scopes := []scope{{Branch: "IF " + isIn("to_reload")}}
	if s.IsStaged {
		return scopes
	}
	if s.Folds() {
		scopes = append(scopes, scope{
			Branch: "ELSEIF by_bucket AND " + isIn("to_write"),
			Filter: changed(fmt.Sprintf("MOD(%s, %d)", partition, Buckets)),
		})
	}
	switch rest := "ELSEIF " + isIn("to_write"); {
	case !s.Detect.ReadsLog:
		return append(scopes, scope{Branch: rest, Filter: s.InBatch()})
	case s.Partition.Name != "":
		return append(scopes, scope{rest, changed(partition), s.HasPartitionsOf(t.Table)})
	}
	return scopes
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

// CheckScopes is Scopes for the checks that follow a write. Only a condition can be tried on a part of a table.
func (t table) CheckScopes() []scope {
	if slices.ContainsFunc(t.CheckPlan().AfterWrite, func(c check) bool { return c.Query == "" && c.Unique == nil }) {
		return t.Scopes()
	}
	return []scope{{Branch: "IF " + bqsql.Value(t.Ref.Name) + " IN UNNEST(to_write)"}}
}

// RowsFilter picks the rows of the source that verify compares, and FlatFilter those of the table.
func (t table) RowsFilter() string {
	switch s := t.Source; {
	case !s.Detect.ReadsLog:
		return "NOT " + s.InBatch()
	case s.ByDate():
		return fmt.Sprintf("%s >= bqflat_from OR (bqflat_with_null AND %[1]s IS NULL)", bqsql.Name(s.Partition.Name))
	}
	return ""
}

func (t table) FlatFilter() string {
	if s := t.Source; s.KeepsDeleted {
		return s.hasKeyIn(quoteRef(s.View)+" AS bqflat_view") + " AND " + t.RowsFilter()
	}
	return t.RowsFilter()
}

// StoredValues spells each column as a table stores it, which is 0 for -0. A computed float may be a sum.
func (t table) StoredValues() []string {
	values := quoteAll(t.Fields().Names())
	for i, c := range t.Columns {
		switch isFloat := c.Type == schema.Float64 && !c.Repeated; {
		case isFloat && c.Computed:
			values[i] = roundedFloat(values[i]) + " AS " + values[i]
		case isFloat:
			values[i] = fmt.Sprintf("IF(%s = 0, 0, %[1]s) AS %[1]s", values[i])
		}
	}
	return values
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
