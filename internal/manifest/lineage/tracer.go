package lineage

import (
	"context"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/config/ultracart"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// Tracer finds what nodes really read, through the views and routines that are neither nodes nor UltraCart's. It
// runs no job, and is for one goroutine at a time.
type Tracer struct {
	bq      *warehouse.Client
	dataset schema.Ref
	nodes   manifest.Nodes
	// scanned has what each object that has been looked up reads and writes, which is nothing for a table.
	scanned map[schema.Ref]bqsql.Access
}

// NewTracer makes a tracer that stops at a dataset's nodes.
func NewTracer(bq *warehouse.Client, dataset schema.Ref, nodes manifest.Nodes) *Tracer {
	return &Tracer{bq: bq, dataset: dataset, nodes: nodes, scanned: map[schema.Ref]bqsql.Access{}}
}

// Follow adds to a node's reads all that they read in turn, and to its writes what the procedures that it calls write.
func (t *Tracer) Follow(ctx context.Context, n *manifest.Node) error {
	for i := 0; i < len(n.Reads); i++ {
		ref := n.Reads[i]
		isOurs := ref == t.dataset.Sibling(ref.Name) && (t.nodes.Has(ref.Name) || manifest.IsRecord(ref.Name))
		_, isUltraCart := ultracart.MerchantOf(ref.Project)
		isSource := n.Kind == config.FlatTable && ref.Project != t.dataset.Project
		hasNoSQL := ref.IsWildcard() || strings.EqualFold(ref.Dataset, "INFORMATION_SCHEMA")
		if isOurs || isUltraCart || isSource || hasNoSQL {
			continue
		}
		access, isKnown := t.scanned[ref]
		if !isKnown {
			access = t.scan(ctx, ref)
			t.scanned[ref] = access
		}
		n.AddReads(access.Reads...)
		for _, table := range access.Writes {
			if !slices.Contains(n.Writes, table) {
				n.Writes = append(slices.Clip(n.Writes), table)
			}
		}
	}
	return context.Cause(ctx)
}

// Hidden says which routine, among those that a followed node reaches, may use tables that cannot be seen, or is "".
func (t *Tracer) Hidden(n manifest.Node) string {
	for _, ref := range n.Reads {
		if hidden := t.scanned[ref].Hidden; hidden != "" {
			return hidden + " in " + ref.String()
		}
	}
	return ""
}

// scan reads the SQL of a view or a routine. An object that is missing reads nothing.
func (t *Tracer) scan(ctx context.Context, ref schema.Ref) bqsql.Access {
	object, err := t.bq.Object(ctx, ref)
	switch {
	case err != nil && !warehouse.IsNotFound(err):
		return bqsql.Access{Hidden: "a definition that this account cannot read"}
	case object.Kind == schema.ProcedureKind && !object.HasGoogleSQL():
		return bqsql.Access{Hidden: "code that is not SQL"}
	case object.SQL == "" || (object.Kind == schema.FunctionKind && object.OtherLanguage): // these read no table
		return bqsql.Access{}
	}
	return bqsql.Scan(object.SQL, ref.Project)
}
