package sqlgen

import (
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/manifest"
)

// loaded is a table that only apply writes. Its state row has a digest of its rows.
type loaded struct {
	manifest.Node
	Ref  schema.Ref
	Rows int
}

func (l loaded) State() schema.Ref { return l.Ref.Sibling(manifest.StateTable) }
func (l loaded) Owner() string     { return manifest.KindOwner(l.Kind) }

// RecordLoaded writes the state row of a table, or a staging table, to which apply has given a node's rows.
func RecordLoaded(table schema.Ref, n manifest.Node, rows int) string {
	return render("record_loaded", loaded{n, table, rows})
}

// ConfirmLoaded compares a table with the digest of what apply loaded, and voids its state row if they differ.
func ConfirmLoaded(table schema.Ref, n manifest.Node) string {
	return render("confirm_loaded", loaded{Node: n, Ref: table})
}

// CountEdited makes the same comparison, and writes nothing. It gives one row_count, which is 0 if they agree.
func CountEdited(table schema.Ref, n manifest.Node) string {
	return render("count_edited", loaded{Node: n, Ref: table})
}
