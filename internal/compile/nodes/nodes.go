// Package nodes turns a config into the nodes of a manifest: from the config alone, or compiled against schemas.
package nodes

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
)

// Declared lists what a config alone tells of its nodes, which is enough to see how a dataset differs from it.
func Declared(c *config.Config, target config.Target) manifest.Nodes { return Beside(c, target, nil) }

// Beside is Declared where some nodes are known already. It does not parse those models to find what they read.
func Beside(c *config.Config, target config.Target, known []string) manifest.Nodes {
	var nodes manifest.Nodes
	for _, u := range c.For(target).Units {
		if u.Kind != config.FlatTable {
			n := declared(target, u)
			if u.Kind.IsModel() && !slices.Contains(known, u.Name) {
				n.AddReads(u.Model.Reads(target)...)
			}
			nodes = append(nodes, n)
		}
		for _, t := range u.Source.Tables {
			nodes = append(nodes, declaredTable(target, u.Source, t))
		}
	}
	return nodes
}

func declared(target config.Target, u config.Unit) manifest.Node {
	n := manifest.Node{Name: u.Name, Kind: u.Kind, Inputs: u.Inputs, Checks: declaredChecks(u.Checks)}
	n.Key = uniqueKey(n.Checks)
	compilers[u.Kind].declare(&n, target, u)
	return n
}

func declaredTable(target config.Target, s config.Source, t config.Table) manifest.Node {
	view, log, _ := target.Locate(s) // loading the config reports its mistakes
	n := manifest.Node{
		Name:        t.Name.Value,
		Kind:        config.FlatTable,
		Description: t.Description,
		Owner:       manifest.Owner(view),
		Checks:      declaredChecks(t.Checks),
		Config:      target.Fingerprint(s, t),
		Source: manifest.Source{
			Name: s.Name.Value, View: view, Log: log, From: t.From.Value, Where: target.Filled(t.Where),
			Cursor: s.Cursor.Value, KeepsDeleted: s.KeepsDeleted,
		},
	}
	n.AddReads(view)
	return n
}

func declareModel(n *manifest.Node, target config.Target, u config.Unit) {
	m := u.Model
	n.Description = m.Description
	n.DefinedIn = m.File.Value
	n.Config = target.ModelFingerprint(m)
	n.Model.Incremental = m.Incremental.Value
}

func declareStep(n *manifest.Node, target config.Target, u config.Unit) {
	s := u.Step
	n.DefinedIn = cmp.Or(s.File.Value, s.Call.Value)
	n.Step = manifest.Step{WindowDays: s.WindowDays, Timeout: s.Timeout, ForEach: s.HasCompanies()}
	if s.HasCompanies() {
		table, _ := target.ParseRef(s.ForEach.Value, target.Ref("")) // its run reports a bad name
		// The tables that its rows name are known only to a run.
		access := bqsql.Scan(bqsql.FillKnown(s.SQL, target.Vars), target.Project)
		n.Writes = access.Writes
		n.AddReads(table)
		n.AddReads(access.Reads...)
		return
	}
	step, err := compile.ResolveStep(target, s, target.Vars, nil)
	if err == nil {
		*n = Step(*n, s, step)
		return
	}
	n.Step.Err = err
	if s.Call.Value != "" {
		n.Step.Calls, _, _ = compile.Callee(target, s)
	}
}

func declaredChecks(declared []config.Check) []manifest.Check {
	var checks []manifest.Check
	for _, c := range declared {
		check := manifest.Check{Name: c.Name.Value, FailIf: c.FailIf.Value, Query: c.Query.Value, Warns: c.Warn}
		if c.Unique != nil {
			check.Unique = config.Values(c.Unique)
		}
		if c.NotNull != nil {
			check.NotNull = config.Values(c.NotNull)
		}
		checks = append(checks, check)
	}
	return checks
}

// uniqueKey is the columns of the first `unique` check that fails a run. One that only warns promises nothing.
func uniqueKey(checks []manifest.Check) []string {
	for _, c := range checks {
		if c.Unique != nil && !c.Warns {
			return slices.Clone(c.Unique)
		}
	}
	return nil
}

// Table completes a declared flat table. Its key is its source's, and the position in each array.
func Table(
	n manifest.Node, target config.Target, declared config.Source, s compile.Source, t compile.Table,
) manifest.Node {
	n = withColumns(n, t)
	n.Definition = sqlgen.Definition(s, t)
	n.SQL = sqlgen.Select(s, t)
	n.Source.From = t.From
	n.Source.Routines = sqlgen.TableRoutines(s, t)
	n.Checks = withQueries(n.Checks, t.Ref, t.Checks, func(c compile.Check) map[schema.Ref]string {
		return sourceSelects(s, c)
	})
	n.Key = s.Key.Names()
	for _, array := range t.Unnests {
		n.Key = append(n.Key, array.Alias+compile.PositionSuffix)
	}
	for i, c := range t.Columns {
		n.Columns[i].SQL = c.SQL
		n.Columns[i].Formula = formula(target, declared, n.Name, c.Name)
	}
	return n
}

func formula(target config.Target, source config.Source, table, column string) string {
	for _, t := range source.Tables {
		for _, c := range t.Columns {
			if t.Name.Value == table && c.Name.Value == column {
				return target.Filled(c.SQL)
			}
		}
	}
	return ""
}

// Model completes a declared model.
func Model(n manifest.Node, m compile.Model) manifest.Node {
	n = withColumns(n, m.Table)
	n.Definition = sqlgen.ModelDefinition(m)
	n.SQL = m.Query.Text[m.Query.Tree.Pos():] // BigQuery keeps no comment before a view's query
	n.Model.Volatile = m.Volatile
	n.Model.Varies = m.Varies
	n.Model.ChecksWhenIdle = sqlgen.ChecksWhenIdle(m)
	n.Checks = withQueries(n.Checks, m.Table.Ref, m.Table.Checks, func(compile.Check) map[schema.Ref]string {
		return map[schema.Ref]string{m.Table.Ref: n.SQL}
	})
	n.Inputs = m.After
	n.AddReads(m.Query.Access(m.Table.Ref.Project).Reads...)
	return n
}

// Step completes a declared step.
func Step(n manifest.Node, declared config.Step, s compile.Step) manifest.Node {
	n.Config = s.Fingerprint
	access := s.Script.Access(s.Ref.Project)
	n.Reads, n.Writes = access.Reads, access.Writes
	kept := slices.DeleteFunc(slices.Clone(s.Checks), func(c compile.Check) bool {
		return s.Script.Transactional && !c.Warn // its rows are rolled back, and no SELECT gives them
	})
	n.Checks = withQueries(n.Checks, s.Ref, kept, func(compile.Check) map[schema.Ref]string { return nil })
	n.Step.Transactional = s.Script.Transactional
	n.Step.HasHandler = s.Script.HasHandler
	n.Step.Calls = s.Calls
	n.Step.Skip = s.Skip
	if declared.File.Value != "" {
		n.Step.LineOffset = sqlgen.StepLineOffset(s)
		n.Step.Lines = strings.Count(strings.TrimRight(declared.SQL, " \t\n"), "\n") + 1
	}
	return n
}

// withColumns gives a node a table's columns, and spells a key from a check as they do.
func withColumns(n manifest.Node, t compile.Table) manifest.Node {
	for _, c := range t.Columns {
		n.Columns = append(n.Columns, manifest.Column{Field: c.Field, Personal: c.Personal})
	}
	for i, name := range n.Key {
		column, _ := n.Fields().Find(strings.Trim(name, "`"))
		n.Key[i] = column.Name
	}
	return n
}

// AddProbes gives each volatile model a query of its present columns. The config's own tables are read
// as they were planned, so that only a change to another table shows.
func AddProbes(dataset schema.Ref, nodes manifest.Nodes) {
	planned := sqlgen.Planned{}
	for _, n := range nodes.Where(func(n manifest.Node) bool { return n.Kind.FillsTables() }) {
		planned[dataset.Sibling(n.Name)] = n.Fields()
	}
	for i, n := range nodes {
		if n.Kind == config.TableModel && n.Model.Volatile != "" {
			nodes[i].Model.Probe, _ = planned.TryQuery(n.SQL, dataset.Project)
		}
	}
}
