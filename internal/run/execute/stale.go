package execute

import (
	"context"
	"slices"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/manifest/discover"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// metadata is what can be read of a dataset for free, each part once. It is out of date after any job.
type metadata struct {
	bq      *warehouse.Client
	target  config.Target
	state   manifest.State
	tables  map[string]schema.Object
	writers discover.Writers
}

// readMetadata lists the state. If it cannot, every model is due, and its procedure reports why.
func (e Executor) readMetadata(ctx context.Context) *metadata {
	state, err := discover.State(ctx, e.BQ, e.Target)
	if err != nil {
		state = nil
	}
	return &metadata{e.BQ, e.Target, state, map[string]schema.Object{}, discover.NewWriters(e.BQ)}
}

func (m *metadata) table(ctx context.Context, name string) (schema.Object, error) {
	if table, isKnown := m.tables[name]; isKnown {
		return table, nil
	}
	table, err := m.bq.Table(ctx, m.target.Ref(name))
	if err == nil {
		m.tables[name] = table
	}
	return table, err
}

// isOwnWrite reports whether a table is known to have been last modified by the job that its state row names.
func (m *metadata) isOwnWrite(ctx context.Context, table schema.Object, row manifest.StateRow) bool {
	return m.writers.Last(ctx, table, row) == discover.OwnJob
}

// findings are what metadata shows of a model.
type findings struct {
	// isStale means that the state does not show it to be up to date.
	isStale bool
	// missingRows is how many fewer rows it has than it was left with.
	missingRows int64
	// isEdited means that someone else may have written it since, and editedInputs that they have written those.
	isEdited     bool
	editedInputs []string
	// isUntouched proves that it holds what its SELECT gave on its inputs as they are.
	isUntouched bool
}

// mustRebuild reports a change that the state does not show, so that the model's procedure would miss it.
func (f findings) mustRebuild() bool {
	return f.missingRows != 0 || f.isEdited || f.editedInputs != nil
}

// examine finds out for free what a model needs.
func (m *metadata) examine(ctx context.Context, n manifest.Node) findings {
	built, isBuilt := m.state.Built(n)
	if !isBuilt || built.Config == "" || n.Model.Volatile != "" {
		return findings{isStale: true}
	}
	table, err := m.table(ctx, n.Name)
	if err != nil {
		return findings{isStale: true, isEdited: true}
	}
	changed := m.state.ChangedInputs(built)
	f := findings{
		isStale:     changed != nil,
		missingRows: built.Rows - table.Rows,
		isEdited:    built.Job != "" && !m.isOwnWrite(ctx, table, built), // old releases named no job
	}
	for _, input := range built.Inputs {
		table, err := m.table(ctx, input.Table)
		if warehouse.IsNotFound(err) || (err == nil && !table.Modified.After(built.UpdatedAt)) {
			continue // a function is no table
		}
		row := append(m.state.Rows(input.Table), manifest.StateRow{})[0]
		isChanged := slices.ContainsFunc(changed, func(c manifest.Input) bool { return c.Table == input.Table })
		isExplained := (row.Job == "" && isChanged) || m.isOwnWrite(ctx, table, row)
		if err != nil || !isExplained {
			f.editedInputs = append(f.editedInputs, input.Table)
		}
	}
	f.isUntouched = built.Job != "" && !f.isStale && !f.mustRebuild()
	return f
}
