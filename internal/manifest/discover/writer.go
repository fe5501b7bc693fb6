package discover

import (
	"context"
	"time"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// Writer is who last modified a table.
type Writer int

const (
	// UnknownWriter means that the state row names no job which this account can see.
	UnknownWriter Writer = iota
	// OwnJob is the job that the table's state row names.
	OwnJob
	// OtherWriter came after that job. A new description counts as a write.
	OtherWriter
)

// Writers tells who last modified tables. It runs no job, asks for each job once, and is for one goroutine at a time.
type Writers struct {
	bq *warehouse.Client
	// ends has when each job ended, or the zero time if that cannot be read.
	ends map[string]time.Time
}

// NewWriters knows of no job yet.
func NewWriters(bq *warehouse.Client) Writers { return Writers{bq, map[string]time.Time{}} }

// Last compares a table's last modification with the end of its state row's job.
// The row has only the start of the job's transaction, so the job's end bounds the commit.
func (w Writers) Last(ctx context.Context, table schema.Object, row manifest.StateRow) Writer {
	if row.Job == "" || row.Job == manifest.UninspectedJob {
		return UnknownWriter
	}
	end, isKnown := w.ends[row.Job]
	if !isKnown {
		var err error
		if end, err = w.bq.JobEnd(ctx, row.Job); err == nil && end.IsZero() {
			return OwnJob // it has committed, and is about to end
		}
		w.ends[row.Job] = end
	}
	switch {
	case end.IsZero():
		return UnknownWriter
	case table.Modified.After(end):
		return OtherWriter
	}
	return OwnJob
}
