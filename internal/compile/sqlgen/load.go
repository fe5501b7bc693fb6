package sqlgen

import (
	"cmp"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
)

var (
	loadArguments = append(sourceArguments[:3:3],
		schema.Argument{Name: "state", Type: stateType},
		schema.Argument{Name: "current_view_version", Type: schema.String},
		isInspected,
		schema.Argument{Name: "was_verified", Type: schema.Bool},
		schema.Argument{Name: "edited_tables", Type: stringArray},
		schema.Argument{Name: "compare_keys", Type: schema.Bool},
	)
	digestsArguments = []schema.Argument{
		{Name: "since", Type: schema.Datetime},
		{Name: "lost_keys", Type: "ARRAY<INT64>"},
	}
)

// SourceProcedures are a source's routines, each after those that it calls. Of a log source's
// functions, one has each table's SELECT, and two find the changes for both loading and verifying.
func SourceProcedures(s compile.Source) []schema.Object {
	view := sourceOf(s)
	var routines []schema.Object
	if s.Detect.ReadsLog {
		for _, t := range view.FlatTables() {
			routines = append(routines, t.function())
		}
		routines = append(routines, view.keys(), view.digests())
	}
	refresh := view.State.Sibling(manifest.SourcePrefix + s.Name)
	routines = append(routines, view.loadProcedure(),
		procedure(refresh, manifest.WorkerRole, sourceArguments, render("refresh source", view)),
		procedure(refresh.Sibling(manifest.VerifyPrefix+s.Name), manifest.WorkerRole, verifyArguments,
			render("verify_source", view)))
	for _, t := range s.Tables {
		body := render("refresh table", struct {
			Procedure schema.Ref
			Table     string
		}{refresh, t.Ref.Name})
		ref := refresh.Sibling(manifest.RefreshPrefix + t.Ref.Name)
		routines = append(routines, procedure(ref, manifest.TableRole, refreshArguments, body))
	}
	return routines
}

func (s source) loadProcedure() schema.Object {
	template := "load_by_cursor"
	if s.Detect.ReadsLog {
		template = "load_from_log"
	}
	return procedure(s.Load(), manifest.WorkerRole, loadArguments, render(template, s))
}

func (s source) keys() schema.Object {
	asOf := schema.Argument{Name: "as_of", Type: schema.Datetime}
	return function(s.State.Sibling(manifest.KeysPrefix+s.Name), []schema.Argument{asOf}, s.keysAsOf(asOf.Name))
}

func (s source) keysAsOf(moment string) string {
	return render("log_keys", struct {
		source
		AsOf string
	}{s, moment})
}

func (s source) digests() schema.Object {
	return function(s.State.Sibling(manifest.DigestsPrefix+s.Name), digestsArguments, render("log_digests", s))
}

// Keys is the keys of the view, and of the log up to a moment or whole for "", for a FROM clause.
func (s source) Keys(asOf string, indentBy int) string {
	if s.IsStaged {
		return subquery(s.keysAsOf(asOf), indentBy)
	}
	return s.read(s.keys(), cmp.Or(asOf, "NULL"), indentBy)
}

// Digests is the one row of the source's digests and counts, for a FROM clause.
func (s source) Digests(arguments string, indentBy int) string {
	return s.read(s.digests(), arguments, indentBy)
}

// read calls a function. A staged load holds the function's body instead, and has variables for its arguments.
func (s source) read(f schema.Object, arguments string, indentBy int) string {
	if s.IsStaged {
		return subquery(f.SQL, indentBy)
	}
	return quoteRef(f.Ref) + "(" + arguments + ")"
}

// Load asks for a refresh of some tables of one source.
type Load struct {
	Target config.Target
	Source string
	Tables []string
	// Full reloads the tables, and accepts the view as it is. Redo names partitions to rewrite.
	Full bool
	Redo []string
	// State is load_state as it has just been listed.
	State manifest.State
	// ViewVersion is a hash of the view's SQL, or "" if that is not known.
	ViewVersion string
	// IsInspected means that nobody else has written the tables, or that they have been verified since.
	IsInspected bool
	// WasVerified records the job even if nothing is written, as one that vouches for the tables.
	WasVerified bool
	// Edited names the tables that are recorded as reloaded, so that the models which read them are rewritten whole.
	Edited []string
}

// Documented is the call that every release's procedures take. It passes on nothing after Redo.
func (l Load) Documented() Call {
	return Call{l.Target.Ref(manifest.SourcePrefix + l.Source), l.values()}
}

// Reading is a call that reads load_state, as the documented procedure does.
func (l Load) Reading() Call {
	ref := l.Target.Ref(manifest.LoadPrefix + l.Source)
	return l.call(ref, datasetOf(ref).ReadState(bqsql.Value(l.Tables)))
}

// Listing is a call that is given load_state, and so pays for that table only if it writes.
func (l Load) Listing() Call {
	return l.call(l.Target.Ref(manifest.LoadPrefix+l.Source), listState(l.State, l.Tables))
}

func (l Load) values() []string {
	return []string{bqsql.Value(l.Tables), bqsql.Value(l.Full), bqsql.Value(l.Redo)}
}

func (l Load) call(ref schema.Ref, state string) Call {
	return Call{ref, append(l.values(), state, textOrNull(l.ViewVersion),
		bqsql.Value(l.IsInspected), bqsql.Value(l.WasVerified), bqsql.Value(l.Edited), bqsql.Value(false))}
}

// TableRoutines names the routines that load a table, apart from the documented procedures. The first does the work.
func TableRoutines(s compile.Source, t compile.Table) []string {
	view := sourceOf(s)
	names := []string{view.Load().Name, manifest.SaveState, manifest.ReadState}
	if !s.Detect.ReadsLog {
		return names
	}
	return append(names, tableOf(s, t).function().Ref.Name, view.keys().Ref.Name, view.digests().Ref.Name)
}
