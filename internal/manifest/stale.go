package manifest

import "github.com/bqflat/bqflat/internal/bqsql/schema"

// ChangedInputs lists the inputs that bqflat has written since a model was built. The model is stale if there are any.
// Each has the time of that write. The procedure bqflat_find_model_changes makes the same test within a transaction.
func (s State) ChangedInputs(built StateRow) []Input {
	var changed []Input
	for _, input := range built.Inputs {
		if at := s.WrittenAt(input.Table); !at.Equal(input.WrittenAt) {
			changed = append(changed, Input{Table: input.Table, WrittenAt: at})
		}
	}
	return changed
}

// Built returns the row that vouches for a node's table, if it has exactly one.
func (s State) Built(n Node) (StateRow, bool) {
	if rows := s.Rows(n.Name); len(rows) == 1 && rows[0].IsValid(n.Definition) {
		return rows[0], true
	}
	return StateRow{}, false
}

// IsConfirmed reports, for a table that only apply writes, that nothing has modified it since its rows were last
// found to be those that apply loaded. Otherwise only its digest can tell.
func (s State) IsConfirmed(n Node, table schema.Object) bool {
	row, isLoaded := s.Built(n)
	return isLoaded && row.Rows == table.Rows && (table.Rows == 0 || !table.Modified.After(row.UpdatedAt))
}
