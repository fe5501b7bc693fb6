package property

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/sandbox"
)

const renamedConfig = `sources:
  ads: {table: raw.ads, key: id, cursor: day, deletes: keep}
seeds:
  rates: {file: rates.csv, columns: {id: INT64, rate: INT64}}
tables:
  TABLE: {from: ads, WAS_TABLE cluster_by: CLUSTER, columns: [{name: COLUMN, WAS_COLUMN path: cost}]}
models:
  MODEL:
    {WAS_MODEL sql: "SELECT id, COLUMN * rate AS paid FROM {{dataset}}.TABLE LEFT JOIN {{dataset}}.rates USING (id)"}
`

// renamePlayer renames a master table, its column and a model that joins it to a seed, and edits the seed.
type renamePlayer struct {
	*masterPlayer
	// names has the present name of TABLE, COLUMN and MODEL, and was the one before.
	names, was  map[string]string
	isClustered bool
	rates       map[int]int
}

func playRenames(t *testing.T, seed uint64, rounds int) error {
	p := &renamePlayer{
		masterPlayer: &masterPlayer{
			diary: diary{rig: rig.New(t)}, random: rand.New(rand.NewPCG(seed, 0)), source: map[int]int{}, held: map[int]int{},
		},
		names: map[string]string{"TABLE": "table_0", "COLUMN": "column_0", "MODEL": "model_0"}, was: map[string]string{},
	}
	p.isClustered = p.random.IntN(2) == 0
	p.exec("CREATE SCHEMA raw; CREATE TABLE raw.ads (id INT64, cost INT64, day DATE)")
	p.editSeed()
	p.configure()
	p.rig.Apply()
	return p.repeat(rounds, func() error {
		p.changeSource()
		if err := p.runAndCompare(); err != nil {
			return err
		}
		if p.random.IntN(2) == 0 {
			p.editSeed()
		}
		p.rename()
		p.configure()
		return p.applyAfterAKill()
	})
}

func (p *renamePlayer) editSeed() {
	p.rates = map[int]int{0: 1}
	file := "id,rate\n0,1\n"
	for id := 1; id < 2*p.day+4; id++ {
		if p.random.IntN(4) > 0 {
			p.rates[id] = p.random.IntN(9)
			file += fmt.Sprintf("%d,%d\n", id, p.rates[id])
		}
	}
	p.note("  rates %v", p.rates)
	p.rig.File("rates.csv", file)
}

// rename changes some of the names. There are three of each, so they often go back to one that a view still has.
func (p *renamePlayer) rename() {
	for _, what := range slices.Sorted(maps.Keys(p.names)) {
		if name := fmt.Sprintf("%s_%d", strings.ToLower(what), p.random.IntN(3)); name != p.names[what] {
			p.was[what], p.names[what] = p.names[what], name
		}
	}
	p.note("  names %v, from %v", p.names, p.was)
}

func (p *renamePlayer) configure() {
	pairs := []string{"CLUSTER", "id"}
	if p.isClustered {
		pairs[1] = p.names["COLUMN"]
	}
	for what, name := range p.names {
		from := ""
		if p.was[what] != "" {
			from = "renamed_from: " + p.was[what] + ","
		}
		pairs = append(pairs, "WAS_"+what, from, what, name)
	}
	p.rig.Config(strings.NewReplacer(pairs...).Replace(renamedConfig))
}

// applyAfterAKill half the time has every statement of a first apply fail from some point on.
func (p *renamePlayer) applyAfterAKill() error {
	args := [][]string{{"apply"}, {"apply"}, {"apply", "--drop-tables", "--no-backup"}}[p.random.IntN(3)]
	if last := p.random.Int64N(2 * applyStatements); last < applyStatements {
		p.note("  %v dies after %d statements", args, last)
		var seen atomic.Int64
		p.rig.Box.SetHook(func(context.Context, sandbox.Statement) error {
			if seen.Add(1) > last {
				return lasting
			}
			return nil
		})
		p.rig.CLI(args...)
		p.rig.Box.SetHook(nil)
		p.rig.CLI("run") // it may fail, but must lose nothing
	}
	if err := p.command(outcome.ExitOK, args...); err != nil {
		return err
	}
	if second := p.rig.CLI("plan").Stdout; strings.Contains(second, "Changes:") {
		return fmt.Errorf("the second plan is not empty:\n%s", second)
	}
	return p.compareAll()
}

// applyStatements is about as many as an apply runs.
const applyStatements = 60

func (p *renamePlayer) runAndCompare() error {
	if err := p.command(outcome.ExitOK, "run"); err != nil {
		return err
	}
	maps.Copy(p.held, p.source)
	return p.compareAll()
}

func (p *renamePlayer) compareAll() error {
	var costs, paid []string
	for _, id := range slices.Sorted(maps.Keys(p.held)) {
		costs = append(costs, fmt.Sprintf("%d|%d", id, p.held[id]))
		amount := "NULL"
		if rate, isRated := p.rates[id]; isRated {
			amount = fmt.Sprint(p.held[id] * rate)
		}
		paid = append(paid, fmt.Sprintf("%d|%s", id, amount))
	}
	for from, want := range map[string][]string{
		p.names["COLUMN"] + " FROM ultracart_flat." + p.names["TABLE"]: costs,
		"paid FROM ultracart_flat." + p.names["MODEL"]:                 paid,
	} {
		if got := p.rig.SQL("SELECT id, " + from + " ORDER BY id"); !slices.Equal(got, want) {
			return fmt.Errorf("%w: %s\n got %v\nwant %v", errInexact, from, got, want)
		}
	}
	return nil
}
