package property

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/bqflat/bqflat/internal/e2e/rig"
)

// diary has all that has happened in a rig, for the report of a failure.
type diary struct {
	rig   *rig.Rig
	lines []string
}

func (d *diary) note(format string, args ...any) {
	d.lines = append(d.lines, fmt.Sprintf(format, args...))
}

func (d *diary) exec(sql string) {
	d.note("  %s", sql)
	d.rig.SQL(sql)
}

// repeat plays rounds until one fails.
func (d *diary) repeat(rounds int, round func() error) error {
	for n := range rounds {
		d.note("round %d", n)
		if err := round(); err != nil {
			return fmt.Errorf("round %d: %w\nafter:\n%s", n, err, strings.Join(d.lines, "\n"))
		}
	}
	return nil
}

// player plays a history against bqflat.
type player struct {
	diary
	history *history
	random  *rand.Rand
	objects []object
	choices choices
	events  []event
	// consoleOnly keeps the runner out, which could make up for a broken procedure.
	consoleOnly bool
	// beforeRun is SQL that marks the start of each run.
	beforeRun string

	// held is what the objects held when they were last compared.
	held contents
	// edited are the tables that someone has written since their last refresh. A procedure cannot see that in an input.
	edited map[string]bool
	// wasEdited is true from an edit by hand until the next whole run, which alone may warn of it.
	wasEdited bool
	backup    *backup
}

// newPlayer applies the objects' config to an empty source.
func newPlayer(t *testing.T, kind shape, objects []object, seed uint64) *player {
	t.Helper()
	random := rand.New(rand.NewPCG(seed, 0))
	p := &player{
		diary: diary{rig: rig.New(t)}, history: &history{shape: kind, random: random}, random: random,
		objects: objects, events: allEvents, edited: map[string]bool{},
		choices: choices{skippedLine: 1, headShape: headShapes[0], busyFrom: 1},
	}
	p.rig.SQL(p.history.create())
	p.rig.Config(p.config())
	p.rig.WantExit(0, "apply")
	p.rig.Must(p.compare(p.expect(p.stored(), fresh)))
	return p
}

var errInexact = errors.New("a table has the wrong rows")

// play returns errInexact at the first run that leaves a table wrong.
func (p *player) play(rounds int) error { return p.repeat(rounds, p.round) }

// round most often changes the source, and then plays an event, which ends in a run and a comparison.
func (p *player) round() error {
	if len(p.history.log) == 0 || p.random.IntN(4) > 0 {
		p.exec(p.history.advance())
	}
	if p.history.isFaulty() || p.random.IntN(4) == 0 {
		p.exec(p.history.misbehave())
	}
	return pick(p, p.events)(p)
}

// heal ends the view's fault, before an event that would accept the view as it is.
func (p *player) heal() {
	if p.history.isFaulty() {
		p.exec(p.history.setFault("", nil))
	}
}

func pick[T any](p *player, items []T) T { return items[p.random.IntN(len(items))] }

// stored names the objects that hold rows of their own.
func (p *player) stored() (names []string) {
	for _, o := range p.objects {
		if !o.isView {
			names = append(names, o.name)
		}
	}
	return names
}

// expectation is what an object must hold after a run.
type expectation int

const (
	untouched expectation = iota
	fresh
	// whole is one of those two, after a fault that may have come before the commit or after it.
	whole
)

type expectations map[string]expectation

func (p *player) expect(names []string, e expectation) expectations {
	all := expectations{}
	for _, name := range names {
		all[name] = e
	}
	return all
}

// compare checks every object. A fresh table equals the source, and a fresh model its SELECT over its inputs,
// which have been checked before it. So after a run of them all, each model equals its SELECT over the source.
func (p *player) compare(want expectations) error {
	got := p.read(rig.Dataset)
	for _, o := range p.objects {
		old, renewed := text(p.held[o.name]), text(o.fresh(p, got))
		allowed := map[expectation][]string{untouched: {old}, fresh: {renewed}, whole: {old, renewed}}[want[o.name]]
		if o.isView {
			allowed = []string{renewed}
		}
		if want[o.name] != untouched && slices.ContainsFunc(o.inputs, func(name string) bool { return p.edited[name] }) {
			continue
		}
		if !slices.Contains(allowed, text(got[o.name])) {
			return fmt.Errorf("%w: %s\n got %s\nwant %s", errInexact, o.name, text(got[o.name]), strings.Join(allowed, "\n  or "))
		}
		if want[o.name] == fresh || text(got[o.name]) != old {
			delete(p.edited, o.name)
		}
	}
	p.held = got
	return nil
}

// read takes all the objects from one query, and so from one instant.
func (p *player) read(dataset string) contents {
	var selects []string
	for _, o := range p.objects {
		selects = append(selects, fmt.Sprintf("SELECT '%[1]s', %[2]s FROM %[3]s.%[1]s", o.name, o.columns, dataset))
	}
	all := contents{}
	for _, line := range p.rig.SQL(strings.Join(selects, " UNION ALL ")) {
		var name string
		var r row
		_, err := fmt.Sscan(strings.ReplaceAll(line, "|", " "),
			&name, &r.part, &r.id, &r.seq, &r.position, &r.line, &r.n, &r.seqs, &r.amount)
		p.rig.Must(err)
		all[name] = append(all[name], r)
	}
	return all
}
