package backup

import (
	"context"
	"errors"
	"fmt"
	"slices"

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
	paths, err := bqsql.Paths(o.SQL, from.Project)
	if err != nil {
		return o, fmt.Errorf("its SQL cannot be read: %w", err)
	}
	known := namesOf(r.source.manifest.objects)
	var edits []bqsql.Edit
	for _, p := range paths {
		// Where a table has its dataset's name, orders.total is a column.
		mayBeColumn := slices.Contains(known, from.Dataset) && !slices.Contains(known, p.Ref.Name)
		if p.Ref == from.Sibling(p.Ref.Name) && !mayBeColumn {
			name := bqsql.Name(r.into.Ref(p.Ref.Name).String())
			edits = append(edits, bqsql.Edit{Start: p.Start, End: p.End, Text: name})
		}
	}
	return withSQL(o, bqsql.Apply(o.SQL, edits)), nil
}

// withSQL keeps the marker of a generated procedure true of its new body.
func withSQL(o schema.Object, sql string) schema.Object {
	if role, untouched := manifest.RoleOf(o); untouched {
		o.Description = manifest.Mark(role, sql)
	}
	o.SQL = sql
	return o
}

// restoreDefinitions saves the views and routines. One that reads another can be saved only after it, so those
// that fail are tried again for as long as any other succeeds.
func (r *restore) restoreDefinitions(ctx context.Context) {
	waiting := r.definitions
	for len(waiting) > 0 {
		errs := each(len(waiting), func(i int) error { return r.save(ctx, waiting[i]) })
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
	present, exists := r.find(o)
	if exists && !present.CanBeReplacedBy(o) {
		if err := r.store.run(ctx, o.Ref.Name, sqlgen.DropObject(string(present.Kind), present.Ref)); err != nil {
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
