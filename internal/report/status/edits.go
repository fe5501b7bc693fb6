package status

import (
	"context"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/manifest/discover"
	"github.com/bqflat/bqflat/internal/manifest/master"
	"github.com/bqflat/bqflat/internal/outcome"
)

// findEdits looks, for free, for writes by others that no run has examined yet.
func (r *datasetReader) findEdits(ctx context.Context) {
	stored, _ := r.BQ.Table(ctx, r.target.Ref(manifest.Table)) // apply alters tables, and then stores the manifest
	isStateReread := false
	writers := discover.NewWriters(r.BQ)
	for i := range r.facts.Tables {
		t := &r.facts.Tables[i]
		isUnexamined := t.Generated && t.Metadata.Modified.After(later(stored.Modified, r.facts.lastExamined(t.Name)))
		if (isUnexamined || r.facts.whyEdited(*t) != nil) && !isStateReread {
			r.state(ctx) // a run may have committed since the state was read
			isStateReread = true
		}
		if rows := r.facts.State.Rows(t.Name); isUnexamined && len(rows) == 1 {
			t.IsModified = writers.Last(ctx, t.Metadata, rows[0]) == discover.OtherWriter
		}
	}
}

// lastExamined is the end of the newest run that refreshed a table, or found it to match.
func (f Facts) lastExamined(table string) time.Time {
	for _, run := range f.Runs {
		if effect := resultOf(run, table).Effect(run.Mode, run.Narrowed); effect.Refreshed || effect.Agrees {
			return endOf(run)
		}
	}
	return time.Time{}
}

// whyEdited tells of a table that is not as bqflat left it, or is nil. Its kind is RowGuard if a run would refuse it.
func (f Facts) whyEdited(t TableFacts) *outcome.Problem {
	rows := f.State.Rows(t.Name)
	if !t.Generated || t.Rows == nil || len(rows) != 1 || !rows[0].Ours {
		return nil
	}
	p := &outcome.Problem{
		Kind: outcome.RowsChanged,
		Fix: "Press Refresh on its page, or run `bqflat run " + t.Name + " --downstream`. " +
			"Look for something else that writes to the table.",
	}
	switch left := rows[0].Rows; {
	case left > 0 && left != *t.Rows: // 0 may be a count that was never stored
		p.Message = fmt.Sprintf("It has %s, and its last refresh left %s.", plural(*t.Rows, "row"), humanize.Comma(left))
		if t.IsMaster {
			p.Kind, p.Fix = outcome.RowGuard, master.EditFix(t.Name)
		}
	case t.IsModified:
		p.Message = "Something other than a refresh modified it at " + t.Metadata.Modified.UTC().Format(timeLayout) + " UTC."
	default:
		return nil
	}
	return p
}
