package backup_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/bigquery"
	api "google.golang.org/api/bigquery/v2"
	"google.golang.org/api/option"

	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/sandbox/faults"
)

// setReaders gives a dataset an owner and these readers, and no one else.
func (w *world) setReaders(dataset string, readers ...string) {
	w.T.Helper()
	access := []*bigquery.AccessEntry{
		{Role: bigquery.OwnerRole, EntityType: bigquery.UserEmailEntity, Entity: "owner@example.com"},
	}
	for _, reader := range readers {
		access = append(access,
			&bigquery.AccessEntry{Role: bigquery.ReaderRole, EntityType: bigquery.UserEmailEntity, Entity: reader})
	}
	_, err := w.BQ.Dataset(dataset).Update(w.T.Context(), bigquery.DatasetMetadataToUpdate{Access: access}, "")
	w.Must(err)
}

// wantReaders checks who has access to a dataset without owning it.
func (w *world) wantReaders(dataset string, want ...string) {
	w.T.Helper()
	md, err := w.BQ.Dataset(dataset).Metadata(w.T.Context())
	w.Must(err)
	var got []string
	for _, entry := range md.Access {
		if entry.Role != bigquery.OwnerRole {
			got = append(got, entry.Entity)
		}
	}
	if !slices.Equal(got, want) {
		w.T.Errorf("%s is open to %v, want %v", dataset, got, want)
	}
}

func TestAReaderWhoLeavesTheDatasetLeavesItsBackupsAndRestores(t *testing.T) {
	t.Parallel()
	const stays, leaves, backups = "stays@example.com", "leaves@example.com", "ultracart_flat_backups"
	w := newShop(t, shop+exported)
	w.setReaders(rig.Dataset, stays, leaves)
	first := w.backUp()
	w.wantReaders(backups, stays, leaves)

	w.setReaders(rig.Dataset, stays)
	denied := faults.Fail(faults.AccessDenied("Dataset your-project:"+backups, "bigquery.datasets.update"))
	allow := w.Proxy.On(faults.Match{Method: "PATCH", Path: "/datasets/" + backups}, denied)
	w.WantText(w.WantExit(1, "run", "--mode", "backup"), leaves, "bigquery.datasets.update")
	w.WantExit(0, "restore", "orders", "--backup", first)
	w.wantReaders("restored_ultracart_flat", stays)
	allow()
	w.backUp()
	w.wantReaders(backups, stays)

	w.SQL("DROP SCHEMA ultracart_flat CASCADE")
	w.WantExit(0, "restore", "--backup", first, "--in-place")
	w.wantReaders(rig.Dataset, stays)

	// A new dataset is open to the project's readers, and this one never was.
	w.SQL("DROP SCHEMA ultracart_flat CASCADE; DROP SCHEMA ultracart_flat_backups CASCADE")
	w.WantExit(0, "restore", "--backup", first, "--in-place", "--from-export")
	w.wantReaders(rig.Dataset)
	w.wantReaders(backups)
}

func TestAnOwnerWhoLeavesTheDatasetLeavesItsRestoredCopy(t *testing.T) {
	t.Parallel()
	w := newShop(t, shop)
	owners := []*bigquery.AccessEntry{
		{Role: bigquery.OwnerRole, EntityType: bigquery.UserEmailEntity, Entity: "owner@example.com"},
		{Role: bigquery.OwnerRole, EntityType: bigquery.UserEmailEntity, Entity: "leaves@example.com"},
	}
	_, err := w.BQ.Dataset(rig.Dataset).Update(t.Context(), bigquery.DatasetMetadataToUpdate{Access: owners}, "")
	w.Must(err)
	w.WantExit(0, "restore", "orders", "--backup", w.backUp())

	w.setReaders(rig.Dataset)
	w.backUp()
	restored, err := w.BQ.Dataset("restored_ultracart_flat").Metadata(t.Context())
	if w.Must(err); len(restored.Access) != 1 || restored.Access[0].Entity != "owner@example.com" {
		t.Errorf("the restored copy has %d entries, want only its remaining owner", len(restored.Access))
	}
}

func (w *world) rowPolicies() *api.RowAccessPoliciesService {
	service, err := api.NewService(w.T.Context(),
		option.WithEndpoint("http://"+w.Box.BigQueryAddr+"/bigquery/v2/"), option.WithoutAuthentication())
	w.Must(err)
	return service.RowAccessPolicies
}

func (w *world) wantRowPolicies(dataset string, want int) {
	w.T.Helper()
	list, err := w.rowPolicies().List(rig.Project, dataset, "orders").Do()
	if w.Must(err); len(list.RowAccessPolicies) != want {
		w.T.Errorf("%s.orders has %d row access policies, want %d", dataset, len(list.RowAccessPolicies), want)
	}
}

func (w *world) addRowPolicy() {
	w.T.Helper()
	_, err := w.rowPolicies().Insert(rig.Project, rig.Dataset, "orders", &api.RowAccessPolicy{
		RowAccessPolicyReference: &api.RowAccessPolicyReference{PolicyId: "all"}, FilterPredicate: "TRUE",
	}).Do()
	w.Must(err)
}

func TestNoRestoreOrSwapRemovesARowPolicyUnasked(t *testing.T) {
	t.Parallel()
	w := newShop(t, shop+strings.Replace(exported, "}", ", export_restricted: true}", 1))
	before := w.backUp()
	w.addRowPolicy()

	// A data editor may neither list the policies nor read the table's past.
	const table = "Table your-project:ultracart_flat.orders"
	w.Proxy.On(faults.Match{Path: "/orders/rowAccessPolicies"},
		faults.Fail(faults.AccessDenied(table, "bigquery.rowAccessPolicies.list")))
	w.Proxy.On(faults.Match{Body: "ultracart_flat.orders` FOR SYSTEM_TIME"},
		faults.Fail(faults.AccessDenied(table, "bigquery.rowAccessPolicies.overrideTimeTravelRestrictions")))
	w.backUp()

	w.SQL("TRUNCATE TABLE ultracart_flat.orders")
	w.WantExit(0, "restore", "orders", "--backup", before, "--in-place")
	w.WantRows("SELECT COUNT(*) FROM ultracart_flat.orders", "12")
	w.wantRowPolicies(rig.Dataset, 1)

	w.WantText(w.WantExit(2, "restore", "orders", "--backup", "latest", "--from-export"), "--without-row-policies")
	w.WantExit(0, "restore", "orders", "--backup", "latest")
	w.wantRowPolicies("restored_ultracart_flat", 1)

	w.Config(strings.Replace(shop, "value]", "value], partition_by: none", 1))
	w.WantText(w.WantExit(2, "apply"), "row access policies", "bigquery.rowAccessPolicies.list")
	w.Apply("--without-row-policies")
}

func TestPolicyTagsSurviveASwapAndARestore(t *testing.T) {
	t.Parallel()
	w := newShop(t, shop)
	w.backUp()
	orders := w.BQ.Dataset(rig.Dataset).Table("orders")
	stage := func() (bigquery.Schema, *bigquery.FieldSchema) {
		md, err := orders.Metadata(t.Context())
		w.Must(err)
		at := slices.IndexFunc(md.Schema, func(f *bigquery.FieldSchema) bool { return f.Name == "current_stage" })
		return md.Schema, md.Schema[at]
	}
	columns, column := stage()
	column.PolicyTags = &bigquery.PolicyTagList{Names: []string{"projects/p/locations/us/taxonomies/1/policyTags/2"}}
	_, err := orders.Update(t.Context(), bigquery.TableMetadataToUpdate{Schema: columns}, "")
	w.Must(err)

	w.Config(strings.Replace(shop, "value]", "value], partition_by: none", 1))
	for _, command := range []string{
		"restore orders --backup latest --in-place", "apply", "restore --backup latest --in-place",
	} {
		w.WantExit(0, strings.Fields(command)...)
		if _, column := stage(); column.PolicyTags == nil {
			t.Fatalf("%s removed the policy tag", command)
		}
	}
}

func (w *world) tablesLike(dataset, part string) (names []string) {
	for _, table := range drain(w, w.BQ.Dataset(dataset).Tables(w.T.Context()).Next) {
		if strings.Contains(table.TableID, part) {
			names = append(names, table.TableID)
		}
	}
	return names
}

func TestCopiesThatNoRefreshReachesExpireAndAreNotBackedUp(t *testing.T) {
	t.Parallel()
	w := newShop(t, shop)
	w.SQL("CREATE TABLE ultracart_flat.orders__bqflat_old_1 COPY ultracart_flat.orders") // an earlier release's
	w.Config(strings.Replace(shop, "value]", "value], partition_by: none", 1) + exported)
	w.Apply()
	id := w.backUp()
	w.WantExit(0, "restore", "orders", "--backup", id)
	files, err := os.ReadDir(filepath.Join(w.bucket, "bqflat", rig.Dataset, id, "tables"))
	w.Must(err)
	isOld := func(f os.DirEntry) bool { return strings.Contains(f.Name(), "_old_") }
	if kept := w.tablesLike("ultracart_flat_backups", "_old_"); kept != nil || slices.ContainsFunc(files, isOld) {
		t.Errorf("the backup has %v, and its export %v", kept, files)
	}
	if copies := w.tablesLike(rig.Dataset, "_old_"); len(copies) != 2 {
		t.Fatalf("the old copies are %v", copies)
	}
	w.Box.Advance(8 * 24 * time.Hour)
	if copies := w.tablesLike(rig.Dataset, "_old_"); copies != nil {
		t.Errorf("after a week there are still %v", copies)
	}
	w.Box.Advance(23 * 24 * time.Hour)
	if restored := w.tablesLike("restored_ultracart_flat", "orders"); restored != nil {
		t.Errorf("after `keep` there are still %v", restored)
	}
}

func TestPruningLeavesOnlyTheLatestBackup(t *testing.T) {
	t.Parallel()
	w := newMaster(t, master)
	first := w.backUp()
	w.SQL("DELETE FROM ultracart_flat.costs WHERE id = 1")
	w.WantExit(0, "run", "--mode", "full")
	latest := w.backUp()
	w.WantText(w.WantExit(0, "backups", "--prune"), "older backups dropped: 1", latest)
	if left := w.tablesLike("ultracart_flat_backups", first); left != nil {
		t.Errorf("pruning left %v", left)
	}

	w.SQL("DROP TABLE ultracart_flat.tags; DELETE FROM ultracart_flat.load_state WHERE table_name = 'tags'")
	w.WantText(w.WantExit(1, "run", "--mode", "backup"), "bqflat restore tags")
	w.WantText(w.WantExit(0, "backups", "--prune"), "older backups dropped: 0", latest)

	// Without its state row and its node, the next backup cannot know that a master table is missing.
	w.SQL("DROP TABLE ultracart_flat.bqflat_manifest")
	w.backUp()
	w.WantText(w.WantExit(2, "backups", "--prune"), "the master table tags", latest)
}

func TestABranchIsNotOpenToMorePeopleThanProduction(t *testing.T) {
	t.Parallel()
	w := newShop(t, shop)
	w.setReaders(rig.Dataset)
	w.WantExit(0, "apply", "--branch", "b")
	w.wantReaders("b_ultracart_flat")
}
