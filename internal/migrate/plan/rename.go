package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
)

// renames gives tables and columns their new names, and plans the rest as if that had been done. They come before
// the trials, which read the new names, and are taken back if a trial fails.
func (p *planner) renames() {
	for _, t := range p.desired.Tables() {
		if node, _ := p.desired.Manifest.Nodes.Find(t.Ref.Name); node.Kind.FillsTables() {
			p.renameTable(t.Ref)
			p.renameColumns(t)
		}
	}
}

func (p *planner) renamedFrom(name string) string { return p.desired.Config.RenamesOf(name).Table }

// storedName is the name that a table has before the plan is applied.
func (p *planner) storedName(name string) string {
	for _, c := range p.setup {
		if c.Name == name && c.From != "" {
			return c.From
		}
	}
	return name
}

// rename adds a change, and the SQL that takes it back.
func (p *planner) rename(change Change, undo string) {
	p.setup.add(change)
	p.undoRenames = append([]string{undo}, p.undoRenames...)
}

// isView reports whether the state marks a name as a view or a function of bqflat's.
func (p *planner) isView(name string) bool {
	rows := p.existing.State.Rows(name)
	return len(rows) > 0 && rows[0].Kind().IsVirtual()
}

// renameTable has three steps, of which any may be left from an interrupted apply: the table, a view under its
// old name, and last the state row.
func (p *planner) renameTable(ref schema.Ref) {
	name, from := ref.Name, p.renamedFrom(ref.Name)
	if from == "" {
		return
	}
	if at := slices.Index(p.nodes.Names(), from); at >= 0 && !p.nodes.Has(name) {
		p.nodes[at].Name = name
	}
	old, have := p.existing.Tables[from], p.existing.Tables[name]
	isPending := len(p.existing.State.Rows(from)) > 0 && !p.isView(from)
	switch {
	case old.Kind == schema.TableKind && have.Kind == "" && !isPending:
		p.block(TableObject, name, "`renamed_from` names "+from+", which is not a table that bqflat has loaded")
		return
	case old.Kind == "" && have.Kind == "" && len(p.nodes) > 0:
		p.note("There is no %s to rename, so %s starts as a new table.", from, name)
		return
	case !isPending || (old.Kind != schema.TableKind && have.Kind != schema.TableKind):
		return
	case old.Kind == schema.TableKind && have.Kind != "" && !p.isView(name):
		p.block(TableObject, name, fmt.Sprintf("%s cannot be renamed, because %s exists too. "+
			"Drop the one whose rows you do not need, or remove `renamed_from`", from, name))
		return
	}

	alias := ref.Sibling(from)
	state := ref.Sibling(manifest.StateTable)
	var undo string
	if old.Kind == schema.TableKind {
		if have.Kind != "" { // it is renamed back
			p.setup.add(dropView(ref, config.ViewModel))
		}
		p.rename(Change{
			Action: Rename, Kind: TableObject, Name: name, From: from, Detail: "from " + from + ", with its rows",
			Blocked: renameObstacle(alias, old), SQL: sqlgen.RenameTable(alias, name),
		}, sqlgen.RenameTable(ref, from))
		have, undo = old, sqlgen.MoveState(state, name, from, "")+"\n"+sqlgen.DropView(alias, config.ViewModel)
	}
	p.rename(Change{
		Action: Create, Kind: ViewObject, Name: from, Detail: "of " + name + ", for reports that read the old name",
		SQL: sqlgen.CreateAlias(alias, ref) + "\n" +
			sqlgen.MoveState(state, from, name, manifest.KindOwner(config.ViewModel)),
		Bytes: 3 * minimumBilled, // for the state rows
	}, undo)

	p.existing.Tables[name], p.existing.Tables[from] = have, schema.Object{Kind: schema.ViewKind}
	p.existing.Names = slices.Compact(slices.Sorted(slices.Values(append([]string{name, from}, p.existing.Names...))))
	moved := manifest.State{{Table: from, Owner: manifest.KindOwner(config.ViewModel)}}
	for _, row := range p.existing.State {
		if row.Table == name {
			continue
		}
		if row.Table == from {
			row.Table = name
		}
		moved = append(moved, row)
	}
	p.existing.State = moved
}

// renameColumns leaves to a rebuild the columns that BigQuery cannot rename: those of the table's layout.
func (p *planner) renameColumns(t compile.Table) {
	name := t.Ref.Name
	have := p.existing.Tables[name]
	have.Fields = slices.Clone(have.Fields)
	for _, c := range p.desired.Config.RenamesOf(name).Columns {
		p.renameInNode(name, c)
		at := slices.IndexFunc(have.Fields, func(f schema.Field) bool { return strings.EqualFold(f.Name, c.From) })
		if _, isDone := have.Fields.Find(c.To); isDone || at < 0 || have.Kind != schema.TableKind {
			continue
		}
		if _, isWanted := t.Fields().Find(c.From); isWanted {
			p.block(TableObject, name, fmt.Sprintf("%s is `renamed_from` %s, which is still one of its columns. "+
				"List that under `exclude`, or remove `renamed_from`", c.To, c.From))
			continue
		}
		stored := have.Fields[at].Name
		have.Fields[at].Name = c.To
		p.existing.Tables[name] = have
		if stored == have.Partitioning.Column || slices.Contains(have.Cluster, stored) {
			if p.storedColumns[name] == nil {
				p.storedColumns[name] = map[string]string{}
			}
			p.storedColumns[name][c.To] = stored
			continue
		}
		p.rename(Change{
			Action: Rename, Kind: TableObject, Name: name, Detail: "its column " + stored + " to " + c.To,
			Risks:     []string{"reports that read " + stored + " will fail"},
			Withdraws: []string{stored}, Downstream: p.downstream(name),
			SQL: sqlgen.RenameColumn(t.Ref, stored, c.To),
		}, sqlgen.RenameColumn(t.Ref, c.To, stored))
	}
}

// renameInNode lets the stored definition of a column be compared with that of its new name.
func (p *planner) renameInNode(table string, c config.ColumnRename) {
	at := slices.Index(p.nodes.Names(), table)
	if at < 0 {
		return
	}
	n := &p.nodes[at]
	_, isDone := n.Fields().Find(c.To)
	n.Columns = slices.Clone(n.Columns)
	for i, column := range n.Columns {
		if !isDone && strings.EqualFold(column.Name, c.From) {
			n.Columns[i].Name = c.To
		}
	}
}

// beforeRenames returns a table with the old names of its columns.
func (p *planner) beforeRenames(t compile.Table) compile.Table {
	t.Columns = slices.Clone(t.Columns)
	for _, c := range p.desired.Config.RenamesOf(t.Ref.Name).Columns {
		for i, column := range t.Columns {
			if strings.EqualFold(column.Name, c.To) {
				t.Columns[i].Name = c.From
			}
		}
	}
	return t
}

// aliasView returns a change that makes a renamed view's old name show the new one, so that the two cannot drift apart.
func (p *planner) aliasView(ref schema.Ref) []Change {
	from := p.renamedFrom(ref.Name)
	old := p.existing.Tables[from]
	if old.Kind != schema.ViewKind || !p.isView(from) || bqsql.Same(old.SQL, sqlgen.SelectAll(ref)) {
		return nil
	}
	sql := sqlgen.CreateAlias(ref.Sibling(from), ref)
	return []Change{{Action: Replace, Kind: ViewObject, Name: from, Detail: "it now shows " + ref.Name, SQL: sql}}
}

// isAlias reports whether the config gives a name as the old one of a table or model.
func (p *planner) isAlias(name string) bool {
	return slices.ContainsFunc(p.desired.Tables(), func(t compile.Table) bool { return p.renamedFrom(t.Ref.Name) == name })
}
