package manifest

import (
	"math/big"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/civil"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

const (
	// StateTable is the table of UltraCart's tutorial, with columns added.
	StateTable = "load_state"
	// LockRow is the row of StateTable that every writing run updates. No table
	// can have this name.
	LockRow = "(bqflat lock)"
	// UninspectedJob stands in a state row for the job of a caller that did not look for edits by hand, as a CALL
	// from the console cannot. The table's last modification then proves nothing about the rows that it did not write.
	UninspectedJob = "(not inspected)"
	// SaveState is the procedure through which a dataset's procedures write StateTable.
	SaveState = "bqflat_save_state"
	// ReadState is the function through which they read it.
	ReadState = "bqflat_read_state"
)

// WindowRow names the row of StateTable whose watermark is the last day on which a step with a window succeeded.
// The company is "" unless the step has for_each.
func WindowRow(step, company string) string {
	return "(window of " + strings.TrimSpace(step+" "+company) + ")"
}

// GuardType is the SQL type of a Guard.
const GuardType schema.Type = "STRUCT<filters BOOL, shows_unlogged BOOL, repeat_rate FLOAT64, " +
	"left_out_digest NUMERIC, lost_keys ARRAY<INT64>>"

// Epoch is the watermark of a source without rows.
var Epoch = civil.DateTime{Date: civil.Date{Year: 1970, Month: time.January, Day: 1}}

// StateFields is the schema of StateTable. The first three are the tutorial's.
var StateFields = schema.Fields{
	{Name: "table_name", Type: schema.String, Required: true},
	{Name: "watermark", Type: schema.Datetime, Required: true, Description: "The newest change that has been loaded"},
	{Name: "updated_at", Type: schema.Timestamp, Required: true},
	{
		Name: "bqflat_updated_at", Type: schema.Timestamp,
		Description: "Equals updated_at if bqflat wrote the row last",
	},
	{
		Name: "bqflat_definition", Type: schema.String,
		Description: "Identifies the definition that the table was loaded under",
	},
	{
		Name: "bqflat_digests", Type: "ARRAY<STRUCT<part STRING, digest NUMERIC>>",
		Description: "The source's partitions as they were loaded",
	},
	{
		Name: "bqflat_view_digests", Type: "ARRAY<STRUCT<part STRING, digest NUMERIC>>",
		Description: "The keys that the source's view had in each partition",
	},
	{Name: "bqflat_keys", Type: schema.Int64, Description: "How many keys the source's view had"},
	{Name: "bqflat_rows", Type: schema.Int64, Description: "How many rows the table was left with"},
	{Name: "bqflat_source", Type: schema.String, Description: "Whose rows the table holds"},
	{Name: "bqflat_written_at", Type: schema.Timestamp, Description: "When the table's rows were last written"},
	{
		Name: "bqflat_reloaded_at", Type: schema.Timestamp,
		Description: "When rows were last written that the digests do not account for",
	},
	{Name: "bqflat_config", Type: schema.String, Description: "Identifies the config that a model was built from"},
	{
		Name: "bqflat_inputs", Type: "ARRAY<STRUCT<table_name STRING, written_at TIMESTAMP, reloaded_at TIMESTAMP>>",
		Description: "When each input of a model had last been written, as the model was built",
	},
	{Name: "bqflat_job", Type: schema.String, Description: "The job that last wrote this row"},
	{Name: "bqflat_view_version", Type: schema.String, Description: "A hash of the SQL of the source's view"},
	{Name: "bqflat_guard", Type: GuardType, Description: "How the view is known to differ from its change log"},
}

// IsState reports whether a table has the tutorial's columns of StateTable, and
// so can be read as one.
func IsState(t schema.Object) bool {
	return !t.IsView() && !slices.ContainsFunc(StateFields, func(want schema.Field) bool {
		have, _ := t.Fields.Find(want.Name)
		return want.Required && (have.Type != want.Type || have.Repeated)
	})
}

// StateRow is a row of StateTable. A column that is NULL or absent has its zero value.
type StateRow struct {
	Table     string
	Watermark civil.DateTime
	UpdatedAt time.Time
	// Ours is true if bqflat wrote the row last.
	Ours       bool
	Definition string
	// Owner is whose rows the table holds.
	Owner string
	// Rows is how many the table was left with, at WrittenAt, by Job. It is known only if HasRows.
	Rows       int64
	HasRows    bool
	WrittenAt  time.Time
	ReloadedAt time.Time
	Job        string
	// Digests describe the partitions of the source's log as they were loaded, and ViewDigests those of its view.
	Digests, ViewDigests []Digest
	// Keys is how many rows the view had, ViewVersion a hash of its SQL, and Guard how it differed from its log.
	Keys        *int64
	ViewVersion string
	Guard       *Guard
	// Config and Inputs are a model's. One that is rewritten on every run has no Config.
	Config string
	Inputs []Input
}

// Input is a table as a model last read it.
type Input struct {
	Table      string    `bigquery:"table_name"`
	WrittenAt  time.Time `bigquery:"written_at"`
	ReloadedAt time.Time `bigquery:"reloaded_at"`
}

// Digest is a sum of hashes over one partition.
type Digest struct {
	Part   string   `bigquery:"part"`
	Digest *big.Rat `bigquery:"digest"`
}

// Guard is what the last accepted load found of a source's view, and what the view has lost since.
type Guard struct {
	// Filters is true if the view leaves out keys that are live in its log, and ShowsUnlogged if it has others.
	Filters       bool `bigquery:"filters"`
	ShowsUnlogged bool `bigquery:"shows_unlogged"`
	// RepeatRate is how many further rows the view had for each key.
	RepeatRate float64 `bigquery:"repeat_rate"`
	// LeftOutDigest sums the hashes of the keys that are left out. LostKeys are those that a table once had.
	LeftOutDigest *big.Rat `bigquery:"left_out_digest"`
	LostKeys      []int64  `bigquery:"lost_keys"`
}

// IsValid reports whether the row vouches for a table of this definition.
func (r StateRow) IsValid(definition string) bool { return r.Ours && r.Definition == definition }

// State is the rows of StateTable.
type State []StateRow

// Rows returns a table's rows. Only other writers leave more than one.
func (s State) Rows(table string) State {
	return slices.DeleteFunc(slices.Clone(s), func(row StateRow) bool { return row.Table != table })
}

// WrittenAt is when bqflat last wrote a table, or the epoch if that is not on record.
func (s State) WrittenAt(table string) time.Time {
	at := Epoch.In(time.UTC)
	for _, row := range s {
		if row.Table == table && row.WrittenAt.After(at) {
			at = row.WrittenAt
		}
	}
	return at
}
