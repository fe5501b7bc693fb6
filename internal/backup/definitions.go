package backup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// moved returns an object as it is to be in the dataset that is restored into. Where that is not the one it came
// from, its SQL is made to name the new one: a view must show the restored rows, and a procedure must not write to
// the real tables. The error says why it cannot be moved.
func (r *restore) moved(o schema.Object) (schema.Object, error) {
	from := o.Ref
	o.Ref = r.into.Ref(from.Name)
	switch {
	case o.Ref == from || o.SQL == "":
		return o, nil
	case !o.HasGoogleSQL() && o.Kind == schema.FunctionKind:
		return o, nil // such a function reads no table
	case !r.request.InPlace && (!o.HasGoogleSQL() || bqsql.IsDynamic(o.SQL)):
		return o, errors.New("the tables that it names cannot be seen, so its copy could reach the real ones")
	case !o.HasGoogleSQL():
		return o, nil
	}
	sql, err := r.movedSQL(o.SQL)
	if err != nil {
		return o, fmt.Errorf("its SQL cannot be read: %w", err)
	}
	return withSQL(o, sql), nil
}

func (r *restore) movedSQL(sql string) (string, error) {
	from := r.source.origin()
	paths, err := bqsql.Paths(sql, from.Project)
	if err != nil || from == r.into.Ref("") {
		return sql, err
	}
	known := namesOf(r.source.objects)
	var edits []bqsql.Edit
	for _, p := range paths {
		// Where a table has its dataset's name, orders.total is a column.
		mayBeColumn := slices.Contains(known, from.Dataset) && !slices.Contains(known, p.Ref.Name)
		if p.Ref != from.Sibling(p.Ref.Name) || mayBeColumn {
			continue
		}
		// A last part that stands alone is the table's alias, so it must stay apart.
		name := bqsql.Name(r.into.FullDataset()) + "." + bqsql.Name(p.Ref.Name)
		if strings.HasSuffix(sql[p.Start:p.End], "."+p.Ref.Name+"`") {
			name = bqsql.Name(r.into.Ref(p.Ref.Name).String())
		}
		edits = append(edits, bqsql.Edit{Start: p.Start, End: p.End, Text: name})
	}
	return bqsql.Apply(sql, edits), nil
}

// needs lists the names in its own dataset that an object's SQL uses.
func needs(o schema.Object) (names []string) {
	paths, _ := bqsql.Paths(o.SQL, o.Ref.Project) // what cannot be read is not known to need anything
	for _, p := range paths {
		if p.Ref == o.Ref.Sibling(p.Ref.Name) {
			names = append(names, p.Ref.Name)
		}
	}
	return names
}

// withNeeded returns the named objects, and those that they need, at any depth, if mayAdd accepts them.
func withNeeded(objects []schema.Object, names []string, mayAdd func(schema.Object) bool) []schema.Object {
	chosen := make([]bool, len(objects))
	var choose func(matches func(schema.Object) bool)
	choose = func(matches func(schema.Object) bool) {
		for i, o := range objects {
			if !chosen[i] && matches(o) {
				chosen[i] = true
				needed := needs(o)
				choose(func(o schema.Object) bool { return slices.Contains(needed, o.Ref.Name) && mayAdd(o) })
			}
		}
	}
	choose(func(o schema.Object) bool { return slices.Contains(names, o.Ref.Name) })
	var all []schema.Object
	for i, o := range objects {
		if chosen[i] {
			all = append(all, o)
		}
	}
	return all
}

// withSQL keeps the marker of a generated procedure true of its new body.
func withSQL(o schema.Object, sql string) schema.Object {
	if role, untouched := manifest.RoleOf(o); untouched {
		o.Description = manifest.Mark(role, sql)
	}
	o.SQL = sql
	return o
}

// restoreDefinitions saves the views and routines. BigQuery compiles all but the procedures as they are saved, so a
// procedure is left out here if something that it needs did not come back.
func (r *restore) restoreDefinitions(ctx context.Context) {
	isProcedure := func(o schema.Object) bool { return o.Kind == schema.ProcedureKind }
	r.saveAll(ctx, slices.DeleteFunc(slices.Clone(r.definitions), isProcedure))
	procedures := slices.DeleteFunc(slices.Clone(r.definitions), func(o schema.Object) bool { return !isProcedure(o) })
	for before := 0; before != len(procedures); {
		before = len(procedures)
		procedures = slices.DeleteFunc(procedures, r.skipIfBroken)
	}
	r.saveAll(ctx, procedures)
}

func (r *restore) skipIfBroken(o schema.Object) bool {
	needed := needs(o)
	for _, item := range r.items {
		_, exists := r.present.find(schema.Object{Ref: r.into.Ref(item.Name), Kind: item.Kind})
		if !exists && item.Status != Restored && slices.Contains(needed, item.Name) {
			r.note(o, Skipped, "it needs "+item.Name+", which was not restored")
			return true
		}
	}
	return false
}

// saveAll tries those that fail again for as long as any other succeeds, since one may read another.
func (r *restore) saveAll(ctx context.Context, waiting []schema.Object) {
	for len(waiting) > 0 {
		errs := warehouse.Each(waiting, func(_ int, o schema.Object) error { return r.save(ctx, o) })
		isStuck := !slices.Contains(errs, nil)
		var again []schema.Object
		for i, o := range waiting {
			if errs[i] == nil || isStuck {
				r.record(o, errs[i])
			} else {
				again = append(again, o)
			}
		}
		waiting = again
	}
}

func (r *restore) save(ctx context.Context, o schema.Object) error {
	present, exists := r.present.find(o)
	if exists && !present.CanBeReplacedBy(o) {
		if err := r.store.run(ctx, o.Ref.Name, sqlgen.DropObject(present)); err != nil {
			return err
		}
		exists = false
	}
	err := r.store.bq.SaveObject(ctx, o, exists)
	if warehouse.IsDuplicate(err) && r.request.InPlace {
		return r.store.bq.SaveObject(ctx, o, true) // an earlier try made it, and its answer was lost
	}
	return err
}
