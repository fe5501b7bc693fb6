// Package master decides whether an action would lose rows that only a master table has. Runs, applies, restores
// and backups all ask here. It does no I/O.
package master

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/manifest"
)

// Table is a table as it is, or as an action would leave it. The zero value is a table that does not exist.
type Table struct {
	schema.Object
	// Node defines the table's rows. It is empty if that is not known.
	Node manifest.Node
	// State is the dataset's, which records how many rows the last refresh left.
	State manifest.State
	// StoredAs maps each column that WithNamesOf has renamed to its name in the table.
	StoredAs map[string]string
}

// Identity is the table's master label, which changes with its key or its array. Other tables have none.
func (t Table) Identity() string {
	value, _ := t.Labels.Find(compile.MasterLabel)
	return value
}

// IsMaster reports whether the table keeps rows that its source has lost. Replacing a table by hand removes its
// label, so the node counts too.
func (t Table) IsMaster() bool { return t.Identity() != "" || t.Node.Source.KeepsDeleted }

// Key is the columns of the source's key.
func (t Table) Key() []string {
	arrays := strings.Count(t.Node.Source.From, ".") // a struct on the path adds a dot, and no position
	key := t.Node.Key
	for ; arrays > 0 && len(key) > 1 && strings.HasSuffix(key[len(key)-1], compile.PositionSuffix); arrays-- {
		key = key[:len(key)-1]
	}
	return key
}

// RecordedRows is how many rows the last refresh left in the table.
func (t Table) RecordedRows() (rows int64) {
	for _, row := range t.State.Rows(t.Ref.Name) {
		rows = max(rows, row.Rows)
	}
	return rows
}

// IsShort reports a master table from which rows have been deleted since its last refresh.
func (t Table) IsShort() bool { return t.IsMaster() && t.Rows < t.RecordedRows() }

// IsUnrecorded reports a master table that has lost its state row, so that only a backup can tell if it is short.
func (t Table) IsUnrecorded() bool { return t.IsMaster() && len(t.State.Rows(t.Ref.Name)) == 0 }

// LostColumns lists the columns that have been dropped from a master table by hand. A table with as many columns as
// its definition has lost none: an apply is renaming one.
func (t Table) LostColumns() schema.Fields {
	if !t.IsMaster() || t.Rows == 0 || len(t.Fields) >= len(t.Node.Columns) {
		return nil
	}
	return t.Node.Fields().Without(t.Fields)
}

// EditFix is what to do about a master table whose rows were changed by hand.
func EditFix(table string) string {
	return fmt.Sprintf("`bqflat restore %s --backup latest --in-place` undoes a change by hand; with --allow-loss, "+
		"added keys go too. To accept the table as it is, run `bqflat run %[1]s --mode full`.", table)
}

// HasRowsFor reports whether the table's rows fit in next: they have its key, and come from the same arrays.
func (t Table) HasRowsFor(next Table) bool {
	have, want := positions(t.Fields), positions(next.Fields)
	lacks := func(column string) bool { _, found := t.Fields.Find(column); return !found }
	return len(have.Without(next.Fields)) == 0 && len(want.Without(t.Fields)) == 0 &&
		next.Key() != nil && !slices.ContainsFunc(next.Key(), lacks)
}

// positions returns the columns that say where in its arrays a row is.
func positions(fields schema.Fields) schema.Fields {
	return slices.DeleteFunc(slices.Clone(fields), func(f schema.Field) bool {
		return !f.Required || !strings.HasSuffix(f.Name, compile.PositionSuffix)
	})
}

// RowLoss says why the rows that only the table has would not be in next, or is "". A table that is only now
// becoming a master table has such rows too.
func (t Table) RowLoss(next Table) string {
	switch {
	case t.IsMaster() && !next.IsMaster():
		return "it stops being a master table"
	case next.IsMaster() && (!t.HasRowsFor(next) || (t.Identity() != "" && t.Identity() != next.Identity())):
		return "its key or its `from` changes"
	}
	return ""
}

// ValueLoss says why those rows would be in next with values that are missing, rounded or of another meaning, or
// is "". They cannot be worked out again, because the source no longer has the rows.
func (t Table) ValueLoss(next Table) string {
	if !next.IsMaster() {
		return ""
	}
	var reasons []string
	redefined := t.Redefined(next)
	for _, have := range t.Fields {
		switch want, stays := next.Fields.Find(have.Name); {
		case !stays:
			reasons = append(reasons, have.Name+" is dropped")
		case slices.Contains(redefined, have.Name):
			reasons = append(reasons, have.Name+" is worked out differently")
		case !widens(have, want):
			reasons = append(reasons, fmt.Sprintf("%s is converted to %s", have.Name, sqlgen.TypeOf(want)))
		}
	}
	return strings.Join(reasons, ", ")
}

// widerTypes hold every value of a type exactly.
var widerTypes = map[schema.Type][]schema.Type{
	schema.Int64: {"NUMERIC", "BIGNUMERIC"},
	"NUMERIC":    {"BIGNUMERIC"},
	schema.Date:  {schema.Datetime},
}

func widens(from, to schema.Field) bool {
	return sqlgen.TypeOf(from) == sqlgen.TypeOf(to) ||
		(from.IsScalar() && to.IsScalar() && (to.Type == schema.String || slices.Contains(widerTypes[from.Type], to.Type)))
}

// Redefined lists the table's columns that next works out differently, where both definitions are known.
func (t Table) Redefined(next Table) (names []string) {
	for _, f := range t.Fields {
		before, after := t.expression(f.Name), next.expression(f.Name)
		if before != "" && after != "" && !bqsql.Same(before, after) {
			names = append(names, f.Name)
		}
	}
	return names
}

// expression is a column's SQL without the source's alias, which may change freely.
func (t Table) expression(column string) string {
	at := slices.IndexFunc(t.Node.Columns, func(c manifest.Column) bool { return strings.EqualFold(c.Name, column) })
	if at < 0 {
		return ""
	}
	alias := regexp.MustCompile("(?i)(^|[^.\\w])`?" + regexp.QuoteMeta(t.Node.Source.Name) + "`?\\.")
	return alias.ReplaceAllString(t.Node.Columns[at].SQL, "$1")
}

// LabelOnto returns other labels with the table's master label in place of their own.
func (t Table) LabelOnto(labels schema.Labels) schema.Labels {
	labels = slices.DeleteFunc(slices.Clone(labels), func(l schema.Label) bool { return l.Key == compile.MasterLabel })
	if identity := t.Identity(); identity != "" {
		labels = append(labels, schema.Label{Key: compile.MasterLabel, Value: identity})
	}
	return labels
}
