package models

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/bqflat/bqflat/internal/sandbox"
)

func TestAReaderGetsTheSameRowsAtEveryStatementWhileATableBecomesAView(t *testing.T) {
	w := newWorld(t)
	w.models(model("report", orderCount))
	w.Apply()

	w.models(model("base", orderCount), model("report", "SELECT n FROM {{dataset}}.base", "materialized: view"))
	var reads atomic.Int32
	w.Box.SetHook(func(ctx context.Context, s sandbox.Statement) error {
		// BigQuery cannot replace a table by a view, so the name is free until that one statement has run.
		createsIt := strings.Contains(s.SQL, "VIEW `your-project.ultracart_flat.report`")
		if createsIt || !strings.HasPrefix(s.SQL, "CREATE") && !strings.HasPrefix(s.SQL, "INSERT") {
			return nil
		}
		reads.Add(1)
		if rows, err := w.TrySQL(ctx, readReport); !slices.Equal(rows, []string{"3"}) {
			t.Errorf("a reader got %q and %v before: %.80s", rows, err, s.SQL)
		}
		return nil
	})
	w.WantExit(0, "apply", "--drop-tables")
	w.Box.SetHook(nil)
	if reads.Load() == 0 {
		t.Error("nothing was read during the apply")
	}
	w.WantRows(readReport, "3")
}
