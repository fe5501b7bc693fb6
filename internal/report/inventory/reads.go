package inventory

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest/lineage"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// reads is when each name was last read. It is nil when that is not known.
type reads map[read]time.Time

type read struct {
	how, name string
	by        reader
}

type reader bool

const (
	byBqflat reader = true
	byOthers reader = false
)

// firstWord is the part of a name that the query of jobs can find as one word.
var firstWord = regexp.MustCompile(`\w+`)

// readJobs sets the period by BigQuery's clock, and reads the jobs. A failure is a note: the rest is worth having.
func (inv *Inventory) readJobs(
	ctx context.Context, bq *warehouse.Client, s config.Settings, objects []schema.Object, period time.Duration,
) reads {
	unknown := func(err error) reads {
		inv.Notes = append(inv.Notes, fmt.Sprintf("Use is unknown, because the jobs of %s could not be listed. "+
			"That needs bigquery.jobs.listAll, which roles/bigquery.resourceViewer has. %v", s.Project, err))
		return nil
	}
	now, err := bq.Now(ctx, "inventory")
	if err != nil {
		return unknown(err)
	}

	var words []string
	for _, o := range objects {
		words = append(words, firstWord.FindString(o.Ref.Name))
	}
	slices.Sort(words)
	sql := sqlgen.LastReads(s.Project, s.Location, now.Add(-History), slices.Compact(words))
	rows, result, err := warehouse.Query[sqlgen.ReadRow](ctx, bq, warehouse.Job{SQL: sql, Mode: "inventory"})
	inv.BytesBilled = result.BytesBilled
	if err != nil {
		return unknown(err)
	}
	inv.Since = now.Add(-period)
	inv.Notes = append(inv.Notes, fmt.Sprintf("Only the jobs of %s were seen. "+
		"A reader in another project, or one that uses the Storage API, does not show.", s.Project))
	return inv.index(rows)
}

func (inv *Inventory) index(rows []sqlgen.ReadRow) reads {
	all := reads{}
	for _, row := range rows {
		all[read{row.How, row.Name, reader(row.IsBqflat)}] = row.LastRead.UTC()
		if row.How == sqlgen.ReadUnnamed && row.LastRead.After(inv.Since) {
			inv.Notes = append(inv.Notes, fmt.Sprintf("The project ran %d extract or copy jobs, the last on %s. BigQuery "+
				"does not list which tables they read, so the use of a table that no query read is unknown.",
				row.Reads, row.LastRead.UTC().Format(time.DateOnly)))
		}
	}
	return all
}

// last is when an object itself was last read.
func (r reads) last(o schema.Object, by reader) time.Time {
	word := firstWord.FindString(o.Ref.Name)
	candidates := []read{{sqlgen.ReadAsTable, o.Ref.String(), by}, {sqlgen.ReadInCache, word, by}}
	switch {
	case o.Kind == schema.ProcedureKind:
		candidates = append(candidates, read{sqlgen.ReadInScript, word, by})
	case o.SQL != "":
		candidates = append(candidates, read{sqlgen.ReadInQuery, word, by})
	default:
		for _, wildcard := range lineage.Wildcards(o.Ref) {
			candidates = append(candidates, read{sqlgen.ReadAsTable, wildcard.String(), by})
		}
	}
	var last time.Time
	for _, candidate := range candidates {
		if r[candidate].After(last) {
			last = r[candidate]
		}
	}
	return last
}
