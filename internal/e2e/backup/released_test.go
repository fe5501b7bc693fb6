package backup_test

import (
	"strings"
	"testing"

	"github.com/bqflat/bqflat/internal/e2e/release"
)

func TestAReleasedMasterTableKeepsItsRowsThroughARestoreBeforeAndAfterTheUpgrade(t *testing.T) {
	t.Parallel()
	r := release.Store.Restore(t)
	release.AddBackups(r)
	r.SQL("INSERT INTO `demo-ads.raw.costs` VALUES (4, '2024-03-12', 'spring', 9)")
	r.WantExit(0, "run", "ad_costs")
	r.SQL("DELETE FROM `demo-ads.raw.costs` WHERE id = 4")
	restore := func(names ...string) {
		r.WantExit(0, append([]string{"restore", "--backup", "latest", "--in-place"}, names...)...)
		r.WantExit(0, "run", "ad_costs")
		r.WantRows("SELECT id, cost FROM ultracart_flat.ad_costs ORDER BY id", "1|5", "2|7", "3|8", "4|9")
	}
	restore("ad_costs")

	config := release.Store.Read(t, "config/bqflat.yaml")
	r.Config(strings.Replace(config, "    from: ad_costs\n",
		"    from: ad_costs\n    columns: [campaign, updated_at, {name: cost, sql: ad_costs.cost * 100}]\n", 1))
	r.WantText(r.WantExit(1, "plan", "--check"), ": cost is worked out differently", "the 2 rows that only it has")
	r.Config(config)

	r.WantExit(0, "apply")
	restore()
	// Every procedure is the release's again, so no stored node may describe the newer ones.
	if _, err := r.TrySQL(t.Context(), "SELECT 1 FROM ultracart_flat.bqflat_manifest"); err == nil {
		t.Error("the manifest of the upgrade is still there")
	}
	r.Apply()
}
