package warehouse

import (
	"cmp"
	"context"
	"slices"
	"time"

	api "google.golang.org/api/bigquery/v2"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

// Nothing in this file runs a job.

// Objects describes the tables and views of the dataset that ref is in, and then its routines, each by name.
func (c *Client) Objects(ctx context.Context, ref schema.Ref) ([]schema.Object, error) {
	return c.objects(ctx, ref, "")
}

// Definitions is Objects for only the views and routines, which in a dataset of many tables is far quicker.
func (c *Client) Definitions(ctx context.Context, ref schema.Ref) ([]schema.Object, error) {
	return c.objects(ctx, ref, "VIEW")
}

func (c *Client) objects(ctx context.Context, ref schema.Ref, typeSuffix string) ([]schema.Object, error) {
	tables, err := c.listTables(ctx, ref, typeSuffix)
	if err != nil {
		return nil, err
	}
	routines, err := c.Routines(ctx, ref)
	if err != nil {
		return nil, err
	}
	slices.Sort(tables)
	slices.Sort(routines)

	objects := make([]schema.Object, len(tables)+len(routines))
	errs := Each(slices.Concat(tables, routines), func(i int, name string) (err error) {
		describe := c.Table
		if i >= len(tables) {
			describe = c.Procedure
		}
		if objects[i], err = describe(ctx, ref.Sibling(name)); IsNotFound(err) {
			return nil // dropped since it was listed
		}
		return err
	})
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(objects, func(o schema.Object) bool { return o.Kind == "" }), nil
}

// SaveObject makes a view, a routine or an external table. With replace, it takes the place of one that exists.
func (c *Client) SaveObject(ctx context.Context, o schema.Object, replace bool) error {
	if o.Kind.IsRoutine() {
		return c.saveRoutine(ctx, o, replace)
	}
	table, err := decode[api.Table](o)
	if err != nil {
		return err
	}
	described := table.Schema
	if table.View != nil {
		table.View.Query = o.SQL
		table.View.ForceSendFields = []string{"UseLegacySql"} // its default is true
	}
	if table.MaterializedView != nil {
		table.MaterializedView.Query = o.SQL
	}
	if o.SQL != "" && (table.View == nil || !table.View.UseExplicitColumnNames) {
		table.Schema = nil // it follows from the query
	}
	saved, err := c.saveTable(ctx, o.Ref, table, replace)
	if err != nil || saved.Schema == nil || described == nil {
		return err
	}
	if !copyDescriptions(saved.Schema.Fields, described.Fields) {
		return nil
	}
	patch := &api.Table{Schema: saved.Schema}
	_, err = send(ctx, c, c.api.Tables.Patch(o.Ref.Project, o.Ref.Dataset, o.Ref.Name, patch))
	return err
}

// CreateEmpty makes a table with another's columns and layout, which expires.
func (c *Client) CreateEmpty(ctx context.Context, ref schema.Ref, like schema.Object, expires time.Time) error {
	original, err := decode[api.Table](like)
	if err != nil {
		return err
	}
	table := api.Table{
		Schema:              original.Schema,
		Clustering:          original.Clustering,
		RangePartitioning:   original.RangePartitioning,
		DefaultCollation:    original.DefaultCollation,
		DefaultRoundingMode: original.DefaultRoundingMode,
		ExpirationTime:      expires.UnixMilli(),
	}
	if p := original.TimePartitioning; p != nil {
		table.TimePartitioning = &api.TimePartitioning{Field: p.Field, Type: p.Type}
	}
	_, err = c.saveTable(ctx, ref, table, false)
	return err
}

func (c *Client) saveTable(ctx context.Context, ref schema.Ref, table api.Table, replace bool) (*api.Table, error) {
	table.TableReference = &api.TableReference{ProjectId: ref.Project, DatasetId: ref.Dataset, TableId: ref.Name}
	if replace {
		return send(ctx, c, c.api.Tables.Update(ref.Project, ref.Dataset, ref.Name, &table))
	}
	return send(ctx, c, c.api.Tables.Insert(ref.Project, ref.Dataset, &table))
}

func copyDescriptions(to, from []*api.TableFieldSchema) (changed bool) {
	for _, field := range to {
		at := slices.IndexFunc(from, func(f *api.TableFieldSchema) bool { return f.Name == field.Name })
		if at < 0 {
			continue
		}
		below := copyDescriptions(field.Fields, from[at].Fields)
		changed = changed || below || field.Description != from[at].Description
		field.Description = from[at].Description
	}
	return changed
}

func (c *Client) saveRoutine(ctx context.Context, o schema.Object, replace bool) error {
	ref := o.Ref
	routine, err := decode[api.Routine](o)
	if err != nil {
		return err
	}
	routine.RoutineReference = &api.RoutineReference{
		ProjectId: ref.Project,
		DatasetId: ref.Dataset,
		RoutineId: ref.Name,
	}
	routine.DefinitionBody, routine.Description = o.SQL, o.Description
	if o.Kind == schema.ProcedureKind {
		routine.ForceSendFields = []string{"StrictMode"} // what it names need not exist yet
	}
	if replace {
		_, err = send(ctx, c, c.api.Routines.Update(ref.Project, ref.Dataset, ref.Name, &routine))
	} else {
		_, err = send(ctx, c, c.api.Routines.Insert(ref.Project, ref.Dataset, &routine))
	}
	return err
}
