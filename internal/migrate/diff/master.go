package diff

import (
	"context"
	"slices"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/manifest/master"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// keepRows gives each version of a master table the rows that only the table has, as a run or an apply would.
func (d *differ) keepRows(ctx context.Context, t Table) error {
	before, after := d.versions(t)
	if before.Name == "" || (!before.Source.KeepsDeleted && !after.Source.KeepsDeleted) {
		return nil
	}
	table, err := d.bq.Table(ctx, d.target.Ref(before.Name))
	if warehouse.IsNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	held := master.Table{Object: table, Node: before}
	if before.Source.KeepsDeleted && before.SQL != "" {
		d.keptBefore[table.Ref] = sqlgen.KeptRows(table, before, held.Key(), nil)
	}
	storedAs := map[string]string{}
	held.Fields = slices.Clone(table.Fields)
	for _, rename := range d.config.RenamesOf(t.Name).Columns {
		if at := renamedAt(held.Fields, rename); at >= 0 {
			storedAs[rename.To], held.Fields[at].Name = held.Fields[at].Name, rename.To
		}
	}
	next := master.Table{Object: schema.Object{Fields: after.Fields()}, Node: after}
	if after.Source.KeepsDeleted && held.HasRowsFor(next) && slices.Equal(held.Key(), next.Key()) {
		d.keptAfter[d.target.Ref(t.Name)] = sqlgen.KeptRows(held.Object, after, next.Key(), storedAs)
	}
	return nil
}
