package engine

import (
	"cmp"
	"context"
	"time"

	"github.com/bqflat/bqflat/internal/sandbox/engine/bq"
	"github.com/bqflat/bqflat/internal/sandbox/engine/plan"
)

// BigQuery's limits on snapshots and clones.
const (
	maxChainDepth     = 3
	maxDailySnapshots = 50
)

// Origin says what a snapshot or a clone was taken of.
type Origin struct {
	Snapshot bool
	Base     TableID
	Time     time.Time
	// Depth is 1 if the base is neither a snapshot nor a clone.
	Depth int
}

func (s *Session) duplicate(ctx context.Context, d *plan.Duplicate, dryRun bool, r *Result) error {
	r.StatementType = "CREATE_TABLE"
	if d.Kind == "SNAPSHOT" {
		r.StatementType = "CREATE_SNAPSHOT_TABLE"
	}
	if err := s.permanent(); err != nil {
		return err
	}
	source, at, err := s.asOf(ctx, d.Source)
	if err != nil {
		return err
	}
	meta, err := s.duplicateOf(source.meta, d, cmp.Or(at, s.tx.started))
	if err != nil {
		return err
	}
	if meta, err = s.withOptions(ctx, meta, d.Options); err != nil {
		return err
	}
	if needed, err := s.vacate(meta, d.Mode); !needed || dryRun {
		return err
	}
	if d.Kind == "SNAPSHOT" {
		if err := s.engine.countSnapshot(source.meta.ID); err != nil {
			return err
		}
	}
	_, err = s.create(ctx, meta, func(t *entry) error {
		return s.conn.Copy(ctx, source.plan, t.plan, revisionOf(source).sources, new(s.engine.bufferedSince()))
	})
	return err
}

// duplicateOf is the metadata that a snapshot, a clone or a copy takes from its source.
func (s *Session) duplicateOf(source Table, d *plan.Duplicate, at time.Time) (Table, error) {
	meta := source
	meta.ID, meta.Created, meta.Expires, meta.Origin = s.resolve(d.Path, nil), time.Time{}, time.Time{}, nil
	meta.Bindings = nil // a new table has only the roles of its dataset
	depth := cmp.Or(source.Origin, &Origin{}).Depth + 1
	switch {
	case meta.ID.temporary():
		return meta, unqualified(meta.ID.Table)
	case source.External != nil:
		return meta, wrongKind(source)
	case source.ID.temporary():
		return meta, bq.Unsupported("a " + d.Kind + " of a temporary table")
	case d.Source.AsOf != nil && source.Kind() == "SNAPSHOT":
		return meta, bq.Errorf(bq.InvalidQuery, "FOR SYSTEM_TIME AS OF cannot be used on the snapshot %s.", source.ID)
	case d.Source.AsOf != nil && d.Kind == "COPY":
		return meta, bq.Unsupported("COPY with FOR SYSTEM_TIME AS OF, which Google documents only for CLONE")
	case d.Kind == "COPY":
		meta.Expires = source.Expires
		return meta, nil
	case d.Kind == "SNAPSHOT" && d.Mode == plan.OrReplace:
		return meta, bq.Errorf(bq.InvalidQuery, "CREATE SNAPSHOT TABLE cannot have OR REPLACE.")
	case depth > maxChainDepth:
		return meta, bq.Errorf(bq.Invalid, "Cannot clone or snapshot %s: a chain of clones and snapshots can be "+
			"at most %d deep. Copy the table instead.", source.ID, maxChainDepth)
	case d.Kind == "SNAPSHOT":
		meta.PartitionExpiration = 0
	}
	meta.Origin = &Origin{Snapshot: d.Kind == "SNAPSHOT", Base: source.ID, Time: at, Depth: depth}
	return meta, nil
}

func (e *Engine) countSnapshot(id TableID) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	h, now := e.histories[id], e.Now()
	h.snapshots = recent(h.snapshots, now, 24*time.Hour)
	if e.Rules().RateLimits && len(h.snapshots) >= maxDailySnapshots {
		return bq.Errorf(bq.QuotaExceeded, "Quota exceeded: Your table exceeded quota for snapshot jobs per day: %s", id)
	}
	h.snapshots = append(h.snapshots, now)
	return nil
}
