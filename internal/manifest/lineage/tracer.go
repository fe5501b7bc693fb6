package lineage

import (
	"context"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// Tracer finds what nodes really read, through the views and routines of their project that are no nodes. It
// runs no job, and is for one goroutine at a time.
type Tracer struct {
	bq      *warehouse.Client
	dataset schema.Ref
	nodes   manifest.Nodes
	// queries has the SQL of each object that has been looked up, which is "" for a table.
	queries map[schema.Ref]string
}

// NewTracer makes a tracer that stops at a dataset's nodes.
func NewTracer(bq *warehouse.Client, dataset schema.Ref, nodes manifest.Nodes) *Tracer {
	return &Tracer{bq: bq, dataset: dataset, nodes: nodes, queries: map[schema.Ref]string{}}
}

// Follow adds to a node's reads all that they read in turn, and to its writes what the procedures that it calls write.
func (t *Tracer) Follow(ctx context.Context, n *manifest.Node) error {
	for i := 0; i < len(n.Reads); i++ {
		ref := n.Reads[i]
		isOurs := ref == t.dataset.Sibling(ref.Name) && (t.nodes.Has(ref.Name) || manifest.IsRecord(ref.Name))
		if isOurs || ref.Project != t.dataset.Project {
			continue
		}
		sql, err := t.query(ctx, ref)
		if err != nil {
			return err
		}
		n.AddReads(bqsql.Reads(sql, ref.Project)...)
		n.Writes = append(n.Writes, bqsql.Writes(sql, ref)...)
	}
	return nil
}

// query returns the SQL of a view or a routine. An object that is missing, or that this account may not see, has none.
func (t *Tracer) query(ctx context.Context, ref schema.Ref) (string, error) {
	if sql, isKnown := t.queries[ref]; isKnown {
		return sql, nil
	}
	table, err := t.bq.Table(ctx, ref)
	sql := table.SQL
	if warehouse.IsNotFound(err) {
		var routine schema.Object
		routine, _ = t.bq.Procedure(ctx, ref)
		sql = routine.SQL
	}
	t.queries[ref] = sql
	return sql, context.Cause(ctx)
}
