package plan

import (
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/manifest"
)

// needsOtherCluster reports whether only a rebuild can give a table its clustering. Taking it off needs none.
func needsOtherCluster(t compile.Table, have schema.Object) bool {
	if len(t.Cluster) == 0 {
		return !hasColumns(t, have.Cluster) // BigQuery does not drop a clustering column
	}
	return !slices.EqualFunc(have.Cluster, t.Cluster, strings.EqualFold)
}

func hasColumns(t compile.Table, names []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool {
		_, found := t.Fields().Find(name)
		return !found
	})
}

func (p *planner) uncluster(t compile.Table, have schema.Object) {
	if len(t.Cluster) > 0 || t.KeepsCluster || len(have.Cluster) == 0 {
		return
	}
	p.trims.add(Change{
		Action:     Alter,
		Kind:       TableObject,
		Name:       t.Ref.Name,
		Detail:     "no longer clustered by " + list(have.Cluster),
		Unclusters: true,
	})
}

// loadedDefinition is the definition by which to judge a table's state row. Where only `cluster_by` or the
// names of columns have changed, the rows are as good as ever, so the row gets the new definition.
func (p *planner) loadedDefinition(s compile.Source, t compile.Table, effect effect) string {
	definition := sqlgen.Definition(s, t)
	rows := p.existing.State.Rows(t.Ref.Name)
	if effect != same || len(rows) != 1 || rows[0].IsValid(definition) {
		return definition
	}
	for _, earlier := range []string{
		sqlgen.DefinitionClusteredBy(s, t, p.existing.Tables[t.Ref.Name].Cluster),
		sqlgen.DefinitionClusteredBy(s, t, t.KeyCluster),
		sqlgen.Definition(s, p.beforeRenames(t)),
	} {
		if rows[0].IsValid(earlier) {
			p.fills.add(tableChange(Alter, manifest.StateTable, t.Ref.Name+" stays loaded",
				sqlgen.RedefineState(t.Ref, earlier, definition)))
			return earlier
		}
	}
	return definition
}
