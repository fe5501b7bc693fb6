// Package lineage finds what reads what, from the SQL of a project's views and routines, whoever wrote them.
package lineage

import (
	"context"
	"fmt"
	"slices"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// Graph is a project's objects, and which of them name which. A name in a procedure may be one that it writes.
type Graph struct {
	Objects []schema.Object
	// Gaps say where a reader may be that the graph lacks.
	Gaps    []string
	readers map[schema.Ref][]schema.Object
}

// Read describes every object of some datasets, and the views and routines of the rest of their project. It runs
// no job. Only a failure in one of the given datasets is an error.
func Read(ctx context.Context, bq *warehouse.Client, project string, datasets []schema.Ref) (Graph, error) {
	g := Graph{readers: map[schema.Ref][]schema.Object{}}
	for _, dataset := range datasets {
		objects, err := bq.Objects(ctx, dataset)
		if err != nil {
			return g, err
		}
		g.add(objects)
	}
	others, err := bq.Datasets(ctx, project)
	if err != nil {
		g.Gaps = append(g.Gaps, fmt.Sprintf("The datasets of %s could not be listed: %v", project, err))
	}
	for _, name := range others {
		dataset := schema.Ref{Project: project, Dataset: name}
		if slices.Contains(datasets, dataset) {
			continue
		}
		objects, err := bq.Definitions(ctx, dataset)
		if err != nil {
			g.Gaps = append(g.Gaps, fmt.Sprintf("The views and routines of %s could not be read: %v", name, err))
		}
		g.add(objects)
	}
	return g, context.Cause(ctx)
}

func (g *Graph) add(objects []schema.Object) {
	for _, o := range objects {
		g.Objects = append(g.Objects, o)
		if o.SQL == "" || (o.Kind == schema.FunctionKind && !o.HasGoogleSQL()) {
			continue
		}
		paths, err := bqsql.Paths(o.SQL, o.Ref.Project)
		if err != nil || !o.HasGoogleSQL() {
			g.Gaps = append(g.Gaps, fmt.Sprintf("What %s reads cannot be seen: it is not in GoogleSQL.", o.Ref))
		}
		seen := map[schema.Ref]bool{o.Ref: true}
		for _, p := range paths {
			if !seen[p.Ref] {
				seen[p.Ref] = true
				g.readers[p.Ref] = append(g.readers[p.Ref], o)
			}
		}
	}
}

// Readers lists the views and routines that name an object, also by a wildcard.
func (g Graph) Readers(ref schema.Ref) []schema.Object {
	readers := slices.Clone(g.readers[ref])
	for _, wildcard := range Wildcards(ref) {
		readers = append(readers, g.readers[wildcard]...)
	}
	return distinct(readers)
}

// Wildcards lists the wildcard tables that match a table.
func Wildcards(table schema.Ref) []schema.Ref {
	var wildcards []schema.Ref
	for end := range len(table.Name) + 1 {
		wildcards = append(wildcards, table.Sibling(table.Name[:end]+"*"))
	}
	return wildcards
}

// Downstream lists the readers of an object, their readers, and so on, each once.
func (g Graph) Downstream(ref schema.Ref) []schema.Object {
	var all []schema.Object
	seen := map[schema.Ref]bool{ref: true}
	for waiting := []schema.Ref{ref}; len(waiting) > 0; waiting = waiting[1:] {
		for _, reader := range g.Readers(waiting[0]) {
			if !seen[reader.Ref] {
				seen[reader.Ref] = true
				all = append(all, reader)
				waiting = append(waiting, reader.Ref)
			}
		}
	}
	return all
}

// UsersOfColumns lists the readers that name any of a table's columns, also through views that select *, and all
// that is downstream of those.
func (g Graph) UsersOfColumns(table schema.Ref, columns []string) []schema.Object {
	var users []schema.Object
	passing := []schema.Ref{table}
	for i := 0; i < len(passing); i++ {
		for _, reader := range g.Readers(passing[i]) {
			switch {
			case bqsql.Mentions(reader.SQL, columns):
				users = append(append(users, reader), g.Downstream(reader.Ref)...)
			case bqsql.SelectsAll(reader.SQL) && !slices.Contains(passing, reader.Ref):
				passing = append(passing, reader.Ref)
			}
		}
	}
	return distinct(users)
}

func distinct(objects []schema.Object) []schema.Object {
	seen := map[schema.Ref]bool{}
	return slices.DeleteFunc(objects, func(o schema.Object) bool {
		isRepeat := seen[o.Ref]
		seen[o.Ref] = true
		return isRepeat
	})
}
