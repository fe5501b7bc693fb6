// Package upgrade learns nodes from the text of procedures: hand-written ones, and those that releases 427af21
// and 9362d6c installed, which stored no manifest. Nothing else reads facts from a procedure. It does no I/O.
package upgrade

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/routine"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
)

// Nodes gives the nodes that a stored manifest lacks: one for each other refresh_<name>(BOOL) among some procedures,
// and in a dataset without a manifest, one for each view and function that the state marks as bqflat's.
// The procedures are by name, and include the workers that those call.
func Nodes(stored manifest.Manifest, procedures map[string]schema.Object, state manifest.State) manifest.Nodes {
	var tables, derived manifest.Nodes
	for _, routineName := range slices.Sorted(maps.Keys(procedures)) {
		p := procedures[routineName]
		name, isRefresh := strings.CutPrefix(routineName, manifest.RefreshPrefix)
		if !isRefresh || name == "" || stored.Nodes.Has(name) || len(p.Arguments) != 1 || p.Arguments[0].Type != schema.Bool {
			continue
		}
		switch role, untouched := manifest.RoleOf(p); {
		case role == manifest.RetiredRole:
		case role == manifest.TableRole && untouched:
			tables = append(tables, flatTable(name, procedures[workerOf(p)], p))
		case role == manifest.ModelRole && untouched:
			derived = append(derived, model(name, p))
		case role == manifest.StepRole:
			derived = append(derived, step(name, procedures[manifest.StepPrefix+name], p))
		default:
			tables = append(tables, handWritten(name, p))
		}
	}
	for i, n := range derived {
		if n.Step.Unordered { // one such step alone can safely run after every table
			derived[i].Inputs = tables.Names()
			derived[i].Step.Unordered = len(derived) > 1
		}
	}
	for _, row := range state {
		if kind := row.Kind(); stored.Version == 0 && kind.IsVirtual() && !slices.Concat(tables, derived).Has(row.Table) {
			derived = append(derived,
				manifest.Node{Name: row.Table, Kind: kind, Config: row.Config, Definition: row.Definition})
		}
	}
	nodes := slices.Concat(tables, derived)
	for i := range nodes {
		nodes[i].Origin = manifest.Upgraded
	}
	return nodes
}

var (
	workerCall  = regexp.MustCompile(`\.(` + manifest.SourcePrefix + `\w+)`)
	runsAfter   = regexp.MustCompile(`-- Runs after: \[(.*)\]`)
	configHash  = regexp.MustCompile(`'(\w{16})' AS config`)
	modelHash   = regexp.MustCompile(`'(\w{16})' AS definition|bqflat_definition = '(\w{16})'`)
	tableHashes = regexp.MustCompile(`\('(\w+)', '(\w{16})', '(\w{16})'\)`)
)

// captured returns what the groups of a pattern first match in a procedure, or "".
func captured(pattern *regexp.Regexp, p schema.Object) string {
	if m := pattern.FindStringSubmatch(p.SQL); m != nil {
		return strings.Join(m[1:], "")
	}
	return ""
}

func workerOf(refresh schema.Object) string { return captured(workerCall, refresh) }

func flatTable(name string, worker, refresh schema.Object) manifest.Node {
	n := manifest.Node{Name: name, Kind: config.FlatTable, SQL: routine.Selects(worker)[name]}
	n.Source.Name = strings.TrimPrefix(workerOf(refresh), manifest.SourcePrefix)
	for _, m := range tableHashes.FindAllStringSubmatch(worker.SQL, -1) {
		if m[1] == name {
			n.Definition, n.Config = m[2], m[3]
		}
	}
	// A check may read anything, so only the statements that fill the tables count.
	if body, _ := routine.Parse(worker); len(body.Copies) > 0 {
		n.Source.View = body.Copies[0]
		n.Owner = manifest.Owner(n.Source.View)
		n.AddReads(n.Source.View)
	}
	return n
}

func upstream(p schema.Object) []string {
	return strings.Fields(strings.ReplaceAll(captured(runsAfter, p), ",", " "))
}

func model(name string, p schema.Object) manifest.Node {
	n := manifest.Node{
		Name:       name,
		Kind:       config.TableModel,
		DefinedIn:  p.Ref.String(),
		Inputs:     upstream(p),
		Config:     captured(configHash, p),
		Definition: captured(modelHash, p),
		SQL:        routine.Selects(p)[name],
	}
	n.AddReads(bqsql.Scan(n.SQL, p.Ref.Project).Reads...)
	return n
}

func step(name string, worker, refresh schema.Object) manifest.Node {
	n := handWritten(name, worker)
	n.Kind = config.StepKind
	n.Inputs = upstream(refresh)
	n.Config = captured(configHash, worker)
	n.Step.Unordered = !runsAfter.MatchString(refresh.SQL)
	return n
}

func handWritten(name string, p schema.Object) manifest.Node {
	n := manifest.Node{Name: name, Kind: config.ProcedureKind, DefinedIn: p.Ref.String()}
	access := bqsql.Scan(p.SQL, p.Ref.Project)
	n.Reads, n.Writes = access.Reads, access.Writes
	return n
}
