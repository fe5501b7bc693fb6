package manifest

import (
	"slices"
	"time"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/config"
)

// Node is one thing that a dataset holds or runs. Its JSON is stored, so fields are only ever added.
type Node struct {
	Name        string      `json:"name"`
	Kind        config.Kind `json:"kind"`
	Description string      `json:"description,omitempty"`
	// DefinedIn is the file or the procedure that has a model's or a script's SQL.
	DefinedIn string `json:"defined_in,omitempty"`
	// Owner is whose rows a flat table holds. See the function of that name.
	Owner string `json:"owner,omitempty"`
	// Inputs are the nodes that it runs after.
	Inputs []string `json:"inputs,omitempty"`
	// Reads are the tables, views and routines that it reads, also through views that are no nodes.
	Reads []schema.Ref `json:"reads,omitempty"`
	// Writes are the tables that a script is seen to change.
	Writes []schema.Ref `json:"writes,omitempty"`
	// Key is the columns that identify a row, if any are known to.
	Key     []string `json:"key,omitempty"`
	Columns []Column `json:"columns,omitempty"`
	Checks  []Check  `json:"checks,omitempty"`
	// Config is a hash of the node's YAML, which needs no schemas. Definition is a hash of what the
	// node holds, and a state row counts only under the same one.
	Config     string `json:"config,omitempty"`
	Definition string `json:"definition,omitempty"`
	// SQL is the SELECT that gives all of a table's or a model's rows.
	SQL string `json:"sql,omitempty"`

	// Each of these is set only for its kinds.
	Source Source `json:"source,omitzero"`
	Model  Model  `json:"model,omitzero"`
	Step   Step   `json:"step,omitzero"`

	// Origin is how the node is known.
	Origin Origin `json:"-"`
	// Wanted is what the config in use says of the node, or nil if it lacks the node. See WithConfig.
	Wanted *Node `json:"-"`
}

// Origin is how a node is known.
type Origin int

// The origins.
const (
	// Stored nodes are those that apply wrote, or is about to write.
	Stored Origin = iota
	// Upgraded nodes were learned from the text of a procedure: a hand-written one, or one that a release
	// installed before there was a manifest. They have no columns or checks, and are run by a plain CALL.
	Upgraded
	// Unapplied nodes are only in the config.
	Unapplied
)

// Source is where a flat table's rows come from.
type Source struct {
	// Name is shared by the tables that commit together.
	Name string     `json:"name"`
	View schema.Ref `json:"view"`
	// A source has either a change log, or a cursor column.
	Log    schema.Ref `json:"log,omitzero"`
	Cursor string     `json:"cursor,omitempty"`
	// From is the source's name and the path to the array, and Where the table's filter.
	From  string `json:"from,omitempty"`
	Where string `json:"where,omitempty"`
	// KeepsDeleted marks a master table.
	KeepsDeleted bool `json:"keeps_deleted,omitempty"`
	// Routines load the table, behind the documented procedures. The first does the work.
	Routines []string `json:"routines,omitempty"`
}

// Model is how a model is kept up to date.
type Model struct {
	// Incremental is the column by which only changed partitions are rewritten, or "".
	Incremental string `json:"incremental,omitempty"`
	// Volatile says why it is rewritten on every run, or is "".
	Volatile string `json:"volatile,omitempty"`
	// Probe is a query whose dry run gives a volatile model's columns as they are now.
	Probe string `json:"probe,omitempty"`
	// Varies marks a SELECT that may have several right answers, as when it picks one of some tied rows.
	Varies bool `json:"varies,omitempty"`
	// ChecksWhenIdle means that a check has to run even if the table is up to date.
	ChecksWhenIdle bool `json:"checks_when_idle,omitempty"`
}

// Step is how a step is run.
type Step struct {
	WindowDays int           `json:"window_days,omitempty"`
	Timeout    time.Duration `json:"timeout,omitempty"`
	// Transactional means that a failure leaves nothing behind, so the step may be tried again.
	Transactional bool `json:"transactional,omitempty"`
	HasHandler    bool `json:"has_handler,omitempty"`
	// LineOffset is how many lines of its procedure come before the Lines of the user's file.
	LineOffset int `json:"line_offset,omitempty"`
	Lines      int `json:"lines,omitempty"`
	// Calls is the procedure of a `call` step.
	Calls schema.Ref `json:"calls,omitzero"`
	// Skip says why the step must not run on this branch, or is "".
	Skip string `json:"skip,omitempty"`
	// ForEach marks a step that is not installed, because each run makes its SQL from the config.
	ForEach bool `json:"for_each,omitempty"`
	// Unordered marks a step whose procedure, from an earlier release, does not say what it runs after.
	Unordered bool `json:"unordered,omitempty"`
	// Err is why the config's step cannot be compiled.
	Err error `json:"-"`
}

// Column is one column of a node.
type Column struct {
	schema.Field
	// SQL gives a flat table's column from the source row.
	SQL string `json:"sql,omitempty"`
	// Formula is a computed column's `sql` as the user wrote it, with the variables filled in.
	Formula string `json:"formula,omitempty"`
	// Personal marks a column that personal data reaches.
	Personal bool `json:"personal,omitempty"`
}

// Check is a test of a node's rows. It has one of FailIf, Query, Unique and NotNull.
type Check struct {
	Name    string   `json:"name"`
	FailIf  string   `json:"fail_if,omitempty"`
	Query   string   `json:"query,omitempty"`
	Unique  []string `json:"unique,omitempty"`
	NotNull []string `json:"not_null,omitempty"`
	// Warns is true if offending rows are let through.
	Warns bool `json:"warns"`
	// Find is a query of the offending rows, which works after they have been rolled back.
	Find string `json:"find,omitempty"`
	// Recount is a query that gives the check's warning if the whole table has offending rows now.
	// Only a check that Warns has it.
	Recount string `json:"recount,omitempty"`
}

// Fields returns the node's schema.
func (n Node) Fields() schema.Fields {
	fields := make(schema.Fields, len(n.Columns))
	for i, c := range n.Columns {
		fields[i] = c.Field
	}
	return fields
}

// IsBehindConfig reports whether the config in use differs from the one that has this hash.
func (n Node) IsBehindConfig(applied string) bool {
	return n.Wanted != nil && n.Wanted.Config != applied
}

// HasOtherOwner reports whether the table holds other rows than those that the config in use is for.
func (n Node) HasOtherOwner() bool {
	return n.Wanted != nil && n.Owner != "" && n.Wanted.Owner != "" && n.Owner != n.Wanted.Owner
}

// Procedures names the routines that apply installs for the node. The first does the work.
func (n Node) Procedures() []string {
	switch n.Kind {
	case config.FlatTable:
		return append(slices.Clip(n.Source.Routines),
			SourcePrefix+n.Source.Name, VerifyPrefix+n.Source.Name, RefreshPrefix+n.Name)
	case config.TableModel:
		return []string{BuildPrefix + n.Name, RefreshPrefix + n.Name, ComparePrefix + n.Name}
	case config.FunctionModel:
		return []string{n.Name}
	case config.StepKind:
		return []string{StepPrefix + n.Name, RefreshPrefix + n.Name}
	case config.ProcedureKind:
		return []string{RefreshPrefix + n.Name}
	}
	return nil
}

// AddReads adds what the node is not yet known to read.
func (n *Node) AddReads(refs ...schema.Ref) {
	for _, ref := range refs {
		if ref.Name != "" && !slices.Contains(n.Reads, ref) {
			n.Reads = append(slices.Clip(n.Reads), ref)
		}
	}
}
