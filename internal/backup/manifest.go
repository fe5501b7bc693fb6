package backup

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// savedDataset is the manifest's row for the dataset. Its JSON is stored.
type savedDataset struct {
	warehouse.Dataset
	// RowPolicies lists the tables that had a row access policy.
	RowPolicies []string `json:"row_policies,omitempty"`
	// Unexported lists the tables that the backup's export leaves out.
	Unexported []string `json:"unexported,omitempty"`
}

// readManifest reads the dataset and the objects of a backup.
func (s *Store) readManifest(ctx context.Context, b Backup, fromExport bool) (contents, error) {
	var rows []sqlgen.ManifestRow
	var err error
	if fromExport {
		rows, err = readFiles[sqlgen.ManifestRow](ctx, s, s.manifestFiles(b.ID))
	} else {
		rows, err = warehouse.List[sqlgen.ManifestRow](ctx, s.bq, s.manifestRef(b.ID))
	}
	if err != nil {
		return contents{}, err
	}
	return parseManifest(b, rows)
}

// datasetKind is the kind of the manifest's row for the dataset itself.
const datasetKind = "dataset"

// lines are the manifest's rows, as a load job takes them.
func (m contents) lines(dataset string) []byte {
	described, _ := json.Marshal(m.dataset) // plain values cannot fail
	rows := []sqlgen.ManifestRow{{Name: dataset, Kind: datasetKind, Definition: string(described)}}
	for _, o := range m.objects {
		rows = append(rows,
			sqlgen.ManifestRow{Name: o.Ref.Name, Kind: string(o.Kind), Rows: o.Rows, SQL: o.SQL, Definition: o.Definition})
	}
	var lines bytes.Buffer
	for _, row := range rows {
		_ = json.NewEncoder(&lines).Encode(row)
	}
	return lines.Bytes()
}

// parseManifest joins the pieces, which come in any order.
func parseManifest(b Backup, rows []sqlgen.ManifestRow) (contents, error) {
	slices.SortFunc(rows, func(a, b sqlgen.ManifestRow) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Piece, b.Piece))
	})
	var joined []sqlgen.ManifestRow
	for _, row := range rows {
		if row.Piece == 0 || len(joined) == 0 {
			joined = append(joined, row)
			continue
		}
		joined[len(joined)-1].SQL += row.SQL
		joined[len(joined)-1].Definition += row.Definition
	}

	var m contents
	for _, row := range joined {
		var err error
		if row.Kind == datasetKind {
			err = json.Unmarshal([]byte(row.Definition), &m.dataset)
		} else {
			ref := schema.Ref{Project: b.Project, Dataset: b.Dataset, Name: row.Name}
			o := schema.Object{Ref: ref, Kind: schema.Kind(row.Kind), SQL: row.SQL, Rows: row.Rows}
			o.Definition = row.Definition
			o, err = warehouse.ParseObject(o)
			m.objects = append(m.objects, o)
		}
		if err != nil {
			return m, damaged(b, "%v", err)
		}
	}
	if want := b.Tables + b.Views + b.Routines; len(m.objects) != want {
		return m, damaged(b, "its manifest has %d of its %d objects", len(m.objects), want)
	}
	return m, nil
}

func damaged(b Backup, format string, args ...any) error {
	return refuse(outcome.BackupDamaged, "Nothing was changed. Choose another from `bqflat backups`.",
		"the backup %s is damaged: "+format, append([]any{b.ID}, args...)...)
}

// isDamaged reports an error from reading a backup of which a part is gone.
func isDamaged(err error) bool {
	problem, isProblem := errors.AsType[*outcome.Problem](err)
	return warehouse.IsNotFound(err) || (isProblem && problem.Kind == outcome.BackupDamaged)
}

func (b Backup) encode() string {
	text, _ := json.Marshal(b) // plain values cannot fail
	return string(text)
}

// count records the manifest's objects in the backup.
func (b *Backup) count(m contents) {
	for _, o := range m.objects {
		switch {
		case o.Kind.IsRoutine():
			b.Routines++
		case o.SQL != "":
			b.Views++
		default:
			b.Tables++
			b.Bytes += o.Bytes
		}
	}
}

// describe stores the backup's summary on its manifest.
func (s *Store) describe(ctx context.Context, b Backup) error {
	return s.bq.SetDescriptions(ctx, s.manifestRef(b.ID), b.encode(), nil, "")
}
