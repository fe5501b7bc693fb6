package schema

import (
	"slices"
	"time"
)

// Kind is a kind of object, as a DROP statement names it, in lower case.
type Kind string

// The kinds of object.
const (
	TableKind         Kind = "table"
	SnapshotKind      Kind = "snapshot table"
	ExternalKind      Kind = "external table"
	ViewKind          Kind = "view"
	MaterializedKind  Kind = "materialized view"
	ProcedureKind     Kind = "procedure"
	FunctionKind      Kind = "function"
	TableFunctionKind Kind = "table function"
)

// IsRoutine reports a procedure or a function. A routine and a table may share a name.
func (k Kind) IsRoutine() bool {
	return k == ProcedureKind || k == FunctionKind || k == TableFunctionKind
}

// HoldsRows reports whether an object has rows that its definition cannot bring back.
func (k Kind) HoldsRows() bool { return k == TableKind || k == SnapshotKind }

// Object is a table, view or routine, whoever made it.
type Object struct {
	Ref         Ref
	Kind        Kind
	Description string
	// SQL is a view's query or a routine's body. A procedure's body runs from BEGIN to END.
	SQL string
	// OtherLanguage is true if SQL is legacy SQL, JavaScript or the like.
	OtherLanguage     bool
	Created, Modified time.Time
	ETag              string
	// Definition is BigQuery's whole description, without the name, the SQL and what BigQuery fills in, as JSON
	// of its API. With it the object can be made again, including the options that have no field here.
	Definition string

	// Arguments are a routine's.
	Arguments []Argument
	// NeedsCaller is true for a routine that compiles only where it is called: an aggregate, or one with an
	// ANY TYPE parameter.
	NeedsCaller bool

	// The rest describes a table or a view.
	Fields       Fields
	Labels       Labels
	Location     string
	Rows, Bytes  int64
	Partitioning Partitioning
	Cluster      []string
	// Expires and PartitionExpiration are zero for a table that keeps its rows.
	Expires             time.Time
	PartitionExpiration time.Duration
	// RequiresFilter is true if a query must filter on the partition column.
	RequiresFilter bool
	// KeyColumns are in a primary or a foreign key.
	KeyColumns []string
	// Streaming is true while streamed rows are in BigQuery's buffer.
	Streaming bool
}

// Argument is a parameter of a routine.
type Argument struct {
	Name string
	// Type is "" for ANY TYPE.
	Type Type
	// IsOutput is true for an OUT or INOUT parameter, which takes only a variable.
	IsOutput bool
}

// IsView reports an object that is read like a table but cannot be written: a view, a snapshot or an external table.
func (o Object) IsView() bool {
	return slices.Contains([]Kind{ViewKind, MaterializedKind, SnapshotKind, ExternalKind}, o.Kind)
}

// HasGoogleSQL is false for a table, a view in legacy SQL, and a routine in another language.
func (o Object) HasGoogleSQL() bool { return o.SQL != "" && !o.OtherLanguage }

// CanBeReplacedBy reports whether BigQuery can put another object in this one's place in one step. It cannot
// change the kind, the partitioning or the clustering.
func (o Object) CanBeReplacedBy(next Object) bool {
	switch o.Kind {
	case TableKind:
		return next.Kind.HoldsRows() && o.Partitioning == next.Partitioning && slices.Equal(o.Cluster, next.Cluster)
	case SnapshotKind, MaterializedKind:
		return false
	}
	return o.Kind == next.Kind
}

// Parameter is a text that a query reads as @Name. Unlike a literal, it is no part of the query's SQL.
type Parameter struct{ Name, Text string }
