package backup

import (
	"cmp"
	"context"
	"fmt"
	"slices"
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

// leaveOutOfExport keeps restricted tables out of the files, which every reader of the bucket can read whole.
// It warns until the config says which it wants.
func (s *Store) leaveOutOfExport(t *taken) {
	choice := s.config.Backup.ExportRestricted
	if s.config.Backup.Export == "" || (choice != nil && *choice) {
		return
	}
	for _, o := range t.saved.objects {
		if !t.saved.isRestricted(o) {
			continue
		}
		t.saved.dataset.Unexported = append(t.saved.dataset.Unexported, o.Ref.Name)
		if choice == nil {
			t.warn(o.Ref.Name, outcome.Problem{
				Kind: outcome.NotExported,
				Message: "This table has row access policies or policy tags, which files cannot keep, " +
					"so its backups are only in BigQuery.",
				Fix: fmt.Sprintf("If the bucket's readers may see all of it, set `export_restricted: true` under `backup:`. "+
					"If not, set it to false, and delete any earlier files with `gcloud storage rm '%s' --all-versions`.",
					s.tableFiles("*", o.Ref.Name)),
			})
		}
	}
}

// export writes the clones, so its files are of one moment too. The index comes last: only what it names is offered.
func (s *Store) export(ctx context.Context, t *taken) error {
	b := t.backup
	errs := warehouse.Each(t.saved.objects, func(_ int, o schema.Object) error {
		if !o.Kind.HoldsRows() || o.Rows == 0 || slices.Contains(t.saved.dataset.Unexported, o.Ref.Name) {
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
		return nil, outcome.Refusal("Pass --export gs://BUCKET/FOLDER, or set `export` under `backup:`.",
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
