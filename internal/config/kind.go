package config

// Kind says what a node is. The manifest stores it, so a value may never change.
type Kind string

// The kinds.
const (
	// FlatTable is one of the tables that are made from a source, and commit together.
	FlatTable Kind = "source"
	// TableModel, ViewModel and FunctionModel are a SELECT, by its `materialized`.
	TableModel    Kind = "model"
	ViewModel     Kind = "view"
	FunctionModel Kind = "function"
	// SeedKind is a table that apply loads from a CSV file.
	SeedKind Kind = "seed"
	// StepKind is the user's own script.
	StepKind Kind = "step"
	// ProcedureKind is a hand-written refresh_<table> procedure.
	ProcedureKind Kind = "procedure"
)

// Traits are what code asks of a kind, in place of comparing kinds.
type Traits struct {
	// Object is what bqflat makes under the node's name: "table", "view", "function" or "".
	Object string
	// IsModel means that one SELECT defines the node.
	IsModel bool
	// Verifiable means that its rows can be compared with their definition.
	Verifiable bool
	// IsScript means that it runs SQL which bqflat did not write, and which may write anything.
	IsScript bool
}

var traits = map[Kind]Traits{
	FlatTable:     {Object: "table", Verifiable: true},
	TableModel:    {Object: "table", IsModel: true, Verifiable: true},
	ViewModel:     {Object: "view", IsModel: true},
	FunctionModel: {Object: "function", IsModel: true},
	SeedKind:      {Object: "table"},
	StepKind:      {IsScript: true},
	ProcedureKind: {IsScript: true},
}

// Traits returns the kind's traits. A kind from a later release has none.
func (k Kind) Traits() Traits { return traits[k] }

// IsModel reports whether one SELECT defines a node of this kind.
func (k Kind) IsModel() bool { return k.Traits().IsModel }

// FillsTables reports whether bqflat's own SQL fills a table of the node's name.
func (k Kind) FillsTables() bool { return k.Traits().Object == "table" }

// IsVirtual reports a view or a function, which has no rows to refresh.
func (k Kind) IsVirtual() bool { return k.IsModel() && !k.FillsTables() }

// IsRelation reports whether a node of this kind can be read as a table.
func (k Kind) IsRelation() bool { return k.FillsTables() || k == ViewModel }
