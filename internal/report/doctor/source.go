package doctor

import (
	"context"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/config/ultracart"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/manifest/discover"
	"github.com/bqflat/bqflat/internal/migrate/inspect"
	"github.com/bqflat/bqflat/internal/migrate/plan"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// reach checks that a table can be described, and then that it can be queried,
// which takes another permission.
func (e *exam) reach(ctx context.Context, ref schema.Ref) (table schema.Object, described, queryable bool) {
	table, err := discover.Source(ctx, e.bq, ref)
	if e.failed(err) {
		return table, false, false
	}
	if table.Location != "" && !strings.EqualFold(table.Location, e.Config.Location) {
		e.find(WrongLocation, locationFix, "The dataset %s.%s is in %s, and jobs run in %s.", ref.Project,
			ref.Dataset, table.Location, e.Config.Location)
		return table, true, false
	}
	_, err = e.bq.DryRun(ctx, sqlgen.TryRead(ref))
	return table, true, warehouse.NeedsFilter(err) || !e.failed(err)
}

// source checks a source of the config. It is sound if apply could install it.
func (e *exam) source(ctx context.Context, declared config.Source) (source compile.Source, sound bool) {
	viewRef, logRef, unlocated := e.target.Locate(declared)
	if unlocated != nil {
		return source, false // among the config's mistakes
	}
	view, described, queryable := e.reach(ctx, viewRef)
	var log schema.Object
	hasLog := !declared.Detect.ReadsLog
	if !hasLog {
		log, hasLog, _ = e.reach(ctx, logRef)
	}
	if !described {
		e.note("The fields, key and cost of %s were not checked.", viewRef)
		return source, false
	}
	if !hasLog {
		log.Fields = asLog(view.Fields)
	}

	source, mistakes := compile.Resolve(e.target, declared, view.Fields, log.Fields)
	if queryable && hasLog {
		desired, found, err := inspect.Source(ctx, e.bq, plan.Desired{Config: e.Config, Target: e.target}, declared)
		if mistakes.Join(found); !e.failed(err) && mistakes == nil && len(desired.Sources) == 1 {
			source, sound = desired.Sources[0], true
		}
	}
	for _, mistake := range mistakes {
		if e.wasApplied(declared) {
			e.find(outcome.SchemaChanged,
				"The source has changed since the config was applied. Correct that line, then run `bqflat apply`.",
				"%s", mistake)
		} else {
			e.failed(config.Mistakes{mistake})
		}
	}

	if queryable {
		e.data(ctx, e.target, declared, source)
	} else {
		e.note("The key and cost of %s were not checked.", viewRef)
	}
	return source, sound
}

// asLog stands in for the schema of a log that is out of reach, so that its view can still be checked.
func asLog(view schema.Fields) schema.Fields {
	return append(slices.Clip(view), schema.Field{Name: ultracart.RecordTime, Type: schema.Datetime},
		schema.Field{Name: ultracart.IsDelete, Type: schema.Bool})
}

// wasApplied reports whether a source's tables were installed as the config has
// them now. Then a mistake in them comes from the source, and not from an edit.
func (e *exam) wasApplied(declared config.Source) bool {
	return !slices.ContainsFunc(declared.Tables, func(t config.Table) bool {
		n, _ := e.nodes.Find(t.Name.Value)
		return n.Origin == manifest.Unapplied || n.IsBehindConfig(n.Config)
	})
}

// warehouseView checks a view that a hand-written procedure reads, if it is one of UltraCart's.
func (e *exam) warehouseView(ctx context.Context, ref schema.Ref, view schema.Object) {
	merchant, isUltraCart := ultracart.MerchantOf(ref.Project)
	_, known := ultracart.Lookup(ref.Name)
	if !known || !isUltraCart || !slices.Contains(ultracart.Warehouses(), ref.Dataset) {
		return
	}
	target := e.target
	target.Merchant, target.Warehouse = merchant, ref.Dataset
	declared := config.Source{Name: config.Text{Value: ref.Name}, Detect: config.Digest}
	// A key that is not there is not checked.
	source, _ := compile.Resolve(target, declared, view.Fields, asLog(view.Fields))
	e.data(ctx, target, declared, source)
}
