package sqlgen

import (
	"slices"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
)

// Staging says that a source's tables are loaded into their staging tables.
type Staging struct {
	// Live names those that already have rows of their own, and Keyed those of
	// them that also have the columns of the source's key and partition.
	Live, Keyed []string
	// SameRows names those whose new definition should give each key the rows that it has.
	SameRows []string
	// Siblings names the source's other guarded tables, whose state says how the view used to be.
	Siblings []string
	// AllowLoss turns the guard off.
	AllowLoss bool
}

// Witnesses names the tables whose last accepted load the row guard may measure from.
func (s source) Witnesses() []string {
	return append(namesOf(s.tablesWhere(func(t table) bool { return !t.Unguarded })), s.Staging.Siblings...)
}

// CreateStaging makes a table's staging table, empty and without a state row.
func CreateStaging(t compile.Table) string { return render("create staging", table{Table: t}) }

// LoadStaging is a script that loads the staging tables of a source's tables. It
// is the source's own procedure, without the checks, which may read other staging tables.
func LoadStaging(s compile.Source, staging Staging) string {
	s.Tables = slices.Clone(s.Tables)
	var names []string
	for i := range s.Tables {
		s.Tables[i].Checks = nil
		names = append(names, s.Tables[i].Ref.Name)
	}
	view := sourceOf(s)
	view.IsStaged, view.Staging = true, staging
	load := Load{Tables: names, Full: staging.AllowLoss, Redo: []string{All}, IsInspected: true}
	sql, _ := load.call(view.Load(), view.ReadState(bqsql.Value(names))).Inline(view.loadProcedure()) // they match
	return sql
}

// Fill replaces a table's rows with those of its staging table, in one transaction.
func Fill(t compile.Table) string { return render("fill", table{Table: t}) }

// Swap puts a staging table in the place of its table, which becomes old.
func Swap(t compile.Table, old schema.Ref) string {
	return render("swap", struct {
		Table table
		Old   string
	}{table{Table: t}, old.Name})
}

// SwapForView puts a staging table in the place of a view.
func SwapForView(view schema.Ref) string {
	staging := manifest.Staging(view)
	return UnsetOption(staging, "expiration_timestamp") + ";\n" + DropView(view, config.ViewModel) + "\n" +
		RenameTable(staging, view.Name)
}

// DropStaging removes a staging table, and its state row.
func DropStaging(staging schema.Ref) string {
	state := withNames{staging.Sibling(manifest.StateTable), []string{staging.Name}}
	return DropTable(staging) + "\n" + render("forget state", state)
}

// Trial is a script that tries all of a table's checks, on its staging table if it
// is among the staged. With mustHaveRows, it also fails if there are no rows.
func Trial(t compile.Table, staged []schema.Ref, mustHaveRows bool) string {
	from := t.Ref
	if slices.Contains(staged, t.Ref) {
		from = manifest.Staging(t.Ref)
	}
	checks := checksOn(t.Ref, t.Checks)
	for i := range checks {
		checks[i].From = from
		if checks[i].Query != "" {
			checks[i].Query = readStaged(checks[i].Query, t.Ref.Project, staged)
		}
	}
	return render("trial", struct {
		Table        string
		From         schema.Ref
		MustHaveRows bool
		Checks       checkList
	}{t.Ref.Name, from, mustHaveRows, checks})
}

// readStaged makes a query read the staging tables of those that are staged.
func readStaged(query, project string, staged []schema.Ref) string {
	uses, _ := bqsql.Tables(query) // it has been parsed before
	var edits []bqsql.Edit
	for _, use := range uses {
		ref, err := schema.ParseRef(use.Name, schema.Ref{Project: project})
		if err == nil && slices.Contains(staged, ref) && !use.ReadsHistory {
			edits = append(edits, use.Rename(manifest.Staging(ref).String()))
		}
	}
	return bqsql.Apply(query, edits)
}
