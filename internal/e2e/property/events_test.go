package property

import (
	"context"
	"fmt"
	"slices"

	"github.com/bqflat/bqflat/internal/outcome"
)

// An event has at least one run, and compares after each.
type event func(*player) error

// allEvents has each event as often as it should happen. The dear ones are rare.
var allEvents = slices.Concat(
	slices.Repeat([]event{runAll}, 8),
	slices.Repeat([]event{runOne}, 7),
	slices.Repeat([]event{killBeforeAModel, failAStatement, editByHand}, 3),
	slices.Repeat([]event{overlap, backUpOrRestore}, 2),
	[]event{runDownstream, runAndVerify, changeConfig, startAfresh, disturbARequest, overtakeAModel},
	[]event{redefineView, updateByHand, repair, emptyAFewKeys},
)

// sourceEvents are those that need no model.
var sourceEvents = slices.Concat(
	slices.Repeat([]event{runAll, runOne}, 8),
	[]event{editByHand, failAStatement, overlap, redefineView, updateByHand, repair, emptyAFewKeys},
)

func runAll(p *player) error { return p.run(p.anyWay(), p.stored()) }

// runOne runs one table or model alone.
func runOne(p *player) error { return p.run(p.anyWay(), []string{pick(p, p.stored())}) }

// runDownstream runs one flat table and all the models.
func runDownstream(p *player) error {
	table := pick(p, flatTables).name
	args := []string{table, "--downstream"}
	if p.random.IntN(2) == 0 {
		args = append(args, "--inline")
	}
	how := func(ctx context.Context, names []string) result { return p.command(ctx, names, args...) }
	return p.run(how, append([]string{table}, p.stored()[len(flatTables):]...))
}

// runAndVerify checks that verify agrees with the comparison.
func runAndVerify(p *player) error {
	if err := runAll(p); err != nil || p.history.isFaulty() {
		return err
	}
	p.note("  verify")
	o := p.rig.Run("--mode", "verify")
	if len(o.Tables) != len(p.stored()) {
		return fmt.Errorf("verify left out a table: %+v", o)
	}
	for _, t := range o.Tables {
		if t.Status != outcome.Matches || t.Comparison.Pending > 0 {
			return fmt.Errorf("verify says that %s is %s: %+v, %w", t.Table, t.Status, t.Comparison, t.Error)
		}
	}
	return nil
}

// editByHand deletes some rows of a table or a model.
func editByHand(p *player) error {
	name, id := pick(p, p.stored()), p.random.IntN(keys)
	condition, isDeleted := fmt.Sprint("id = ", id), func(r row) bool { return r.id == id }
	if name != "heads" && name != "lines" {
		condition, isDeleted = "MOD(amount, 2) = 0", func(r row) bool { return r.amount%2 == 0 }
	}
	p.wasEdited = true
	p.exec(fmt.Sprintf("DELETE FROM ultracart_flat.%s WHERE %s", name, condition))
	if slices.ContainsFunc(p.held[name], isDeleted) {
		p.held[name] = slices.DeleteFunc(slices.Clone(p.held[name]), isDeleted)
		p.edited[name] = true
	}
	return pick(p, []event{runAll, runAll, runOne})(p)
}

// updateByHand changes values in a table or a model, and leaves its row count. Only the runner can see that,
// and it must, even after CALLs have written the table or if it cannot see the table's last job.
func updateByHand(p *player) error {
	p.heal()
	name, column := pick(p, p.stored()), "amount"
	if slices.Contains(bothTables, name) {
		column = "seq"
	}
	p.wasEdited = true
	p.exec(fmt.Sprintf("UPDATE ultracart_flat.%s SET %s = %[2]s + 1000 WHERE MOD(%[2]s, 2) = 0", name, column))
	switch p.random.IntN(3) {
	case 0:
		p.console(p.rig.T.Context(), p.stored())
	case 1:
		p.exec("UPDATE ultracart_flat.load_state SET bqflat_job = 'unseen' WHERE TRUE")
	}
	return p.run(p.runner, p.stored())
}

// redefineView changes every value that the view gives. Only the runner can see that.
func redefineView(p *player) error {
	p.heal()
	p.history.view.added++
	p.exec(p.history.defineView())
	p.backup = nil // a CALL would go on from its old values
	return p.run(p.runner, p.stored())
}

// emptyAFewKeys takes the lines from one or two old keys, while new and deleted keys change the size of their partition.
func emptyAFewKeys(p *player) error {
	p.heal()
	if err := runAll(p); err != nil || !p.history.shape.hasOldKeys {
		return err
	}
	first := keys + 1 + p.random.IntN(oldKeys-2)
	p.exec(p.history.setFault(empties, []int{first, first + p.random.IntN(2)}))
	p.exec(p.history.visitOldKeys())
	return runAll(p)
}

// repair must not make a table worse, whatever the view shows.
func repair(p *player) error {
	how := func(ctx context.Context, names []string) result { return p.command(ctx, names, "--mode", "repair") }
	return p.run(how, p.stored())
}

// changeConfig applies other choices. Apply loads only what it must.
func changeConfig(p *player) error {
	p.heal()
	p.choices = choices{skippedLine: 1 + p.random.IntN(3), headShape: pick(p, headShapes), busyFrom: 1 + p.random.IntN(2)}
	p.note("  apply %+v", p.choices)
	p.rig.Config(p.config())
	if ended := p.rig.CLI("apply", "--drop-columns", "--drop-tables", "--allow-loss"); ended.Code != 0 {
		return fmt.Errorf("apply: %+v", ended)
	}
	p.backup = nil // its tables may no longer fit the procedures
	if err := p.compare(p.expect(p.stored(), whole)); err != nil {
		return err
	}
	return runAll(p)
}
