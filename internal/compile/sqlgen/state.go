package sqlgen

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
)

// The types of the state that a source's refresh starts from.
const (
	stateRowsType = "ARRAY<STRUCT<table_name STRING, updated_at TIMESTAMP, written_at TIMESTAMP, definition STRING, " +
		"last_definition STRING, owner STRING, watermark DATETIME, row_count INT64, key_count INT64, " +
		"view_version STRING, guard " + manifest.GuardType + ">>"
	stateType = "STRUCT<tables " + stateRowsType + ", digests STRING, has_view_digests BOOL>"
)

// saveStateArguments are those of manifest.SaveState. A digest without a table_name is for all the
// tables: a variable holds 1 MB, which a copy for each would overflow. A model has no source_state.
var saveStateArguments = []schema.Argument{
	{Name: "listed", Type: "ARRAY<STRUCT<table_name STRING, updated_at TIMESTAMP, written_at TIMESTAMP, " +
		"definition STRING>>"},
	{Name: "tables", Type: "ARRAY<STRUCT<table_name STRING, definition STRING, config STRING, row_count INT64, " +
		"is_written BOOL, is_reloaded BOOL, is_inspected BOOL, inputs " + modelInputsType + ">>"},
	{Name: "digests", Type: "ARRAY<STRUCT<table_name STRING, side STRING, part STRING, digest NUMERIC>>"},
	{Name: "source_state", Type: "STRUCT<owner STRING, watermark DATETIME, key_count INT64, view_version STRING, " +
		"guard " + manifest.GuardType + ">"},
}

// dataset names a dataset's state, for a template.
type dataset struct{ State schema.Ref }

func datasetOf(ref schema.Ref) dataset { return dataset{ref.Sibling(manifest.StateTable)} }

func (d dataset) LockRow() string        { return manifest.LockRow }
func (d dataset) UninspectedJob() string { return manifest.UninspectedJob }
func (d dataset) SaveState() schema.Ref  { return d.State.Sibling(manifest.SaveState) }

func (d dataset) StateType() schema.Type { return stateType }
func (d dataset) GuardType() schema.Type { return manifest.GuardType }

// ReadState is an expression that reads the state which a refresh of some tables starts from.
func (d dataset) ReadState(tableNames string) string {
	return "(SELECT AS STRUCT * FROM " + quoteRef(d.State.Sibling(manifest.ReadState)) + "(" + tableNames + "))"
}

// listState is what ReadState would give, as a literal. It must agree with read_state.sql.tmpl.
func listState(state manifest.State, tableNames []string) string {
	var rows []string
	var log, view [][]manifest.Digest
	for _, row := range state {
		isNamed := slices.Contains(tableNames, row.Table)
		if isNamed || row.Guard != nil {
			rows = append(rows, stateRowLiteral(row))
		}
		if isNamed && (row.Ours || len(row.Digests) > 0) {
			log = append(log, row.Digests)
			if row.Keys != nil {
				view = append(view, row.ViewDigests)
			}
		}
	}
	return fmt.Sprintf("(%s[\n  %s\n], %s, %s)", stateRowsType, strings.Join(rows, ",\n  "),
		bqsql.Value(agreedDigests("log", log)+agreedDigests("view", view)), bqsql.Value(view != nil))
}

// agreedDigests has an entry for each partition, with a digest only if all the tables have stored the same one.
func agreedDigests(side string, tables [][]manifest.Digest) string {
	stored := map[string][]string{}
	for _, d := range slices.Concat(tables...) {
		stored[d.Part] = append(stored[d.Part], cmp.Or(d.Digest, new(big.Rat)).FloatString(0))
	}
	var entries strings.Builder
	for _, part := range slices.Sorted(maps.Keys(stored)) {
		all, digest := stored[part], ""
		if len(all) == len(tables) && slices.Min(all) == slices.Max(all) {
			digest = all[0]
		}
		fmt.Fprintf(&entries, "%s,%s,%s;", side, part, digest)
	}
	return entries.String()
}

func stateRowLiteral(row manifest.StateRow) string {
	keys, guard := "NULL", "NULL"
	if row.Keys != nil {
		keys = fmt.Sprint(*row.Keys)
	}
	if g := row.Guard; g != nil {
		guard = fmt.Sprintf("(%t, %t, %e, %s, ARRAY<INT64>%s)", g.Filters, g.ShowsUnlogged, g.RepeatRate,
			numeric(g.LeftOutDigest), strings.ReplaceAll(fmt.Sprint(g.LostKeys), " ", ", "))
	}
	return "(" + strings.Join([]string{
		bqsql.Value(row.Table), instant(row.UpdatedAt), instant(row.WrittenAt),
		validDefinition(row), textOrNull(row.Definition), textOrNull(row.Owner),
		"DATETIME " + bqsql.Value(row.Watermark.In(time.UTC).Format("2006-01-02 15:04:05.999999")),
		nullUnless(row.HasRows, fmt.Sprint(row.Rows)), keys, textOrNull(row.ViewVersion), guard,
	}, ", ") + ")"
}

func nullUnless(isKnown bool, literal string) string {
	if isKnown {
		return literal
	}
	return "NULL"
}

func textOrNull(text string) string { return nullUnless(text != "", bqsql.Value(text)) }

func instant(t time.Time) string { return nullUnless(!t.IsZero(), timestamp(t)) }

// validDefinition is NULL unless bqflat wrote the row last.
func validDefinition(row manifest.StateRow) string {
	return nullUnless(row.Ours, textOrNull(row.Definition))
}

// numeric writes a digest, which is a whole number.
func numeric(digest *big.Rat) string {
	if digest == nil {
		return "NULL"
	}
	return "NUMERIC '" + digest.FloatString(0) + "'"
}

// StateRoutines are the routines that all of a dataset's procedures share.
func StateRoutines(target config.Target) []schema.Object {
	d := datasetOf(target.Ref(""))
	read := procedure(target.Ref(manifest.ReadState), manifest.WorkerRole, []schema.Argument{tableNames},
		render("read_state", d))
	read.Kind = schema.TableFunctionKind
	return []schema.Object{
		procedure(d.SaveState(), manifest.WorkerRole, saveStateArguments, render("save_state", d)),
		read,
	}
}
