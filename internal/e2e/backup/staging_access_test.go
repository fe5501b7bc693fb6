package backup_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	api "google.golang.org/api/bigquery/v2"
	"google.golang.org/api/option"

	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/sandbox"
	"github.com/bqflat/bqflat/internal/sandbox/faults"
)

const tablesPath = "projects/" + rig.Project + "/datasets/" + rig.Dataset + "/tables/"

func (w *world) service() *api.Service {
	service, err := api.NewService(w.T.Context(),
		option.WithEndpoint("http://"+w.Box.BigQueryAddr+"/bigquery/v2/"), option.WithoutAuthentication())
	w.Must(err)
	return service
}

// restrictOrders gives the table a row access policy, and a reader of its own.
func (w *world) restrictOrders() {
	_, err := w.service().RowAccessPolicies.Insert(rig.Project, rig.Dataset, "orders", &api.RowAccessPolicy{
		RowAccessPolicyReference: &api.RowAccessPolicyReference{PolicyId: "finance"},
		FilterPredicate:          "TRUE",
		Grantees:                 []string{"group:finance@example.com"},
	}).Do()
	w.Must(err)
	reader := &api.Binding{Role: "roles/bigquery.dataViewer", Members: []string{"user:auditor@example.com"}}
	_, err = w.service().Tables.SetIamPolicy(tablesPath+"orders",
		&api.SetIamPolicyRequest{Policy: &api.Policy{Bindings: []*api.Binding{reader}}}).Do()
	w.Must(err)
}

// members lists the grantees of a table's policy "finance", and those who have a role on the table.
func (w *world) members(table string) (members []string) {
	if policy, err := w.service().RowAccessPolicies.GetIamPolicy(
		tablesPath+table+"/rowAccessPolicies/finance", &api.GetIamPolicyRequest{}).Do(); err == nil {
		members = policy.Bindings[0].Members
	}
	policy, err := w.service().Tables.GetIamPolicy(tablesPath+table, &api.GetIamPolicyRequest{}).Do()
	w.Must(err)
	for _, binding := range policy.Bindings {
		members = append(members, binding.Members...)
	}
	return members
}

func TestAStagingTableAndASwapKeepTheTablesAccessRules(t *testing.T) {
	t.Parallel()
	w := newShop(t, shop)
	w.restrictOrders()
	var mu sync.Mutex
	var whenLoaded []string
	w.Box.SetHook(func(_ context.Context, s sandbox.Statement) error {
		if strings.Contains(s.SQL, "INSERT INTO `your-project.ultracart_flat.orders__bqflat_new`") {
			mu.Lock()
			defer mu.Unlock()
			whenLoaded = append(whenLoaded, fmt.Sprint(w.members("orders__bqflat_new")))
		}
		return nil
	})
	const finance, both = "[group:finance@example.com]", "[group:finance@example.com user:auditor@example.com]"

	w.Config(strings.Replace(shop, "value]", "value], where: order_id != ''", 1))
	w.Apply()
	w.Config(strings.Replace(shop, "value]", "value], partition_by: none", 1))
	w.Apply()
	mu.Lock()
	defer mu.Unlock()
	if got := strings.Join(whenLoaded, " "); got != finance+" "+both {
		t.Errorf("the staging tables were loaded while open to %s", got)
	}
	for _, table := range append(w.tablesLike(rig.Dataset, "orders__bqflat_old_"), "orders") {
		if got := fmt.Sprint(w.members(table)); got != both {
			t.Errorf("after the swap, %s is open to %s", table, got)
		}
	}
	w.Box.Advance(8 * 24 * time.Hour) // the table must not keep its staging table's expiry
	w.WantRows("SELECT COUNT(*) FROM ultracart_flat.orders", "12")
}

func TestNothingIsStagedWithoutTheRowPoliciesThatCannotBeCopied(t *testing.T) {
	t.Parallel()
	w := newShop(t, shop)
	w.restrictOrders()
	w.Config(strings.Replace(shop, "value]", "value], where: order_id != ''", 1))
	w.Proxy.On(faults.Match{Path: "/orders__bqflat_new/rowAccessPolicies"},
		faults.Fail(faults.AccessDenied("Table orders__bqflat_new", "bigquery.rowAccessPolicies.create")))
	w.WantText(w.WantExit(1, "apply"), "No table was changed", "dataOwner", "--without-row-policies")
	if left := w.tablesLike(rig.Dataset, "__bqflat_new"); left != nil {
		t.Errorf("%v is left", left)
	}
	w.Apply("--without-row-policies")
}

func TestEachApplyKeepsABranchFromThoseWhoMayNotReadAllOfProduction(t *testing.T) {
	t.Parallel()
	w := newShop(t, shop)
	w.setReaders(rig.Dataset, "ann@example.com")
	w.WantExit(0, "apply", "--branch", "b")
	w.setReaders("b_ultracart_flat", "ann@example.com", "bob@example.com", "runner@p.iam.gserviceaccount.com")
	w.WantExit(0, "apply", "--branch", "b") // which has no change to make
	w.wantReaders("b_ultracart_flat", "ann@example.com", "runner@p.iam.gserviceaccount.com")

	w.restrictOrders()
	w.WantExit(0, "apply", "--branch", "b")
	w.wantReaders("b_ultracart_flat", "runner@p.iam.gserviceaccount.com")
}

func TestAStagingTableThatAnApplyLeavesExpires(t *testing.T) {
	t.Parallel()
	w := newShop(t, shop)
	w.Config(strings.Replace(shop, "value]", "value], where: order_id != ''", 1))
	w.Proxy.On(faults.Match{Body: "is no longer loaded"},
		faults.Fail(faults.AccessDenied("Table orders", "bigquery.tables.updateData")))
	w.WantExit(1, "apply")
	if left := w.tablesLike(rig.Dataset, "__bqflat_new"); left == nil {
		t.Fatal("the apply left no staging table")
	}
	w.Box.Advance(8 * 24 * time.Hour)
	if left := w.tablesLike(rig.Dataset, "__bqflat_new"); left != nil {
		t.Errorf("after a week there is still %v", left)
	}
}

func TestEachRunNarrowsABranchWithProduction(t *testing.T) {
	t.Parallel()
	w := newShop(t, shop)
	w.setReaders(rig.Dataset, "ann@example.com", "bob@example.com")
	w.WantExit(0, "apply", "--branch", "b")
	w.setReaders("b_ultracart_flat", "ann@example.com", "bob@example.com")
	w.setReaders(rig.Dataset, "ann@example.com")
	allow := w.Proxy.On(faults.Match{Method: "PATCH"}, faults.Fail(faults.AccessDenied("Dataset", "bigquery.datasets.update")))
	w.WantText(w.WantExit(1, "run", "--branch", "b"), "gives more access than the tables of ultracart_flat to bob@example.com")
	allow()
	w.WantExit(0, "run", "--branch", "b")
	w.wantReaders("b_ultracart_flat", "ann@example.com")

	w.restrictOrders()
	w.WantExit(0, "run", "--branch", "b", "--mode", "backup")
	w.wantReaders("b_ultracart_flat")
}
