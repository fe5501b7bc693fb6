package execute

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/outcome"
)

// modelRun serves models of any kind that have no step between them. Their tables change in one transaction.
type modelRun struct {
	Executor
	batch manifest.Nodes
	// results has one for each node of the batch.
	results []outcome.Table
	// differing names the models that a repair has to rewrite.
	differing []string
}

func (e Executor) models(ctx context.Context, batch manifest.Nodes) []outcome.Table {
	r := &modelRun{Executor: e, batch: batch, results: e.entries(batch.Names()...)}
	for _, n := range batch {
		if err := e.refusal(n); err != nil {
			r.fail(r.resultOf(n), err, usersSQL)
		}
	}
	tables := batch.Of(config.TableModel)
	if e.traits().Refreshes {
		r.checkViews(ctx)
		r.checkSeeds(ctx)
		for _, n := range batch.Where(r.isLive) {
			if err := e.checkColumns(ctx, n); err != nil {
				r.fail(r.resultOf(n), err, generatedSQL)
			}
		}
		r.refresh(ctx, tables)
	}
	if e.traits().Verifies {
		r.compare(ctx, tables)
	}
	r.skipReadersOfFailures()
	return r.results
}

// resultOf is a node's result, as the slice of one that the executor's methods take.
func (r *modelRun) resultOf(n manifest.Node) []outcome.Table {
	at := slices.IndexFunc(r.results, func(t outcome.Table) bool { return t.Table == n.Name })
	return r.results[at : at+1]
}

func (r *modelRun) isLive(n manifest.Node) bool { return !r.Blocks(r.resultOf(n)[0]) }

func (r *modelRun) skipReadersOfFailures() {
	graph := r.Nodes.Graph()
	for _, t := range r.results {
		if !r.Blocks(t) {
			continue
		}
		readers := graph.Downstream(t.Table)
		for _, n := range r.batch.Where(r.isLive) {
			if slices.Contains(readers, n.Name) {
				skip(&r.resultOf(n)[0], BlockedBy(t))
			}
		}
	}
}

// refresh brings models up to date in one transaction. If one fails, it runs again without that one and its readers.
func (r *modelRun) refresh(ctx context.Context, models manifest.Nodes) {
	r.skipReadersOfFailures()
	if models = models.Where(r.isLive); len(models) == 0 {
		return
	}
	m := r.readMetadata(ctx)
	due, rebuild, warnings := r.findDue(ctx, m, models)
	if len(due) == 0 {
		return
	}
	isOld := func(n manifest.Node) bool { return n.Origin == manifest.Upgraded }
	if len(due) > sqlgen.MaxModels || (len(due) > 1 && slices.ContainsFunc(due, isOld)) {
		r.refreshInTwo(ctx, due, sqlgen.MaxModels)
		return
	}
	if len(models) > sqlgen.MaxModels || slices.ContainsFunc(models, isOld) {
		models = due
	}

	shares := r.entries(due.Names()...)
	rows, err := r.update(ctx, shares, due, models, rebuild, m.state)
	if err != nil {
		r.recover(ctx, shares, due, err)
		return
	}
	r.book(due, shares)
	for _, n := range models {
		t := &r.resultOf(n)[0]
		at := slices.IndexFunc(rows, func(row sqlgen.RefreshRow) bool { return row.Table == n.Name })
		if at < 0 {
			continue
		}
		r.record(t, rows[at])
		t.Reloaded = t.Reloaded || (rows[at].Refreshed && slices.Contains(rebuild, n.Name))
		if warning, exists := warnings[n.Name]; exists {
			warn(t, warning)
		}
		warnIfAhead(t, n, rows[at].Config)
	}
}

// findDue chooses the models whose procedures have to run, and those of them that must be rewritten whole.
func (r *modelRun) findDue(
	ctx context.Context, m *metadata, models manifest.Nodes,
) (due manifest.Nodes, rebuild []string, warnings map[string]outcome.Problem) {
	warnings = map[string]outcome.Problem{}
	for _, n := range models {
		f := m.examine(ctx, n)
		if f.missingRows != 0 {
			warnings[n.Name] = r.rowsChanged(f.missingRows)
		}
		// A repair first compares a model that may have been edited, to tell whether it was wrong.
		f.isEdited = f.isEdited && (!r.traits().Repairs || f.isStale)
		mustRebuild := r.traits().Reloads || f.mustRebuild() || slices.Contains(r.differing, n.Name)
		if mustRebuild {
			rebuild = append(rebuild, n.Name)
		}
		built, _ := m.state.Built(n)
		readsDue := slices.ContainsFunc(built.Inputs, func(input manifest.Input) bool { return due.Has(input.Table) })
		if mustRebuild || f.isStale || readsDue || n.Model.ChecksWhenIdle {
			due = append(due, n)
		} else if t := &r.resultOf(n)[0]; t.Status == "" {
			t.Status = outcome.Unchanged
			warnIfAhead(t, n, n.Config)
		}
	}
	return due, rebuild, warnings
}

// update runs the job. Its first try takes the listed state, and runs only the due models. After a rival's write
// others may be due too, so a second try reads the state and asks them all.
func (r *modelRun) update(
	ctx context.Context, shares []outcome.Table, due, all manifest.Nodes, rebuild []string, listed manifest.State,
) ([]sqlgen.RefreshRow, error) {
	if n := due[0]; n.Origin == manifest.Upgraded { // an earlier release's procedure has its own transaction
		result, err := r.call(ctx, shares, sqlgen.CallRefresh(r.Target, n.Name, rebuild != nil), mayRetry)
		return summary[sqlgen.RefreshRow](ctx, result, err)
	}
	result, err := r.jobWithState(ctx, shares,
		sqlgen.UpdateModels(r.Target, due, rebuild, listed), sqlgen.UpdateModels(r.Target, all, rebuild, nil))
	return summary[sqlgen.RefreshRow](ctx, result, err)
}

var (
	// inModel and inState find where BigQuery says that an error arose.
	inModel = regexp.MustCompile(`\.` + manifest.BuildPrefix + `(\w+)`)
	inState = regexp.MustCompile(`\.bqflat_(save|read)_\w*state\b`)
)

// recover goes on after a transaction has failed, with as many of its models together as it can.
func (r *modelRun) recover(ctx context.Context, shares []outcome.Table, due manifest.Nodes, err error) {
	problem := r.problem(due.Names(), err, generatedSQL)
	var culprit manifest.Node
	if found := inModel.FindAllStringSubmatch(err.Error(), -1); found != nil {
		culprit, _ = due.Find(found[len(found)-1][1])
	}
	// A limit on the whole job may have been used up by the models before the one that met it.
	isJobLimit := problem.Kind == outcome.ByteCap || problem.Kind == outcome.Quota
	isOfOneModel := !inState.MatchString(err.Error()) && slices.Contains(
		[]outcome.Kind{outcome.QueryFailed, outcome.AccessDenied, outcome.NotFound, outcome.SchemaChanged, outcome.CheckFailed},
		problem.Kind)
	canGoOn := len(due) > 1 && ctx.Err() == nil
	switch {
	case canGoOn && culprit.Name != "" && (!isJobLimit || culprit.Name == due[0].Name):
		r.book(slices.Repeat(manifest.Nodes{culprit}, len(shares)), shares)
		r.fail(r.resultOf(culprit), err, generatedSQL)
		r.refresh(ctx, due)
	case canGoOn && (isJobLimit || isOfOneModel):
		r.book(due, shares)
		r.refreshInTwo(ctx, due, len(due)/2)
	default:
		r.book(due, shares)
		for _, n := range due {
			r.fail(r.resultOf(n), err, generatedSQL)
		}
	}
}

// refreshInTwo splits models that cannot share a transaction: after the given number, or in the middle if it has no more.
func (r *modelRun) refreshInTwo(ctx context.Context, models manifest.Nodes, at int) {
	if at >= len(models) {
		at = len(models) / 2
	}
	r.Log.DebugContext(ctx, fmt.Sprintf("%s: %d models need more than one transaction", r.Target.Dataset, len(models)))
	r.refresh(ctx, models[:at])
	r.refresh(ctx, models[at:])
}

// book adds each share of a job to a model's result.
func (r *modelRun) book(models manifest.Nodes, shares []outcome.Table) {
	for i, n := range models {
		t := &r.resultOf(n)[0]
		t.JobID = shares[i].JobID
		t.BytesBilled += shares[i].BytesBilled
	}
}
