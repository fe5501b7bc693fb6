package migrate

import (
	"context"
	"fmt"
	"slices"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/manifest/lineage"
	"github.com/bqflat/bqflat/internal/migrate/plan"
)

func canBreak(c plan.Change) bool {
	return len(c.Withdraws) > 0 || (c.Action == plan.Drop && !manifest.IsStaging(c.Name))
}

// nameBreaks adds to each change the views and routines of other people that it would break. It reads the whole
// project's, so only if a change drops or retypes something.
func (a Applier) nameBreaks(ctx context.Context, datasets []Dataset) {
	isAffected := func(d Dataset) bool { return slices.ContainsFunc(d.Changes, canBreak) }
	if !slices.ContainsFunc(datasets, isAffected) {
		return
	}
	graph, err := lineage.Read(ctx, a.BQ, a.Config.Project, nil)
	if err != nil {
		return // the caller was told to stop
	}
	for i := range datasets {
		d := &datasets[i]
		if !isAffected(*d) {
			continue
		}
		if len(graph.Gaps) > 0 {
			d.Notes = append(d.Notes, fmt.Sprintf("More may break than is named. %s", graph.Gaps[0]))
		}
		for n, c := range d.Changes {
			if canBreak(c) {
				d.Changes[n].Breaks = a.broken(graph, d, c)
			}
		}
	}
}

func (a Applier) broken(graph lineage.Graph, d *Dataset, c plan.Change) []string {
	ref := d.target.Ref(c.Name)
	readers := graph.UsersOfColumns(ref, c.Withdraws)
	// A model that changes its kind is dropped and made again.
	if _, stays := a.Config.Units.Find(c.Name); c.Action == plan.Drop && !stays {
		readers = graph.Downstream(ref)
	}
	var names []string
	for _, o := range readers {
		if !a.isOurs(d, o) {
			names = append(names, o.Ref.Dataset+"."+o.Ref.Name)
		}
	}
	slices.Sort(names)
	return names
}

// isOurs reports an object that the plan itself compiles, replaces or drops.
func (a Applier) isOurs(d *Dataset, o schema.Object) bool {
	if manifest.IsCombined(o.Description) && o.Ref == a.Config.CombinedTarget().Ref(o.Ref.Name) {
		return true
	}
	role, _ := manifest.RoleOf(o)
	_, isConfigured := a.Config.Units.Find(o.Ref.Name)
	isChanged := slices.ContainsFunc(d.Changes, func(c plan.Change) bool { return c.Name == o.Ref.Name })
	return o.Ref == d.target.Ref(o.Ref.Name) && (role != manifest.HandWritten || isConfigured || isChanged)
}
