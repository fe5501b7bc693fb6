package property

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"

	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/sandbox"
)

const conflict = "concurrent update"

var bothTables = []string{"heads", "lines"}

// hold starts a CALL, and stops it early in its transaction or just before the commit. finish lets it end.
func (p *player) hold(names []string) (finish func() error, err error) {
	const never = 1 << 20
	left := pick(p, []int{2, never})
	p.note("  CALL %v is held after %d statements, or at its commit", names, left)
	reached, released := make(chan struct{}), make(chan struct{})
	release := sync.OnceFunc(func() { close(released) })
	p.rig.T.Cleanup(release)
	inTransaction := false
	p.rig.Box.SetHook(func(_ context.Context, s sandbox.Statement) error {
		if inTransaction {
			left--
		}
		inTransaction = inTransaction || strings.HasPrefix(s.SQL, "BEGIN TRANSACTION")
		if left == 0 || strings.HasPrefix(s.SQL, "COMMIT") {
			close(reached)
			<-released
		}
		return nil
	})
	defer p.rig.Box.SetHook(nil)
	ended := make(chan error, 1)
	go func() { ended <- p.call(p.rig.T.Context(), names)[names[0]] }()
	select {
	case <-reached:
		return func() error { release(); return <-ended }, nil
	case err := <-ended:
		return nil, errors.Join(errors.New("the first run was not held"), err)
	}
}

// overlap holds one run while the source changes and a second run starts. One
// may lose to the other, but the tables must be as one of them saw the source.
func overlap(p *player) error {
	if p.history.isFaulty() {
		return runAll(p)
	}
	first := contents{"heads": freshHeads(p, nil), "lines": freshLines(p, nil)}
	finish, err := p.hold(bothTables)
	if err != nil {
		return err
	}
	p.exec(p.history.advance())
	secondErr := p.console(p.rig.T.Context(), bothTables)["heads"]
	firstErr := finish()
	for _, err := range []error{firstErr, secondErr} {
		if err != nil && (!mentions(err, conflict) || (firstErr != nil && secondErr != nil)) {
			return fmt.Errorf("of two rival runs: %w", err)
		}
	}
	want := p.expect(bothTables, fresh)
	if secondErr != nil {
		want = nil
		maps.Copy(p.held, first)
		delete(p.edited, "heads")
		delete(p.edited, "lines")
	}
	if err := p.compare(want); err != nil {
		return err
	}
	return runAll(p)
}

// startAfresh empties the tables and their state, so that the rival runs are both first loads.
func startAfresh(p *player) error {
	p.heal()
	for _, name := range bothTables {
		p.exec(fmt.Sprintf("TRUNCATE TABLE %[1]s.%[2]s; DELETE FROM %[1]s.load_state WHERE table_name = '%[2]s'",
			rig.Dataset, name))
		p.held[name] = nil
		p.edited[name] = true
	}
	return overlap(p)
}

// overtakeAModel refreshes a model's inputs while the model is being written from their old rows.
// The next run must not take it to be up to date.
func overtakeAModel(p *player) error {
	if err := p.run(p.console, bothTables); err != nil || p.history.isFaulty() {
		return err
	}
	fromOldRows := freshParts(p, p.held)
	finish, err := p.hold([]string{"parts"})
	if err != nil {
		return err
	}
	p.exec(p.history.advance())
	want := expectations{}
	if err := p.console(p.rig.T.Context(), bothTables)["heads"]; err == nil {
		want = p.expect(bothTables, fresh)
	} else if !mentions(err, conflict) {
		return err
	}
	if err := finish(); err == nil {
		p.held["parts"] = fromOldRows
		delete(p.edited, "parts")
	} else if !mentions(err, conflict) {
		return err
	}
	if err := p.compare(want); err != nil {
		return err
	}
	return runAll(p)
}
