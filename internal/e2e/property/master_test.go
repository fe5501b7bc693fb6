package property

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/outcome"
)

const masterConfig = `sources:
  ads: {table: raw.ads, key: id, cursor: day, deletes: keep}
tables:
  costs: {from: ads, columns: [cost%s]%s}
`

// masterPlayer plays a source that forgets its keys against a master table that must not.
type masterPlayer struct {
	diary
	random *rand.Rand
	// source has each key's cost. A cost is also its day, so each write has a later cursor.
	source map[int]int
	day    int
	// held has the costs that the table must have, and backedUp those of the last backup.
	held, backedUp map[int]int
	backupID       string
	columns        string
}

func playMaster(t *testing.T, seed uint64, rounds int) error {
	p := &masterPlayer{
		diary: diary{rig: rig.New(t)}, random: rand.New(rand.NewPCG(seed, 0)), source: map[int]int{}, held: map[int]int{},
	}
	p.exec("CREATE SCHEMA raw; CREATE TABLE raw.ads (id INT64, cost INT64, day DATE)")
	p.rig.Config(fmt.Sprintf(masterConfig, "", ""))
	p.rig.Apply()
	events := []func() error{p.run, p.run, p.run, p.run, p.apply, p.backUp, p.backUp, p.restore, p.restore, p.truncate}
	return p.repeat(rounds, func() error {
		p.changeSource()
		return events[p.random.IntN(len(events))]()
	})
}

// changeSource writes one key, which is often new, and forgets another.
func (p *masterPlayer) changeSource() {
	p.day++
	written, forgotten := p.random.IntN(2*p.day), p.random.IntN(p.day)
	delete(p.source, forgotten)
	p.source[written] = p.day
	p.exec(fmt.Sprintf("DELETE FROM raw.ads WHERE id IN (%d, %d); "+
		"INSERT INTO raw.ads VALUES (%[1]d, %[3]d, DATE_ADD(DATE '2020-01-01', INTERVAL %[3]d DAY))", written, forgotten, p.day))
}

func (p *masterPlayer) command(code int, args ...string) error {
	p.note("  bqflat %v", args)
	if ended := p.rig.CLI(args...); ended.Code != code {
		return fmt.Errorf("want exit code %d: %+v", code, ended)
	}
	return nil
}

// run refreshes in any mode, and compares.
func (p *masterPlayer) run() error {
	mode := []string{"incremental", "incremental", "full", "repair"}[p.random.IntN(4)]
	if err := p.command(outcome.ExitOK, "run", "--mode", mode); err != nil {
		return err
	}
	maps.Copy(p.held, p.source)
	var want []string
	for _, id := range slices.Sorted(maps.Keys(p.held)) {
		want = append(want, fmt.Sprintf("%d|%d", id, p.held[id]))
	}
	if got := p.rig.SQL("SELECT id, cost FROM ultracart_flat.costs ORDER BY id"); !slices.Equal(got, want) {
		return fmt.Errorf("%w: costs\n got %v\nwant %v", errInexact, got, want)
	}
	return nil
}

// apply adds a column and may rebuild the table, after an apply that would drop the costs has been refused.
func (p *masterPlayer) apply() error {
	if p.hasOwnRows() {
		p.rig.Config(strings.Replace(fmt.Sprintf(masterConfig, p.columns, ""), "[cost", "[day", 1))
		if err := p.command(outcome.ExitUsage, "apply", "--drop-columns"); err != nil {
			return err
		}
	}
	p.columns += fmt.Sprintf(", {name: more_%d, sql: cost + 1}", p.day)
	layout := []string{", cluster_by: id", ", cluster_by: cost"}[p.random.IntN(2)]
	p.rig.Config(fmt.Sprintf(masterConfig, p.columns, layout))
	if err := p.command(outcome.ExitOK, "apply"); err != nil {
		return err
	}
	return p.run()
}

// hasOwnRows reports whether the table has a key that the source has forgotten.
func (p *masterPlayer) hasOwnRows() bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(p.held)), func(id int) bool { return p.source[id] == 0 })
}

func (p *masterPlayer) backUp() error {
	p.note("  backup")
	o := p.rig.Run("--mode", "backup")
	if o.Status != outcome.OK {
		return fmt.Errorf("the backup failed: %w", o.Problems()[0])
	}
	p.backupID, p.backedUp = o.RunID, maps.Clone(p.held)
	return p.run()
}

// restore brings back the last backup's costs, and keeps the keys that the table has gained since.
func (p *masterPlayer) restore() error {
	if p.backupID == "" {
		return p.backUp()
	}
	maps.Copy(p.held, p.backedUp)
	if err := p.command(outcome.ExitOK, "restore", "costs", "--backup", p.backupID, "--in-place"); err != nil {
		return err
	}
	return p.run()
}

// truncate empties the table by hand. Runs fail until it is restored.
func (p *masterPlayer) truncate() error {
	if p.backupID == "" || len(p.held) == 0 {
		return p.backUp()
	}
	p.exec("TRUNCATE TABLE ultracart_flat.costs")
	clear(p.held)
	for _, mode := range []string{"incremental", "repair"} {
		if err := p.command(outcome.ExitFailed, "run", "--mode", mode); err != nil {
			return err
		}
	}
	return p.restore()
}
