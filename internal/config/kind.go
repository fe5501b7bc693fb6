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
	// Label describes that object in the exports.
	Label string
	// IsModel means that one SELECT defines the node.
	IsModel bool
	// Verifiable means that its rows can be compared with their definition.
	Verifiable bool
	// IsScript means that it runs SQL which bqflat did not write, and which may write anything.
	IsScript bool
	// LoadedByApply means that only apply writes its table. A run checks that the rows are still those.
	LoadedByApply bool
}

var traits = map[Kind]Traits{
	FlatTable:  {Object: "table", Label: "flat table", Verifiable: true},
	TableModel: {Object: "table", Label: "model, kept as a table", IsModel: true, Verifiable: true},
	ViewModel:  {Object: "view", Label: "model, kept as a view", IsModel: true},
	FunctionModel: {
		Object: "function", Label: "model, kept as a table function of start_date and end_date", IsModel: true,
	},
	SeedKind:      {Object: "table", Label: "seed, loaded from a CSV file", LoadedByApply: true},
	StepKind:      {IsScript: true},
	ProcedureKind: {IsScript: true},
}

// unitSections are the top-level keys, beside `tables`, whose entries become nodes. Each reader adds to Config.Units.
var unitSections = Keys{seedsSection, modelsSection, stepsSection}

// Declaration is what the config says of a unit. Only the field of the unit's kind is set.
type Declaration struct {
	Source Source
	Seed   Seed
	Model  Model
	Step   Step
}

// Traits returns the kind's traits. A kind from a later release has none.
func (k Kind) Traits() Traits { return traits[k] }

// IsModel reports whether one SELECT defines a node of this kind.
func (k Kind) IsModel() bool { return k.Traits().IsModel }

// FillsTables reports whether bqflat's own SQL fills a table of the node's name.
func (k Kind) FillsTables() bool { return k.Traits().Object == "table" }

// IsVirtual reports a view or a function, which has no rows to refresh.
func (k Kind) IsVirtual() bool { return k.IsModel() && !k.FillsTables() }

// IsMadeByApply reports a kind that no run writes, and that has no procedures.
func (k Kind) IsMadeByApply() bool { return k.IsVirtual() || k.Traits().LoadedByApply }

// IsRelation reports whether a node of this kind can be read as a table.
func (k Kind) IsRelation() bool { return k.FillsTables() || k == ViewModel }
