package property

import (
	"flag"
	"fmt"
	"slices"
	"testing"

	"github.com/bqflat/bqflat/internal/e2e/rig"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the seed of the first random history")
	seeds     = flag.Uint64("seeds", uint64(len(games)), "how many histories to play, each with the next seed")
	rounds    = flag.Int("rounds", defaultRounds(), "the rounds of each history")
)

func defaultRounds() int {
	if rig.Full() {
		return 30
	}
	return 6
}

// A game plays one history. A seed chooses the game, so that it alone repeats a history.
type game func(t *testing.T, seed uint64, rounds int) error

// over is the game of a kind of source, with its flat tables, the chain of models and any others.
func over(kind shape, others ...object) game {
	return func(t *testing.T, seed uint64, rounds int) error {
		return newPlayer(t, kind, slices.Concat(flatTables, chain, others), seed).play(rounds)
	}
}

// flatOnly is the game of a kind of source without models, whose rounds cost half as much.
func flatOnly(kind shape) game {
	return func(t *testing.T, seed uint64, rounds int) error {
		p := newPlayer(t, kind, flatTables, seed)
		p.events = sourceEvents
		return p.play(rounds)
	}
}

var (
	dates = shape{partitionType: "DATE", hasOldKeys: true}
	games = []game{
		over(dates),
		over(shape{partitionType: "DATE", byPartition: true}, stacked),
		over(shape{partitionType: "INT64", hasOldKeys: true}),
		flatOnly(shape{partitionType: "DATE", hasOldKeys: true, filters: true}),
		playMaster,
		flatOnly(dates),
		playRenames,
	}
)

func TestTablesAndModelsEqualTheirSourceAfterEveryRunOfARandomHistory(t *testing.T) {
	t.Parallel()
	for i := range *seeds {
		playSeed(t, *firstSeed+i, *rounds)
	}
}

func playSeed(t *testing.T, seed uint64, rounds int) {
	t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
		t.Parallel()
		if err := games[seed%uint64(len(games))](t, seed, rounds); err != nil {
			t.Fatalf("with -seed %d -seeds 1 -rounds %d: %v", seed, rounds, err)
		}
		t.Logf("seed %d: %d rounds played", seed, rounds)
	})
}
