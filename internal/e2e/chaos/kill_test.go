package chaos_test

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/sandbox/faults"
)

func TestSIGKILLAtAnyStageLeavesWholeTables(t *testing.T) {
	t.Parallel()
	program := rig.New(t).Build()

	t.Run("run", func(t *testing.T) {
		t.Parallel()
		w := loadedWorld(t, digest)
		for _, s := range rig.Sample(busyRunStages(t), 3) {
			w.play(s.String(), func(*testing.T) { w.wantKilledRunHealed(program, s) })
		}
		w.play("with the next run starting before the job ends", func(*testing.T) { w.wantOrphanOutlasted(program) })
	})
	t.Run("apply just after a swap that a run came just before", func(t *testing.T) {
		t.Parallel()
		wantSwapOwesALoad(t, program)
	})
	for _, m := range migrations {
		t.Run("apply "+m.name, func(t *testing.T) {
			t.Parallel()
			// A kill before a request leaves what a kill after the last write left.
			writes := slices.DeleteFunc(m.begin(t).stagesOf("apply"), func(s stage) bool {
				return s.Method == http.MethodGet || strings.HasSuffix(s.Path, ":getIamPolicy") || (s.job != nil && s.job.DryRun)
			})
			sideBySide(t, 3, rig.Sample(writes, 1), func(t *testing.T, s stage) {
				w := m.begin(t)
				w.killAt(s, program, "apply")
				w.awaitLastJob()
				w.wantFinishable()
			})
		})
	}
}

// killAt runs a command, and kills it when a request has reached BigQuery
// and the reply has not come back.
func (w *world) killAt(s stage, program, command string) {
	var output rig.Buffer
	cmd := w.Command(program, command)
	cmd.Stdout, cmd.Stderr = &output, &output
	started := make(chan *os.Process, 1)
	defer w.Proxy.On(s.Match, func(e *faults.Exchange) faults.Reply {
		e.Forward()
		_ = (<-started).Kill() // the exit code is checked below
		return faults.Reply{}
	})()
	w.Must(cmd.Start())
	started <- cmd.Process
	if _ = cmd.Wait(); cmd.ProcessState.Exited() {
		w.T.Fatalf("the process ended before %s:\n%s", s, &output)
	}
}

func (w *world) wantKilledRunHealed(program string, s stage) {
	before, published := w.tables(), len(w.Published())
	w.change()
	w.killAt(s, program, "run")
	w.awaitLastJob()
	committed := w.committed(before)
	if outcomes := w.Published()[published:]; len(outcomes) > 1 || (len(outcomes) == 1 && !committed) {
		w.T.Errorf("committed is %v, and the killed run published %+v", committed, outcomes)
	}
	w.wantNextRunHeals()
}

// wantOrphanOutlasted keeps a killed run's transaction open, with its old view
// of the orders, until the next run has lost to it once.
func (w *world) wantOrphanOutlasted(program string) {
	before := w.tables()
	w.change()
	held, release := w.Hold("COMMIT")
	w.killAt(stage{Match: faults.Match{Method: http.MethodPost, Path: "/jobs", Nth: 1}}, program, "run")
	<-held
	w.wantTables("before the killed run's job commits", before)

	w.change()
	secondTry := faults.Match{Method: http.MethodPost, Path: "/jobs", Nth: 2}
	defer w.Proxy.On(secondTry, faults.Before(func(faults.Request) { release() }))()
	w.wantNextRunHeals()
}

// wantSwapOwesALoad lets a run record changes that the table built beside lacks.
// The old procedure still fits that table, and must not take it to have them.
func wantSwapOwesALoad(t *testing.T, program string) {
	recluster := migration{prepare: installDigest, config: strings.Replace(digest, "[quantity]", "[quantity], cluster_by: [quantity]", 1)}
	stages := recluster.begin(t).stagesOf("apply")
	swap := slices.IndexFunc(stages, func(s stage) bool { return s.job != nil && strings.Contains(s.job.Query.Query, "RENAME TO") })
	if swap < 0 {
		t.Fatal("the apply has no swap")
	}
	w := recluster.begin(t)
	held, release := w.Hold("RENAME TO")
	w.killAt(stages[swap], program, "apply")
	<-held
	w.change()
	w.wantNextRunHeals()
	release()
	w.await(w.Proxy.Requests(faults.Match{Body: "RENAME TO"}))
	w.wantNextRunHeals()
}
