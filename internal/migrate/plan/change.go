package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/outcome"
)

// Action is a kind of change.
type Action string

// The actions. Stage and Rebuild both make a staging table: the first to be
// copied from by a Fill, and the second to take its table's place in a Swap.
const (
	Create   Action = "create"
	Alter    Action = "alter"
	Rename   Action = "rename"
	Describe Action = "describe"
	Reset    Action = "reset"
	Stage    Action = "stage"
	Rebuild  Action = "rebuild"
	Check    Action = "check"
	Fill     Action = "fill"
	Swap     Action = "swap"
	Save     Action = "save"
	Replace  Action = "replace"
	Retire   Action = "retire"
	Load     Action = "load"
	Drop     Action = "drop"
)

// Object is the kind of thing that a change is made to.
type Object string

// The objects.
const (
	DatasetObject   Object = "dataset"
	TableObject     Object = "table"
	ViewObject      Object = "view"
	FunctionObject  Object = "function"
	ModelObject     Object = "model"
	ProcedureObject Object = "procedure"
	ManifestObject  Object = "manifest"
)

// Change is one step of a plan. Most are SQL.
type Change struct {
	Action Action `json:"action"`
	Kind   Object `json:"kind"`
	Name   string `json:"name"`
	// From is the name that a Rename takes from a table.
	From   string   `json:"from,omitempty"`
	Detail string   `json:"detail,omitempty"`
	Risks  []string `json:"risks,omitempty"`
	// Redefines lists the columns and filters that a procedure or a view will work out differently.
	Redefines []Redefinition `json:"redefines,omitempty"`
	// Blocked says why apply will not go ahead, and what would let it.
	Blocked    string   `json:"blocked,omitempty"`
	Bytes      int64    `json:"estimated_bytes,omitempty"`
	Downstream []string `json:"downstream,omitempty"`
	SQL        string   `json:"sql,omitempty"`
	// Upload has the JSON lines that a Fill loads. Its SQL is then only a comment.
	Upload []byte `json:"-"`
	// SaveAs is the name of a Save's copy.
	SaveAs string `json:"save_as,omitempty"`
	// Metadata is what a Describe sets.
	Metadata schema.Metadata `json:"-"`
	// Copies are the access rules that a Describe gives a staging table, from its table.
	Copies Access `json:"-"`
	// Unclusters marks an Alter that takes the clustering off, which no SQL can.
	Unclusters bool `json:"-"`
	// Source and Tables are what a Load loads, or a Check checks. A Load without
	// SQL is an ordinary refresh, which gives each table whatever it is owed.
	Source string   `json:"source,omitempty"`
	Tables []string `json:"tables,omitempty"`
	// Unguarded makes that refresh a full one, which the guard does not stop.
	Unguarded bool `json:"unguarded,omitempty"`
	// Result is what apply reports of the table once this change has given it its rows.
	Result *outcome.Table `json:"-"`
	// Trial marks the changes that come first, and touch nothing but staging tables.
	Trial bool `json:"trial,omitempty"`
	// Destroys names the tables whose rows or columns this change drops or loses.
	Destroys []string `json:"destroys,omitempty"`
	// Withdraws names the columns that it drops or retypes, and Breaks other people's views and routines that need
	// those, or what it drops.
	Withdraws []string `json:"-"`
	Breaks    []string `json:"breaks,omitempty"`
}

func tableChange(action Action, name, detail, sql string) Change {
	return Change{Action: action, Kind: TableObject, Name: name, Detail: detail, SQL: sql}
}

// stateChange writes rows of the state table.
func stateChange(detail, sql string) Change {
	return tableChange(Reset, manifest.StateTable, detail, sql)
}

// IsRoutine reports a change to a procedure, or to a function that only bqflat's procedures call.
func (c Change) IsRoutine() bool {
	return c.Kind == ProcedureObject || (c.Kind == FunctionObject && strings.HasPrefix(c.Name, "bqflat_"))
}

// Plan is the changes that one dataset needs, in the order to make them. Any
// prefix of them leaves the dataset in a state that the next plan can finish.
type Plan struct {
	Project  string   `json:"project"`
	Dataset  string   `json:"dataset"`
	Merchant string   `json:"merchant,omitempty"`
	Changes  []Change `json:"changes"`
	Bytes    int64    `json:"estimated_bytes"`
	// Notes are things to know that need no change.
	Notes []string `json:"notes,omitempty"`
	// Breaks are the steps that would no longer compile, and the steps and checks that read
	// what has left the config. They do not stop apply.
	Breaks []string `json:"breaks,omitempty"`
	// Failed are steps and models that cannot be installed. The rest of the plan stands.
	Failed []outcome.Table `json:"failed,omitempty"`
	// CleanUp is the SQL that removes the staging tables and takes renames back, if a trial fails.
	CleanUp   string    `json:"-"`
	Questions Questions `json:"-"`
	// NoBackup means that what the plan destroys is not backed up first.
	NoBackup bool `json:"-"`
	// Manifest is what the dataset holds once the changes are made.
	Manifest manifest.Manifest `json:"-"`
}

// Empty is a target's plan without changes.
func Empty(target config.Target) Plan {
	return Plan{Project: target.Project, Dataset: target.Dataset, Merchant: target.Merchant, Changes: []Change{}}
}

// Blocked lists the reasons why the plan cannot be applied.
func (p Plan) Blocked() []string {
	var reasons []string
	for _, c := range p.Changes {
		if c.Blocked != "" {
			reasons = append(reasons, fmt.Sprintf("%s.%s: %s", p.Dataset, c.Name, c.Blocked))
		}
	}
	return reasons
}

// Destroyed lists the tables and views that the plan drops, or takes rows or columns from. Old copies and bqflat's
// own routines are not among them.
func (p Plan) Destroyed() []string {
	var names []string
	for _, c := range p.Changes {
		names = append(names, c.Destroys...)
		if c.Action == Drop && !manifest.IsScratch(c.Name) && !strings.HasPrefix(c.Name, "bqflat_") {
			names = append(names, c.Name)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}
