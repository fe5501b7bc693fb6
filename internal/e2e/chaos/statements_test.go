package chaos_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/sandbox"
)

// A statement is the nth one with its text.
type statement struct {
	sql string
	nth int
}

func (s statement) String() string {
	return fmt.Sprintf("%.32s", strings.Join(strings.Fields(s.sql), " "))
}

// textOf leaves out the partitions that a DELETE lists and the state that a CALL passes, which differ from run to run.
func textOf(s sandbox.Statement) string {
	text, _, _ := strings.Cut(s.SQL, " WHERE partition_date IN (")
	text, _, _ = strings.Cut(text, "(ARRAY<STRUCT<table_name STRING, updated_at TIMESTAMP")
	return text
}

// statementsOf lists the statements that a command runs.
func (w *world) statementsOf(args ...string) (statements []statement) {
	var mu sync.Mutex
	seen := map[string]int{}
	w.Box.SetHook(func(_ context.Context, s sandbox.Statement) error {
		mu.Lock()
		defer mu.Unlock()
		sql := textOf(s)
		seen[sql]++
		statements = append(statements, statement{sql, seen[sql]})
		return nil
	})
	defer w.Box.SetHook(nil)
	w.WantExit(0, args...)
	mu.Lock()
	defer mu.Unlock()
	return statements
}

// failing calls f while a statement is set to fail once.
func (w *world) failing(target statement, failure *sandbox.Error, f func()) {
	var mu sync.Mutex
	seen := 0
	w.Box.SetHook(func(_ context.Context, s sandbox.Statement) error {
		mu.Lock()
		defer mu.Unlock()
		if textOf(s) == target.sql {
			if seen++; seen == target.nth {
				return failure
			}
		}
		return nil
	})
	defer w.Box.SetHook(nil)
	f()
	mu.Lock()
	defer mu.Unlock()
	if seen < target.nth {
		w.T.Fatalf("never ran: %s", target.sql)
	}
}

var (
	lasting = &sandbox.Error{Reason: "resourcesExceeded", Message: "Resources exceeded during query execution."}
	passing = &sandbox.Error{Reason: "backendError", Message: "Error encountered during execution."}
)

func TestAFailureOfAnyStatementLeavesWholeTablesAndOneOutcome(t *testing.T) {
	t.Parallel()
	for name, config := range map[string]string{"digest": digest, "cursor": cursor} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := loadedWorld(t, config)
			w.change()
			statements := w.statementsOf("run")
			commit := slices.Index(statements, statement{"COMMIT TRANSACTION", 1})
			if commit < 0 {
				t.Fatalf("no COMMIT in %q", statements)
			}
			for _, s := range rig.Sample(statements[:commit+1], 2) {
				w.play(s.String(), func(*testing.T) { w.wantFailureContained(s, false) })
			}
			for _, s := range rig.Sample(statements[commit+1:], 1) {
				w.play(s.String(), func(*testing.T) { w.wantFailureContained(s, true) })
			}
		})
	}
}

func (w *world) wantFailureContained(s statement, afterCommit bool) {
	want, published := w.tables(), len(w.Published())
	if w.change(); afterCommit {
		want = w.view()
	}
	var o outcome.Outcome
	w.failing(s, lasting, func() { o = w.Run() })
	w.wantTables("after the failure", want)
	w.wantPublished(published, o)
	if problems := o.Problems(); len(problems) != 2 || o.Alert != outcome.AlertFailure || !strings.Contains(problems[0].Message, lasting.Message) {
		w.T.Errorf("want both tables to fail in BigQuery's words, with an alert: %s", describe(o))
	}
	// The next run meets a passing fault at the same place, and tries again.
	w.failing(s, passing, w.wantNextRunHeals)
}
