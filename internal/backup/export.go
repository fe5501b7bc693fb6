package backup

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// files are the Parquet files whose names start with a path below the dataset's folder.
func (s *Store) files(path ...string) string {
	return s.config.Backup.Export + "/" + s.target.Dataset + "/" + strings.Join(path, "/") + "*.parquet"
}

func (s *Store) tableFiles(id, table string) string { return s.files(id, "tables", table, "") }
func (s *Store) manifestFiles(id string) string     { return s.files(id, "manifest", "") }

// export writes the clones, so its files are of one moment too. The index comes last: only what it names is offered.
func (s *Store) export(ctx context.Context, t taken) error {
	b := t.backup
	errs := each(len(t.manifest.objects), func(i int) error {
		o := t.manifest.objects[i]
		if !o.Kind.HoldsRows() || o.Rows == 0 {
			return nil
		}
		name := o.Ref.Name
		return s.run(ctx, name, sqlgen.ExportTable(s.cloneRef(b.ID, name), o.Fields, s.tableFiles(b.ID, name)))
	})
	if err := cmp.Or(errs...); err != nil {
		return err
	}
	sql := sqlgen.ExportTable(s.manifestRef(b.ID), sqlgen.ManifestFields, s.manifestFiles(b.ID))
	if err := s.run(ctx, "", sql); err != nil {
		return err
	}
	b.Export = s.config.Backup.Export
	exported := b
	exported.Expires = time.Time{} // that is up to the bucket
	if err := s.run(ctx, "", sqlgen.ExportIndex(exported.encode(), s.files("index", b.ID+"-"))); err != nil {
		return err
	}
	return s.describe(ctx, b)
}

// scratchLife is how long a table that a restore works in stays, if the process dies before it is dropped.
const scratchLife = 24 * time.Hour

// ListExports returns the backups in Cloud Storage. It writes nothing.
func (s *Store) ListExports(ctx context.Context) (Backups, error) {
	if s.config.Backup.Export == "" {
		return nil, refuse(outcome.BadRequest, "Pass --export gs://BUCKET/FOLDER, or set `export` under `backup:`.",
			"--from-export needs the folder that the backups were exported to")
	}
	rows, err := readFiles[sqlgen.IndexRow](ctx, s, s.files("index", ""))
	if err != nil {
		return nil, err
	}
	var summaries []string
	for _, row := range rows {
		summaries = append(summaries, row.Summary)
	}
	return parseSummaries(summaries), nil
}

// readFiles reads a few rows of bqflat's own. There are none if there are no files.
func readFiles[T any](ctx context.Context, s *Store, uri string) ([]T, error) {
	job := warehouse.Job{SQL: sqlgen.ReadFiles(uri), Mode: string(outcome.Backup)}
	rows, result, err := warehouse.Query[T](ctx, s.bq, job)
	s.billed.Add(result.BytesBilled)
	if warehouse.IsMissingFiles(err) {
		return nil, nil
	}
	return rows, err
}

func (s *Store) discard(ctx context.Context, ref schema.Ref) {
	_ = s.run(ctx, "", sqlgen.DropTable(ref)) // it expires in any case
}

// load makes of a table's files what its clone was: the same columns, layout and rows.
func (s *Store) load(ctx context.Context, b Backup, o schema.Object, to schema.Ref, expires time.Time) error {
	if err := s.bq.CreateEmpty(ctx, to, o, expires); err != nil || o.Rows == 0 {
		return err
	}
	loose := to.Sibling(to.Name + "_files")
	err := s.run(ctx, o.Ref.Name, sqlgen.LoadFiles(loose, s.tableFiles(b.ID, o.Ref.Name), expires))
	if warehouse.IsMissingFiles(err) {
		return damaged(b, "the files of %s are gone", o.Ref.Name)
	}
	if err != nil {
		return err
	}
	defer s.discard(ctx, loose)
	return s.run(ctx, o.Ref.Name, sqlgen.MoveLoadedRows(loose, to, o.Fields))
}
