package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/manifest"
)

// describe returns a change that sets the descriptions and labels which the config gives and an object lacks, if
// there are any. It removes none.
func describe(kind Object, t compile.Table, have schema.Object) []Change {
	var missing schema.Metadata
	var parts []string
	if t.Description != "" && t.Description != have.Description {
		missing.Description = t.Description
		parts = append(parts, "its description")
	}
	for _, label := range t.Labels {
		if !slices.Contains(have.Labels, label) {
			missing.Labels = append(missing.Labels, label)
			parts = append(parts, "the label "+label.Key)
		}
	}
	for _, c := range t.Columns {
		if f, exists := have.Fields.Find(c.Name); exists && c.Described && f.Description != c.Description {
			missing.Columns = append(missing.Columns, c.Field)
		}
	}
	if missing.Columns != nil {
		parts = append(parts, "the description of "+list(missing.Columns.Names()))
	}
	if parts == nil {
		return nil
	}
	detail := "set " + strings.Join(parts, "; ")
	return []Change{{Action: Describe, Kind: kind, Name: t.Ref.Name, Detail: detail, Metadata: missing}}
}

// keepingMetadata gives a table that is to replace another the descriptions and
// labels of that one, wherever the config gives none.
func keepingMetadata(t compile.Table, have schema.Object) compile.Table {
	if t.Description == "" && !manifest.IsDefaultDescription(have.Description) {
		t.Description = have.Description
	}
	if t.KeepsCluster && hasColumns(t, have.Cluster) {
		t.Cluster = have.Cluster
	}
	t.Labels = slices.Clone(t.Labels)
	for _, label := range have.Labels {
		isGiven := slices.ContainsFunc(t.Labels, func(own schema.Label) bool { return own.Key == label.Key })
		if !isGiven && label.Key != compile.MasterLabel {
			t.Labels = append(t.Labels, label)
		}
	}
	t.Columns = slices.Clone(t.Columns)
	for i, c := range t.Columns {
		if f, _ := have.Fields.Find(c.Name); !c.Described {
			t.Columns[i].Description = cmp.Or(f.Description, c.Description)
		}
	}
	return t
}
