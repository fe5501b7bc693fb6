package manifest

import "github.com/bqflat/bqflat/internal/bqsql/schema"

// IsConfirmed reports, for a table that only apply writes, that nothing has modified it since its rows were last
// found to be those that apply loaded. Otherwise only its digest can tell.
func (s State) IsConfirmed(n Node, table schema.Object) bool {
	row, isLoaded := s.Built(n)
	return isLoaded && row.Rows == table.Rows && (table.Rows == 0 || !table.Modified.After(row.UpdatedAt))
}
