package backup_test

import (
	"path/filepath"
	"strings"
	"testing"

	"cloud.google.com/go/bigquery"

	"github.com/bqflat/bqflat/internal/e2e/rig"
)

func (w *world) addPolicyTag() {
	w.T.Helper()
	orders := w.BQ.Dataset(rig.Dataset).Table("orders")
	md, err := orders.Metadata(w.T.Context())
	w.Must(err)
	tag := "projects/p/locations/us/taxonomies/1/policyTags/2"
	md.Schema[len(md.Schema)-1].PolicyTags = &bigquery.PolicyTagList{Names: []string{tag}}
	_, err = orders.Update(w.T.Context(), bigquery.TableMetadataToUpdate{Schema: md.Schema}, "")
	w.Must(err)
}

func TestNoCopyOfARestrictedTableIsOpenToTheDatasetsReaders(t *testing.T) {
	t.Parallel()
	for name, restrict := range map[string]func(*world){"rows": (*world).addRowPolicy, "column": (*world).addPolicyTag} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const reader, backups, restored = "reader@example.com", "ultracart_flat_backups", "restored_ultracart_flat"
			w := newShop(t, shop+exported)
			w.SQL("CREATE TABLE ultracart_flat.notes AS SELECT 1 AS n")
			w.setReaders(rig.Dataset, reader)
			before := w.backUp()
			w.WantExit(0, "restore", "orders", "--backup", before)
			w.wantReaders(restored, reader)

			restrict(w)
			w.WantText(w.WantExit(0, "run", "--mode", "backup"), "not_exported", "export_restricted", "/*/tables/orders/")
			w.wantReaders(backups)
			w.wantReaders(restored)
			w.wantReaders(rig.Dataset, reader)
			files, err := filepath.Glob(filepath.Join(w.bucket, "bqflat", rig.Dataset, w.backups()[0].ID, "tables", "*"))
			if w.Must(err); strings.Contains(strings.Join(files, " "), "orders") || len(files) == 0 {
				t.Errorf("the export has %v", files)
			}
			w.WantText(w.WantExit(2, "restore", "orders", "--backup", "latest", "--from-export"), "without --from-export")
			w.WantText(w.WantExit(0, "restore", "--backup", "latest", "--from-export", "--in-place"), "leaves it out")

			w.Config(shop + strings.Replace(exported, "}", ", export_restricted: false}", 1))
			if output := w.WantExit(0, "run", "--mode", "backup"); strings.Contains(output, "not_exported") {
				t.Errorf("the config has chosen, and it still warns:\n%s", output)
			}

			// A dropped table does not lose its rules by coming back from before them.
			w.SQL("DROP TABLE ultracart_flat.orders")
			result := w.CLI("restore", "orders", "--backup", before, "--in-place")
			if name == "rows" {
				w.WantText(result.Stderr, "--without-row-policies")
				return
			}
			md, err := w.BQ.Dataset(rig.Dataset).Table("orders").Metadata(t.Context())
			if w.Must(err); md.NumRows != 12 || md.Schema[len(md.Schema)-1].PolicyTags == nil {
				t.Errorf("it came back with %d rows, or without its policy tag", md.NumRows)
			}
		})
	}
}

func TestARestoreBesideTheDatasetIsClosedBeforeTheNextBackup(t *testing.T) {
	t.Parallel()
	w := newShop(t, shop)
	w.setReaders(rig.Dataset, "reader@example.com")
	w.backUp()
	w.addRowPolicy()
	w.WantExit(0, "restore", "orders", "--backup", "latest")
	w.wantReaders("restored_ultracart_flat")
	w.wantReaders("ultracart_flat_backups")
}
