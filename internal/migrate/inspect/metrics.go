package inspect

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bqflat/bqflat/internal/bqsql/suggest"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/metrics"
	"github.com/bqflat/bqflat/internal/metrics/dashboard"
	"github.com/bqflat/bqflat/internal/metrics/digest"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// metrics compiles every measure, dimension and block against the tables as they will be.
func (r *resolver) metrics(ctx context.Context) error {
	d := &r.desired
	defined, mistakes := compile.Metrics(d.Config, d.Target)
	r.report(mistakes)
	if r.mistakes != nil {
		return nil
	}
	whole, err := metrics.NewCatalog(d.Target, defined)
	if err != nil {
		return err
	}
	own := whole.Without(func(s config.MetricSet) bool { return !s.Only.Includes(d.Target) })
	own.Dashboards, mistakes = dashboard.Check(whole, own)
	r.report(mistakes)
	r.report(digest.Check(d.Config, own, time.Now()))
	d.Manifest.Metrics = own.Metrics

	planned := sqlgen.Planned{}
	for _, n := range d.Manifest.Nodes {
		if len(n.Columns) > 0 {
			planned[d.Target.Ref(n.Name)] = n.Fields()
		}
	}
	return tryEach(ctx, r, own.Sets, func(ctx context.Context, set config.MetricSet) (config.Mistakes, error) {
		_, isPlanned := planned[d.Target.Ref(set.Table)]
		if _, isConfigured := d.Config.Units.Find(set.Table); isConfigured && !isPlanned {
			return nil, nil // its model is broken, or waits for a step, and the plan says so
		}
		return r.tryMetrics(ctx, set, planned)
	})
}

// tryMetrics compiles a set in one dry run, and only if that fails, each of its expressions alone.
func (r *resolver) tryMetrics(
	ctx context.Context, set config.MetricSet, planned sqlgen.Planned,
) (ms config.Mistakes, err error) {
	table := r.desired.Target.Ref(set.Table)
	try := func(terms ...metrics.Term) (complaint string, err error) {
		sql, _ := planned.TryQuery(metrics.Trial(table, terms), table.Project)
		estimate, complaint, err := r.try(ctx, sql)
		for i, field := range estimate.Fields[:min(len(terms), len(estimate.Fields))] {
			if t := terms[i]; field.Repeated || !slices.Contains(t.Types, field.Type) {
				ms.Add(t.Pos, "%s is of type %s: %s", t.What, sqlgen.TypeOf(field), t.Fix)
			}
		}
		return complaint, err
	}
	terms := metrics.Terms(set)
	complaint, err := try(terms...)
	if warehouse.IsNotFound(err) {
		return r.missingMetricsTable(ctx, set, err), nil
	}
	for i := 0; complaint != "" && err == nil && i < len(terms); i++ {
		var own string
		if own, err = try(terms[i]); own != "" {
			if fields := planned[table]; fields != nil && strings.Contains(own, "Unrecognized name") {
				own += fmt.Sprintf(". The columns of %s are: %s", set.Table, strings.Join(fields.Names(), ", "))
			}
			ms.Add(terms[i].Pos, "%s: %s", terms[i].What, own)
		}
	}
	return ms, err
}

func (r *resolver) missingMetricsTable(ctx context.Context, set config.MetricSet, cause error) config.Mistakes {
	units, table := r.desired.Config.Units, r.desired.Target.Ref(set.Table)
	message := fmt.Sprintf("metrics %s: %v", set.Name, cause)
	if _, isConfigured := units.Find(set.Table); !isConfigured {
		if _, err := r.bq.Table(ctx, table); warehouse.IsNotFound(err) {
			if slices.ContainsFunc(units.Of(config.StepKind), func(u config.Unit) bool { return r.mayMake(u, table) }) {
				return nil // the set is checked by the first plan after that step has run
			}
			message = fmt.Sprintf("metrics %s: %s is no table or model of the config, and does not exist; %s",
				set.Name, set.Table, suggest.Hint(set.Table, units.Names()))
		}
	}
	return config.Mistakes{{Pos: set.Pos, Message: message}}
}
