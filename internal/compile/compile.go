// Package compile resolves a config against live schemas: which columns each
// flat table has, where each comes from, and how each step runs. It does no I/O.
package compile

import (
	"time"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/config"
)

// Source is a nested view or table, and the flat tables made from it.
type Source struct {
	Name      string
	View, Log schema.Ref
	// Key identifies a row of the view, merchant included.
	Key schema.Fields
	// IsView is false for a table.
	IsView bool
	// Partition is absent when the source has none, and Cursor unless Detect is Cursor.
	Partition, Cursor schema.Field
	// StampType is the type of the log's RecordTime.
	StampType schema.Type
	Detect    config.Detector
	Lookback  time.Duration
	// KeepsDeleted makes its tables master tables: only the keys that it has are ever replaced.
	KeepsDeleted bool
	// Reads are the top-level columns that the tables need.
	Reads  []string
	Tables []Table

	paths map[string][]string
}

// Path leads from the view's row to a field of Key, or to Partition. Those are
// named as they are in the flat tables, which the source may spell otherwise.
func (s Source) Path(f schema.Field) []string {
	if path, found := s.paths[f.Name]; found {
		return path
	}
	return []string{f.Name}
}

// Table is one flat table.
type Table struct {
	Ref schema.Ref
	Pos config.Pos
	// From is the source and the path to the array, in the schema's spelling.
	From string
	// Holds describes the rows of a table that has no source.
	Holds   string
	Unnests []Unnest
	Columns []Column
	// Where is SQL over the source row, or "".
	Where        string
	WherePos     config.Pos
	Partitioning schema.Partitioning
	Cluster      []string
	// KeepsCluster means that the config asks for no clustering: a new table gets none, and one that exists
	// keeps its own.
	KeepsCluster bool
	// KeyCluster is the clustering that suits the source's key.
	KeyCluster []string
	Checks     []Check
	// Description and Labels are the config's, and are absent if it gives none.
	Description string
	Labels      schema.Labels
	// DenyPersonalData makes a Personal column a mistake.
	DenyPersonalData bool
	// Unguarded lets its source lose any number of rows.
	Unguarded bool
	// Fingerprint identifies the config that the table was resolved from.
	Fingerprint string

	layout layoutRequest
}

// PositionSuffix ends the name of the column that holds an element's position in its array.
const PositionSuffix = "_position"

// Unnest is one array on the way from the top row to the table's rows.
type Unnest struct {
	// Array is SQL; Alias and Position are names.
	Array, Alias, Position string
}

// Column is one column of a flat table.
type Column struct {
	// Field has no Type for a computed column until SetTypes gives it one.
	schema.Field
	// SQL gives the value, over the source row.
	SQL      string
	Computed bool
	// Faulty marks a computed column whose mistake has been reported. It gets no
	// type, so that nothing else is blamed for it.
	Faulty bool
	// CollidedName is the name that a wildcard's column lost in a collision, or "".
	CollidedName string
	// Described is true when the Description is the config's, and not the source's.
	Described bool
	// Personal is set by MarkPersonal.
	Personal bool
	Pos      config.Pos

	origins []origin
}

// MarkFaulty puts NULL in the place of an expression with a mistake, so that the
// rest of its table can still be tried.
func (c *Column) MarkFaulty() {
	c.SQL = "NULL"
	c.Faulty = true
}

// Fields returns the table's schema.
func (t Table) Fields() schema.Fields {
	fields := make(schema.Fields, len(t.Columns))
	for i, c := range t.Columns {
		fields[i] = c.Field
	}
	return fields
}
