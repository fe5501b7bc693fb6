package backup

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/manifest/master"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// method is how a table gets its rows back.
type method int

const (
	// byCopy puts the backup's copy in the table's place, which is free.
	byCopy method = iota
	// byRefill writes the rows into the table that is there, which keeps its access rules.
	byRefill
	// byRebuild makes a table with other columns among the backups, and then copies that.
	byRebuild
)

// tableRestore is what is to happen to one table.
type tableRestore struct {
	// saved is the table in the backup, present the one that is there or none, and next the one to make.
	saved, present, next master.Table
	method               method
	// newer is present without the redefined columns, and with the names that next gives the others.
	newer master.Table
	// key is set if the rows stay whose keys the backup lacks. They lose their values of the redefined columns.
	key, redefined []string
}

// decide sorts what was picked into definitions, tables, and items that need no work. It does no I/O.
func (r *restore) decide(picked []schema.Object) error {
	kept := r.masterProcedures()
	var tables []schema.Object
	for _, saved := range picked {
		o, err := r.moved(saved)
		present, exists := r.present.find(o)
		switch {
		case o.Ref.Name == manifest.Table: // see restoreNodes
		case exists && !r.request.InPlace:
			r.note(o, Unchanged, "it was restored from this backup before")
		case exists && manifest.IsRecord(o.Ref.Name):
			r.note(o, Skipped, "bqflat's own records are restored only when they are missing")
		case o.Kind.HoldsRows() && r.source.isUnexported(o.Ref.Name):
			r.note(o, Skipped, "the export leaves it out, because files cannot keep its access rules")
		case err != nil:
			r.note(o, Skipped, err.Error())
		case o.Kind.IsRoutine() && slices.Contains(kept, o.Ref.Name):
			r.note(o, Skipped, "the backup's is from before `deletes: keep`, and would delete a master table's rows")
		case present.Streaming:
			r.record(o, refuse(outcome.Conflict, "Stop what streams into it, and restore it when its buffer is empty.",
				"it has rows in its streaming buffer, which cannot be backed up, and so it was not replaced"))
		case o.Kind.HoldsRows():
			tables = append(tables, o)
		case exists && present.Kind == o.Kind && present.SQL == o.SQL && present.Definition == o.Definition:
			r.note(o, Unchanged, "")
		default:
			if err := r.checkMasterStays(r.present.table(o.Ref.Name), o); err != nil {
				return err
			}
			r.definitions = append(r.definitions, o)
		}
	}
	for _, o := range tables {
		t, err := r.decideTable(o)
		if err != nil {
			return err
		}
		r.tables = append(r.tables, t)
	}
	return nil
}

// masterProcedures lists the procedures of tables that have become master tables since the backup.
func (r *restore) masterProcedures() (names []string) {
	for _, n := range r.present.nodes {
		saved := r.source.table(n.Name)
		wasThere := saved.Kind != "" || saved.Node.Kind != ""
		if wasThere && !r.request.AllowLoss && r.present.table(n.Name).IsMaster() && !saved.IsMaster() {
			names = slices.Concat(names, n.Procedures(), saved.Node.Procedures())
		}
	}
	return names
}

// checkMasterStays refuses to put a view in a master table's place.
func (r *restore) checkMasterStays(present master.Table, o schema.Object) error {
	if o.Kind.IsRoutine() || present.Rows == 0 {
		return nil
	}
	return r.refuseLoss(present, present.RowLoss(master.Table{}))
}

func (r *restore) refuseLoss(present master.Table, loss string) error {
	if loss == "" || r.request.AllowLoss {
		return nil
	}
	return outcome.Refusal("Restore it without --in-place to look at it first, or pass --allow-loss.",
		"nothing was changed: the master table %s would lose the rows that it has gained since the backup, "+
			"because %s", present.Ref.Name, loss)
}

// keepsProcedure reports whether the procedure that fills a table stays as it is now.
func (r *restore) keepsProcedure(present master.Table) bool {
	isRestored := slices.Contains(append(namesOf(r.definitions), present.Ref.Name), r.definedBy(present.Node))
	return present.Node.Kind.FillsTables() && !isRestored
}

// nextTable describes a table as the restore leaves it. If the procedure that fills the table stays, the table must
// suit that procedure: an insert would otherwise round values to the backup's types.
func (r *restore) nextTable(saved, present master.Table) (next master.Table, err error) {
	next = saved
	like := saved.Object
	if r.keepsProcedure(present) {
		next.Node = present.Node
		if present.Kind == schema.TableKind {
			like = present.Object
			next.Labels = present.LabelOnto(saved.Labels)
		}
	}
	wanted := like.Fields
	if next.Node.Origin == manifest.Stored && next.Node.Kind.FillsTables() {
		wanted = next.Node.Fields()
	}
	fields := slices.Clone(saved.Fields)
	for i, f := range fields {
		if want, stays := wanted.Find(f.Name); stays && !isSameType(f, want) {
			fields[i] = want
			fields[i].PolicyTag, fields[i].Required = f.PolicyTag, f.Required
		}
	}
	for _, added := range wanted.Without(fields) {
		added.Required = false
		fields = append(fields, added)
	}
	like.Ref, like.Description, like.Labels = saved.Ref, saved.Description, next.Labels
	tagged := r.rules.table(saved.Ref.Name).WithNamesOf(next).Fields
	next.Object, err = warehouse.WithFields(like, fields.TaggedLike(tagged))
	return next, err
}

func isSameType(a, b schema.Field) bool {
	return sqlgen.TypeOf(a)+a.Parameters == sqlgen.TypeOf(b)+b.Parameters
}

// hasSameShape reports whether two tables have the same columns, in any order, and the same layout.
func hasSameShape(a, b master.Table) bool {
	differs := func(f schema.Field) bool {
		other, found := b.Fields.Find(f.Name)
		return !found || !isSameType(f, other)
	}
	return len(a.Fields) == len(b.Fields) && !slices.ContainsFunc(a.Fields, differs) &&
		a.Partitioning == b.Partitioning && slices.Equal(a.Cluster, b.Cluster)
}

func (r *restore) decideTable(o schema.Object) (t tableRestore, err error) {
	name := o.Ref.Name
	t.saved, t.present = r.source.table(name), r.present.table(name)
	t.saved.Ref = o.Ref
	if t.next = t.saved; r.request.InPlace {
		if r.keepsProcedure(t.present) {
			t.saved = t.saved.WithNamesOf(t.present)
		}
		if t.next, err = r.nextTable(t.saved, t.present); err != nil {
			return t, err
		}
	}
	if err := r.keepNewerRows(&t); err != nil {
		return t, err
	}

	hasPolicies := r.rules.hasRowPolicies(name) && !r.request.WithoutRowPolicies
	hasRules := hasPolicies || r.rules.table(name).Fields.HasPolicyTags()
	switch {
	case t.key == nil && !hasRules && t.saved.StoredAs == nil && hasSameShape(t.saved, t.next):
		t.method = byCopy
	case t.present.Kind == schema.TableKind && hasSameShape(t.present, t.next) && t.redefined == nil &&
		t.present.Identity() == t.next.Identity():
		t.method = byRefill
	default:
		t.method = byRebuild
	}
	// Only a copy of a clone brings the backup's own policies.
	hadPolicies := t.present.Kind != schema.TableKind && r.source.hasRowPolicies(name)
	if (hasPolicies && t.method != byRefill) ||
		(hadPolicies && !r.request.WithoutRowPolicies && (t.method != byCopy || r.source.isExport)) {
		return t, outcome.Refusal("Pass --without-row-policies, and create the policies again at once.",
			"nothing was changed: %s would come back without its row access policies, "+
				"so that every reader of the dataset could see all its rows", name)
	}
	return t, nil
}

// keepNewerRows has a master table keep the keys that it has gained since the backup.
func (r *restore) keepNewerRows(t *tableRestore) error {
	if t.next.IsMaster() && t.saved.Rows > 0 && t.next.Key() != nil && !t.saved.HasRowsFor(t.next) {
		return outcome.Refusal("Name "+r.definedBy(t.next.Node)+" too, or restore the whole backup.",
			"nothing was changed: the backup has %s with another key or `from` than its procedure now has",
			t.next.Ref.Name)
	}
	redefined := t.saved.Redefined(t.next)
	if t.next.IsMaster() && t.saved.Rows > 0 && redefined != nil && !r.request.AllowLoss {
		return outcome.Refusal("Restore the whole backup. Or pass --allow-loss, convert those values with an UPDATE, "+
			"and run the table with --mode full.",
			"nothing was changed: the backup of the master table %s has %s worked out differently, "+
				"and no run could correct its old rows", t.next.Ref.Name, strings.Join(redefined, ", "))
	}
	if t.present.Rows == 0 || r.request.AllowLoss {
		return nil
	}
	hasOtherOwner := t.present.Node.Owner != "" && t.present.Node.Owner != t.next.Node.Owner &&
		!slices.Equal(manifest.Nodes{t.present.Node}.Merchants(), manifest.Nodes{t.next.Node}.Merchants())
	switch t.newer = t.present.WithNamesOf(t.next); {
	case t.next.IsMaster() && t.newer.HasRowsFor(t.next) && !hasOtherOwner:
		t.key, t.redefined = t.next.Key(), t.present.Redefined(t.next)
		t.newer.Fields = slices.DeleteFunc(t.newer.Fields, func(f schema.Field) bool {
			return slices.Contains(t.redefined, f.Name)
		})
	case t.present.IsMaster():
		return r.refuseLoss(t.present, cmp.Or(t.present.RowLoss(t.next), "they are another merchant's"))
	}
	return nil
}
