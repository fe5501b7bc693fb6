package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/manifest"
)

// rebuild loads a table anew as its staging table, and swaps that in.
func (p *planner) rebuild(t compile.Table, have schema.Object, reasons []string) {
	name := t.Ref.Name
	old := manifest.OldCopy(t.Ref, have.Created)
	removed := have.Fields.Without(t.Fields())
	change := Change{
		Action:     Rebuild,
		Kind:       TableObject,
		Name:       name,
		Risks:      append(personal(t, t.Fields().Without(have.Fields)), displaced(t, have)...),
		Blocked:    renameObstacle(t.Ref, have),
		Withdraws:  withdrawn(t, have),
		Downstream: p.downstream(name),
		SQL:        sqlgen.CreateStaging(keepingMetadata(t, have)),
	}
	p.guardRows(&change, p.held(name), p.rowLoss(t, have), "Put that back")
	change.Blocked = cmp.Or(change.Blocked, p.unlessDropsAllowed(removed))
	if len(removed) > 0 {
		reasons = append(reasons, "drop "+list(removed.Names()))
		change.Risks = append(change.Risks, p.dropRisks(name, removed, old.Name)...)
	}
	change.Detail = strings.Join(reasons, "; ")
	p.builds.add(change)

	p.oldCopies = append(p.oldCopies, old.Name)
	swap := Change{
		Action:     Swap,
		Kind:       TableObject,
		Name:       name,
		Detail:     fmt.Sprintf("the old table becomes %s, for %g days", old.Name, p.oldCopyLife().Hours()/24),
		Downstream: change.Downstream,
		Bytes:      3 * minimumBilled, // for the state rows
		Risks:      []string{"BigQuery cannot swap tables atomically: queries fail for the few seconds between two renames"},
		SQL:        sqlgen.Swap(t, old) + "\n" + sqlgen.ExpireTable(old, p.oldCopyLife()),
	}
	if p.loses(t, have) {
		swap.Destroys = []string{name}
	}
	if p.options.WithoutRowPolicies {
		swap.Risks = append(swap.Risks, "its row access policies, if it has any, are not carried over")
	}
	p.installs.add(swap)
}

// oldCopyLife is how long a swap's old table stays. No refresh erases a customer from it.
func (p *planner) oldCopyLife() time.Duration {
	return min(7*24*time.Hour, p.desired.Config.Backup.Keep)
}

// isSpare reports whether an old copy's table is there, with all its rows. If not, the copy may be all that is left.
func (p *planner) isSpare(old string) bool {
	table, _ := manifest.ScratchOf(old)
	return p.isSwapping(table) || (slices.Contains(p.existing.Names, table) && !p.held(table).IsShort())
}

// expireOldCopy gives an expiry to an old copy that an earlier release, or an interrupted swap, left without one.
func (p *planner) expireOldCopy(name string) {
	have, exists := p.existing.Tables[name]
	if !exists || !have.Expires.IsZero() || manifest.IsStaging(name) || (!p.isSpare(name) && p.held(name).IsMaster()) {
		return
	}
	p.trims.add(tableChange(Alter, name, fmt.Sprintf("let this old copy expire in %g days", p.oldCopyLife().Hours()/24),
		sqlgen.ExpireTable(p.desired.Target.Ref(name), p.oldCopyLife())))
}

func (p *planner) oldCopiesOf(name string) []string {
	return slices.DeleteFunc(slices.Clone(p.existing.Names), func(other string) bool {
		table, isScratch := manifest.ScratchOf(other)
		return !isScratch || table != name || manifest.IsStaging(other)
	})
}

// withdrawn lists the columns that a table loses, or that change their type.
func withdrawn(t compile.Table, have schema.Object) []string {
	var names []string
	wanted := t.Fields()
	for _, f := range have.Fields {
		if want, stays := wanted.Find(f.Name); !stays || sqlgen.TypeOf(want) != sqlgen.TypeOf(f) {
			names = append(names, f.Name)
		}
	}
	return names
}
