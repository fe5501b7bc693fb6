package sqlgen

import (
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
)

// saveStateArguments are those of manifest.SaveState. A digest without a table_name is for all the
// tables: a variable holds 1 MB, which a copy for each would overflow. A model has no source_state.
var saveStateArguments = []schema.Argument{
	{Name: "listed", Type: "ARRAY<STRUCT<table_name STRING, updated_at TIMESTAMP, written_at TIMESTAMP, " +
		"definition STRING>>"},
	{Name: "tables", Type: "ARRAY<STRUCT<table_name STRING, definition STRING, config STRING, row_count INT64, " +
		"is_written BOOL, is_reloaded BOOL, " +
		"inputs ARRAY<STRUCT<table_name STRING, written_at TIMESTAMP, reloaded_at TIMESTAMP>>>>"},
	{Name: "digests", Type: "ARRAY<STRUCT<table_name STRING, side STRING, part STRING, digest NUMERIC>>"},
	{Name: "source_state", Type: "STRUCT<owner STRING, watermark DATETIME, key_count INT64, view_version STRING, " +
		"guard " + manifest.GuardType + ">"},
}

// dataset names a dataset's state, for a template.
type dataset struct{ State schema.Ref }

func datasetOf(ref schema.Ref) dataset { return dataset{ref.Sibling(manifest.StateTable)} }

func (d dataset) LockRow() string       { return manifest.LockRow }
func (d dataset) SaveState() schema.Ref { return d.State.Sibling(manifest.SaveState) }

// StateRoutines are the routines that all of a dataset's procedures share.
func StateRoutines(target config.Target) []schema.Procedure {
	d := datasetOf(target.Ref(""))
	return []schema.Procedure{
		procedure(d.SaveState(), manifest.WorkerRole, saveStateArguments, render("save_state", d)),
	}
}
