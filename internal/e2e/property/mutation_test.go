package property

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"cloud.google.com/go/bigquery"

	"github.com/bqflat/bqflat/internal/e2e/rig"
)

// mutation is a fault in a routine.
type mutation struct {
	name string
	// edits are pairs of a text that one routine has once, and what takes its place.
	edits []string
	// event is all that happens, beside changes to the source.
	event event
}

// This history is known to show each fault.
const mutationSeed, mutationRounds = 1, 200

var sourceMutations = []mutation{
	{"no keys of the view", []string{"OR state.has_view_digests", ""}, runAll},
	{"no digest of the log", []string{"'log') OR state.has_view_digests", "'view')"}, runAll},
	{"digest without ties", []string{"COUNT(*) OVER (PARTITION BY row_key, record_time) AS", "1 AS"}, runAll},
	{"NULL partition left out", []string{"COUNTIF(part = 'NULL') > 0", "FALSE"}, runAll},
	{"no count of rows", []string{"has_new_view OR rows_before != row_count", "has_new_view"}, editByHand},
	{"no warning of drift", []string{"IF(is_guarded AND missing + extra > 0, drift, '')", "''"}, runAll},
	{"no comparison of keys", []string{"IF is_guarding AND NOT compare_keys", "IF FALSE"}, runAll},
	{"no count of the old keys' rows", []string{"WHERE bqflat_old_rows = 0 OR", "WHERE TRUE OR"}, emptyAFewKeys},
	{"no lock row", []string{"ELSE '(bqflat lock)'", "ELSE GENERATE_UUID()"}, startAfresh},
}

func TestARandomHistoryCatchesABrokenRefresh(t *testing.T) {
	t.Parallel()
	for _, m := range rig.Sample(sourceMutations, 1) {
		t.Run(m.name, func(t *testing.T) {
			t.Parallel()
			p := newPlayer(t, dates, flatTables, mutationSeed)
			p.mutate(m)
			p.wantCaught()
		})
	}
}

func TestARandomHistoryCatchesAModelThatFollowsOnlyItsOwnRun(t *testing.T) {
	t.Parallel()
	broken := func(t *testing.T, e event) *player {
		t.Parallel()
		p := newPlayer(t, dates, slices.Concat(flatTables, chain), mutationSeed)
		p.exec("CREATE TABLE raw.runs (started TIMESTAMP)")
		p.beforeRun = "INSERT INTO raw.runs VALUES (CURRENT_TIMESTAMP())"
		p.mutate(mutation{event: e, edits: []string{
			"TO_JSON_STRING(built.inputs) != TO_JSON_STRING(inputs_now)",
			"(SELECT MAX(written_at) FROM UNNEST(inputs_now)) >= (SELECT MAX(started) FROM raw.runs)",
		}})
		return p
	}
	t.Run("by a kill", func(t *testing.T) { broken(t, killBeforeAModel).wantCaught() })
	if rig.Full() {
		t.Run("by runs of one table", func(t *testing.T) { broken(t, runOne).wantCaught() })
		t.Run("and not by whole runs", func(t *testing.T) {
			p := broken(t, runAll)
			p.rig.Must(p.play(8))
		})
	}
}

// mutate breaks the routine that has the mutation's text, and leaves the player only the mutation's event.
func (p *player) mutate(m mutation) {
	p.events, p.consoleOnly = []event{m.event}, true
	ctx := p.rig.T.Context()
	routines := p.rig.BQ.Dataset(rig.Dataset).Routines(ctx)
	for routine, err := routines.Next(); err == nil; routine, err = routines.Next() {
		md, err := routine.Metadata(ctx)
		p.rig.Must(err)
		if strings.Count(md.Body, m.edits[0]) == 1 {
			md.Body = strings.NewReplacer(m.edits...).Replace(md.Body)
			p.rig.Must(routine.Delete(ctx))
			p.rig.Must(routine.Create(ctx, &bigquery.RoutineMetadata{
				Type: md.Type, Language: md.Language, Arguments: md.Arguments, Body: md.Body,
			}))
			return
		}
	}
	p.rig.T.Fatalf("no routine has %q once", m.edits[0])
}

func (p *player) wantCaught() {
	err := p.play(mutationRounds)
	if !errors.Is(err, errInexact) {
		p.rig.T.Fatalf("the history did not show the fault: %v", err)
	}
	firstLine, _, _ := strings.Cut(err.Error(), "\n")
	p.rig.T.Log(firstLine)
}
