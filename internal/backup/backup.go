// Package backup copies a dataset as of one moment, and brings it back.
//
// A backup is a clone of each table and a manifest, all in <dataset>_backups. The manifest's rows define every
// object. Its description is the Backup as JSON, and says that the backup is finished only after all else is there.
package backup

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
	"github.com/bqflat/bqflat/internal/warehouse/diagnose"
)

// formatVersion is that of the manifest. A release reads its own and all earlier ones.
const formatVersion = 1

// Overdue is the age at which the daily schedule has missed a backup. The shortest `keep` is longer.
const Overdue = 36 * time.Hour

// OverdueFix is what to do about that.
const OverdueFix = "Run `bqflat run --mode backup` now. Deploy the current config, " +
	"and check that the Cloud Scheduler job of the backup is not paused or failing."

// Status says how much of a backup is there.
type Status string

// The statuses of a backup.
const (
	// Whole has all that it was asked for.
	Whole Status = "whole"
	// Partial lacks a table that could not be copied.
	Partial Status = "partial"
	// Unfinished is still being made, or was cut short.
	Unfinished Status = "unfinished"
)

// Cause is what made a backup. Only a run's is of the whole dataset.
type Cause string

// The causes of a backup.
const (
	ByRun     Cause = "run"
	ByApply   Cause = "apply"
	ByRestore Cause = "restore"
)

// Backup describes one backup. Its JSON is stored, so fields may be added but not renamed.
type Backup struct {
	Version  int       `json:"version"`
	ID       string    `json:"id"`
	Project  string    `json:"project"`
	Dataset  string    `json:"dataset"`
	Merchant string    `json:"merchant,omitempty"`
	Cause    Cause     `json:"cause"`
	Status   Status    `json:"status"`
	AsOf     time.Time `json:"as_of"`
	// Expires is zero for an export, and for a backup that is held: see hold.go.
	Expires  time.Time `json:"expires,omitzero"`
	Tables   int       `json:"tables"`
	Views    int       `json:"views"`
	Routines int       `json:"routines"`
	Bytes    int64     `json:"bytes"`
	// Export is the folder that has it too, or "".
	Export string `json:"export,omitempty"`

	// clones names the tables whose copies List has seen.
	clones []string
}

// has reports whether the backup is finished, and still has its copy of a table.
func (b Backup) has(table string) bool {
	return b.Status != Unfinished && slices.Contains(b.clones, table)
}

// IsOfEverything reports a whole backup of the whole dataset.
func (b Backup) IsOfEverything() bool { return b.Status == Whole && b.Cause == ByRun }

// Store is the backups of one dataset.
type Store struct {
	bq     *warehouse.Client
	config *config.Config
	target config.Target
	billed atomic.Int64
}

// NewStore returns the store of a target. It sends nothing yet.
func NewStore(bq *warehouse.Client, c *config.Config, target config.Target) *Store {
	return &Store{bq: bq, config: c, target: target}
}

// BytesBilled is what the store's jobs have billed so far.
func (s *Store) BytesBilled() int64 { return s.billed.Load() }

const manifestPrefix = "bqflat_backup_"

func (s *Store) manifestRef(id string) schema.Ref { return s.target.Backups().Ref(manifestPrefix + id) }

func (s *Store) cloneRef(id, table string) schema.Ref {
	return s.target.Backups().Ref(table + "__" + id)
}

// run runs statements that are safe to repeat, as one job. The table becomes a label of the job.
func (s *Store) run(ctx context.Context, table string, statements ...string) error {
	sql := strings.TrimSpace(strings.Join(statements, "\n"))
	result, err := s.bq.Run(ctx, warehouse.Job{SQL: sql, Table: table, Mode: string(outcome.Backup)})
	s.billed.Add(result.BytesBilled)
	return err
}

func (s *Store) problem(err error) *outcome.Problem {
	if err == nil {
		return nil
	}
	return diagnose.Problem(err, diagnose.Subject{Settings: s.config.Settings, Dataset: s.target.Dataset})
}

func refuse(kind outcome.Kind, fix, format string, args ...any) error {
	return &outcome.Problem{Kind: kind, Message: diagnose.Shorten(fmt.Sprintf(format, args...)), Fix: fix}
}
