package tables

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bqflat/bqflat/internal/outcome"
)

func TestInitWritesTheTutorialsTableAndOverwritesNothing(t *testing.T) {
	w := newWorld(t)
	w.Example("tutorial")
	want := w.WantExit(0, "sql")

	path := filepath.Join(w.Dir, "new.yaml")
	w.Setenv("BQFLAT_CONFIG", path)
	for _, bad := range []string{"two words", "DEMO # x", "DEMO\nwarehouse: x", "ACME,acme"} {
		w.WantText(w.wantRefused("init", "--merchant", bad), "--merchant")
	}
	if _, err := os.Stat(path); err == nil {
		t.Fatal("a refused init wrote the file")
	}
	w.WantExit(0, "init", "--merchant", " demo ")
	w.WantText(w.wantRefused("init", "--merchant", "OTHER"), "already exists")
	if got := w.WantExit(0, "sql"); got != want {
		t.Errorf("the starter's SQL is not the example's:\n%s", got)
	}
}

func TestInitKeepsAMerchantIDThatYAMLWouldMisread(t *testing.T) {
	w := newWorld(t)
	for _, id := range []string{"NULL", "007", "1E3"} {
		w.Setenv("BQFLAT_CONFIG", filepath.Join(w.Dir, id+".yaml"))
		w.WantExit(0, "init", "--merchant", id)
		w.WantText(w.WantExit(0, "files"), "ultracart-dw-"+strings.ToLower(id)+".ultracart_dw")
	}
}

func TestInitGivesEachOfSeveralMerchantsADataset(t *testing.T) {
	w := newWorld(t)
	w.Setenv("BQFLAT_CONFIG", filepath.Join(w.Dir, "agency.yaml"))
	w.Setenv("BQFLAT_DATASET", "")
	w.WantExit(0, "init", "--merchant", "acme, 007,", "--merchant", "BOLT")
	w.WantText(w.WantExit(0, "files", "--json"), "flat_acme", "flat_007", "flat_bolt")
}

func TestWhatFieldsPrintsCanBePasted(t *testing.T) {
	w := newWorld(t)
	w.tickets()
	config := "merchant: DEMO\n" + declare("tickets")
	w.Config(config)
	w.WantText(w.WantExit(0, "fields"), "uc_orders\n", "uc_zoho_desk_tickets\n")
	w.WantText(w.WantExit(0, "fields", "tickets"), "STRING, personal data", "#   tickets.thread.replies\n")
	w.WantText(w.WantExit(outcome.ExitUsage, "fields", "uc_orders.itmes"), `did you mean "items"`)

	config += "tables:\n"
	for table, path := range map[string]string{
		"tickets": "tickets", "replies": "tickets.thread.replies", "data": "tickets.data", "costs": "UC_Orders.Items.cost.*",
	} {
		config += "  " + table + ":\n" + w.WantExit(0, "fields", path)
	}
	w.Config(config)
	w.Apply()
	w.WantRows("SELECT tickets_contact_id, contact_id FROM ultracart_flat.tickets WHERE id = 1", "inner|outer")
	w.WantRows("SELECT id, reply_id, `on` FROM ultracart_flat.replies WHERE reply_position = 0", "1|r0|true")
	w.wantColumns("data", "id INTEGER", "data_position INTEGER!", "data STRING")
	w.WantRows("SELECT cost_value FROM ultracart_flat.costs")
}
