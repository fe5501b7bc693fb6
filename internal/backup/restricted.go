package backup

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// This file keeps restricted tables out of the export, whose files every reader of the bucket can read whole.

func (s *Store) leaveOutOfExport(t *taken) {
	if choice := s.config.Backup.ExportRestricted; s.config.Backup.Export == "" || (choice != nil && *choice) {
		return
	}
	for _, o := range t.saved.objects {
		if t.saved.isRestricted(o) {
			t.saved.dataset.Unexported = append(t.saved.dataset.Unexported, o.Ref.Name)
		}
	}
}

// withdrawEarlierFiles deletes what it can of the files from before those tables were restricted. It warns
// while any are left, and until the config says which it wants.
func (s *Store) withdrawEarlierFiles(ctx context.Context, t *taken) {
	for _, name := range t.saved.dataset.Unexported {
		files, err := s.bq.Files(ctx, s.tableFiles("*", name))
		// A master's or a step's rows cannot be loaded again, so those files may be all that outlives the project.
		if table := t.live.table(name); len(files) > 0 && err == nil && table.Node.Kind.FillsTables() && !table.IsMaster() {
			files, err = s.withdraw(ctx, name, files)
		}
		p := outcome.Problem{
			Kind: outcome.NotExported,
			Message: "This table has row access policies or policy tags, which files cannot keep, " +
				"so its backups are only in BigQuery.",
			Fix: "If the bucket's readers may see all of it, set `export_restricted: true` under `backup:`. " +
				"If not, set it to false.",
		}
		switch {
		case err != nil:
			p.Message += fmt.Sprintf(" Its earlier files could not be deleted: %v", err)
		case len(files) > 0:
			p.Message += " Its earlier files are still in the bucket, since they may have rows that cannot be loaded again."
		case s.config.Backup.ExportRestricted != nil:
			continue
		}
		if err != nil || len(files) > 0 {
			p.Fix += fmt.Sprintf(" Then move those files to a closed bucket, or delete them with "+
				"`gcloud storage rm '%s' --all-versions`.", s.tableFiles("*", name))
		}
		t.warn(name, p)
	}
}

// withdraw deletes a table's files from each export of this project in which it was no master, and returns the rest.
// The export's index says so first, so that its other tables can still be restored.
func (s *Store) withdraw(ctx context.Context, table string, files []*warehouse.File) ([]*warehouse.File, error) {
	exports, err := s.ListExports(ctx)
	for _, b := range exports {
		isOwn := func(f *warehouse.File) bool { return strings.Contains(f.Name, "/"+b.ID+"/tables/") }
		if b.Project != s.target.Project || !slices.ContainsFunc(files, isOwn) {
			continue
		}
		saved, err := s.readManifest(ctx, b, true)
		if isDamaged(err) || saved.table(table).IsMaster() {
			continue
		}
		if b.Withdrawn = append(b.Withdrawn, table); err == nil {
			err = s.writeIndex(ctx, b)
		}
		for _, f := range files {
			if err == nil && isOwn(f) {
				err = s.bq.DeleteFile(ctx, f)
			}
		}
		if err != nil {
			return files, err
		}
		files = slices.DeleteFunc(files, isOwn)
	}
	return files, err
}
