// Package manifest describes what a dataset holds: its nodes, their graph and their state, and the names and
// markers of bqflat's objects. It does no I/O.
package manifest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/config"
)

// Version is the format of the stored manifest. A release reads its own and all earlier ones.
const Version = 1

// Manifest is what apply last put in a dataset. Its JSON is stored in Table, so fields are only ever added.
type Manifest struct {
	Version int     `json:"version"`
	Nodes   Nodes   `json:"nodes"`
	Metrics Metrics `json:"metrics,omitzero"`
	// Branch is the one that the dataset was applied as, or "".
	Branch string `json:"branch,omitempty"`
}

// Metrics are one merchant's figures and dashboards, with the variables filled in.
type Metrics struct {
	// TimeZone is where the merchant's days begin and end.
	TimeZone string `json:"time_zone,omitempty"`
	// Currency is that of the sets which have no column for it, or "" if it is not known.
	Currency   string             `json:"currency,omitempty"`
	Sets       []config.MetricSet `json:"sets,omitempty"`
	Dashboards []config.Dashboard `json:"dashboards,omitempty"`
}

// Part is a row of Table. The texts of all the parts, in order, are the manifest's JSON.
type Part struct {
	Number int64  `bigquery:"part"`
	Text   string `bigquery:"json"`
}

// partRunes keeps a part within one statement, whatever quoting adds.
const partRunes = 80_000

// Parts gives the rows that store the manifest.
func (m Manifest) Parts() []Part {
	m.Version = Version
	m.Nodes = slices.Clone(m.Nodes)
	for i, n := range m.Nodes {
		if n.Kind.Traits().LoadedByApply {
			m.Nodes[i].SQL = "" // the table has its rows
		}
	}
	text, _ := json.Marshal(m) // it has only plain values
	var parts []Part
	for runes := range slices.Chunk([]rune(string(text)), partRunes) {
		parts = append(parts, Part{Number: int64(len(parts) + 1), Text: string(runes)})
	}
	return parts
}

// Parse reads the rows of Table, in any order.
func Parse(parts []Part) (Manifest, error) {
	slices.SortFunc(parts, func(a, b Part) int { return int(a.Number - b.Number) })
	var text strings.Builder
	for _, part := range parts {
		text.WriteString(part.Text)
	}
	var m Manifest
	if err := json.Unmarshal([]byte(text.String()), &m); err != nil {
		return Manifest{}, fmt.Errorf("%s is damaged: %w", Table, err)
	}
	if m.Version > Version {
		return Manifest{}, fmt.Errorf("%s has format %d, from a later release than this one, which reads up to %d",
			Table, m.Version, Version)
	}
	return m, nil
}

// WithConfig lays the nodes that a config declares beside those that the dataset holds. What the dataset holds
// is what runs. Each node learns what the config wants of it, and the config's other nodes are added as Unapplied.
func (m Manifest) WithConfig(dataset schema.Ref, declared Nodes) Manifest {
	var nodes Nodes
	for _, wanted := range declared {
		n, isHeld := m.Nodes.Find(wanted.Name)
		switch {
		case !isHeld || n.Kind == config.ProcedureKind || wanted.Step.ForEach:
			n = wanted
			n.Origin = Unapplied
		case n.Origin == Upgraded && n.Kind == wanted.Kind:
			n = n.describedBy(wanted)
		}
		n.Step.Timeout = wanted.Step.Timeout // a limit on the run needs no apply
		n.Wanted = &wanted
		nodes = append(nodes, n)
	}
	// The other nodes go after the sources, as a model may read a hand-written procedure's table.
	others := m.Nodes.Where(func(n Node) bool {
		isCalled := slices.ContainsFunc(declared, func(step Node) bool {
			return step.Step.Calls == dataset.Sibling(RefreshPrefix+n.Name)
		})
		return !declared.Has(n.Name) && !n.Step.ForEach && !isCalled
	})
	m.Nodes = slices.Insert(nodes, len(declared.Of(config.FlatTable)), others...).Link(dataset)
	return m
}

// describedBy fills in what a procedure's text does not tell, from the config's node of the same kind.
func (n Node) describedBy(wanted Node) Node {
	described := wanted
	described.Origin = n.Origin
	described.Owner = n.Owner
	described.Config = n.Config
	described.Definition = n.Definition
	described.SQL = n.SQL
	described.Source.Name = n.Source.Name
	described.Model.Volatile = n.Model.Volatile
	described.AddReads(n.Reads...)
	return described
}
