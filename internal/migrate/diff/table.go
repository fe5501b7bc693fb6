package diff

import (
	"cmp"
	"context"
	"math/big"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/metrics"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// Table is what would move in a table or a view. Its rows are compared in the columns that both versions have.
type Table struct {
	Name        string `json:"table"`
	RenamedFrom string `json:"renamed_from,omitempty"`
	Status      Status `json:"status"`
	sqlgen.DiffRow
	ColumnsAdded   []string         `json:"columns_added,omitempty"`
	ColumnsRemoved []string         `json:"columns_removed,omitempty"`
	ColumnsRetyped []string         `json:"columns_retyped,omitempty"`
	Sums           []Sum            `json:"sums,omitempty"`
	Error          *outcome.Problem `json:"error,omitempty"`
}

// Sum is a numeric column's total. It is null in a version that lacks the column.
type Sum struct {
	Column string         `json:"column"`
	Before metrics.Number `json:"before"`
	After  metrics.Number `json:"after"`
}

// versions are a table's stored node and its new one. Either may be empty.
func (d *differ) versions(t Table) (before, after manifest.Node) {
	before, _ = d.before.Nodes.Find(cmp.Or(t.RenamedFrom, t.Name))
	after, _ = d.after.Nodes.Find(t.Name)
	return before, after
}

func (d *differ) compareTable(ctx context.Context, t *Table) comparison {
	before, after := d.versions(*t)
	before, after = d.selected(before, d.config.RenamesOf(t.Name).Columns), d.selected(after, nil)
	sums := slices.Concat(sumsOf(true, after, before), sumsOf(false, before, after))
	return comparison{
		queries: []query{func(in inliners) (string, error) { return tableQuery(in, before, after, sums) }},
		record: func(replies []reply) {
			var rows []sqlgen.DiffRow
			err := replies[0].err
			if err == nil {
				rows, err = warehouse.Rows[sqlgen.DiffRow](ctx, replies[0].Result)
			}
			if err != nil {
				t.Status, t.Error = Failed, d.problem(err)
				return
			}
			t.DiffRow = rows[0]
			t.complete(before, after, sums)
		},
	}
}

// complete adds to a table's counts its sums, its columns and its status.
func (t *Table) complete(before, after manifest.Node, sums []sqlgen.DiffSum) {
	for i, sum := range sums {
		at := slices.IndexFunc(t.Sums, func(s Sum) bool { return s.Column == sum.Field.Name })
		if at < 0 {
			at, t.Sums = len(t.Sums), append(t.Sums, Sum{Column: sum.Field.Name})
		}
		total, _ := new(big.Rat).SetString(t.DiffRow.Sums[i]) // NaN is null
		if sum.IsNew {
			t.Sums[at].After = metrics.NumberOf(total)
		} else {
			t.Sums[at].Before = metrics.NumberOf(total)
		}
	}
	switch {
	case !before.Kind.IsRelation():
		t.Status = Added
	case !after.Kind.IsRelation():
		t.Status = Removed
	default:
		t.ColumnsAdded = after.Fields().Without(before.Fields()).Names()
		t.ColumnsRemoved = before.Fields().Without(after.Fields()).Names()
		for _, f := range after.Fields() {
			if was, found := before.Fields().Find(f.Name); found && sqlgen.TypeOf(was) != sqlgen.TypeOf(f) {
				t.ColumnsRetyped = append(t.ColumnsRetyped, f.Name)
			}
		}
		t.Status = Changed
		if t.Added+t.Removed+t.Changed == 0 && len(t.ColumnsAdded)+len(t.ColumnsRemoved)+len(t.ColumnsRetyped) == 0 {
			t.Status = Same
		}
	}
}

// selected is a node whose SQL reads the node itself, with some columns under their new names.
func (d *differ) selected(n manifest.Node, renames []config.ColumnRename) manifest.Node {
	n.Columns = slices.Clone(n.Columns)
	list := "*"
	for _, rename := range renames {
		if at := renamedAt(n.Fields(), rename); at >= 0 {
			n.Columns[at].Name = rename.To
			list += ", " + bqsql.Name(rename.From) + " AS " + bqsql.Name(rename.To)
		}
	}
	n.SQL = "SELECT " + list + " FROM " + bqsql.Name(d.target.Ref(n.Name).String()) + " AS bqflat_row"
	return n
}

// renamedAt finds the column that has yet to be given its new name, or is -1.
func renamedAt(fields schema.Fields, rename config.ColumnRename) int {
	if _, isTaken := fields.Find(rename.To); isTaken {
		return -1
	}
	return slices.IndexFunc(fields, func(f schema.Field) bool { return strings.EqualFold(f.Name, rename.From) })
}

// sumsOf lists one version's numeric columns that are neither key nor personal in either version.
func sumsOf(isNew bool, n, other manifest.Node) (sums []sqlgen.DiffSum) {
	for _, f := range n.Fields().Without(fieldsNamed(n, slices.Concat(n.Key, other.Key))) {
		isPersonal := slices.ContainsFunc(slices.Concat(n.Columns, other.Columns), func(c manifest.Column) bool {
			return c.Personal && c.Name == f.Name
		})
		if n.Kind.IsRelation() && sqlgen.IsNumeric(f) && !isPersonal {
			sums = append(sums, sqlgen.DiffSum{IsNew: isNew, Field: f})
		}
	}
	return sums
}

// tableQuery compares two versions of a table.
func tableQuery(in inliners, before, after manifest.Node, sums []sqlgen.DiffSum) (string, error) {
	shared := after.Fields().Without(after.Fields().Without(before.Fields()))
	var sides []sqlgen.DiffSide
	addSide := func(isNew bool, n manifest.Node, in *sqlgen.Inliner) error {
		if !n.Kind.IsRelation() {
			return nil
		}
		sql, err := in.Query(n.SQL)
		sides = append(sides, sqlgen.DiffSide{
			IsNew:       isNew,
			SQL:         sql,
			KeyFields:   fieldsNamed(n, keyOf(shared, after, before)),
			ValueFields: fieldsNamed(n, shared.Names()),
		})
		return err
	}
	err := cmp.Or(addSide(true, after, in.after), addSide(false, before, in.before))
	return sqlgen.DiffTable(sides, sums), err
}

// keyOf is a key that both versions have. Without one, a row is known by its columns that are not numbers.
func keyOf(shared schema.Fields, versions ...manifest.Node) []string {
	for _, n := range versions {
		if len(n.Key) > 0 && len(fieldsNamed(n, n.Key).Without(shared)) == 0 {
			return n.Key
		}
	}
	return slices.DeleteFunc(slices.Clone(shared), sqlgen.IsNumeric).Names()
}

// fieldsNamed lists a node's columns in the order and the spelling of some names.
func fieldsNamed(n manifest.Node, names []string) (fields schema.Fields) {
	for _, name := range names {
		if f, found := n.Fields().Find(name); found {
			f.Name = name
			fields = append(fields, f)
		}
	}
	return fields
}
