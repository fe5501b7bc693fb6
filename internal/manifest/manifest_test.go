package manifest_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
)

var dataset = schema.Ref{Project: "p", Dataset: "d"}

func refs(names string) (refs []schema.Ref) {
	for _, name := range strings.Fields(names) {
		refs = append(refs, dataset.Sibling(name))
	}
	return refs
}

func script(name, reads, writes string, after ...string) manifest.Node {
	return manifest.Node{Name: name, Kind: config.StepKind, Reads: refs(reads), Writes: refs(writes), Inputs: after}
}

func TestLinkOrdersNodesByWhatTheyRead(t *testing.T) {
	for name, test := range map[string]struct {
		nodes manifest.Nodes
		want  string
	}{
		"by name":          {manifest.Nodes{script("b", "a", ""), script("a", "", "")}, "a b"},
		"by written table": {manifest.Nodes{script("b", "t", ""), script("a", "", "t")}, "a b"},
		"a shared log":     {manifest.Nodes{script("b", "log", "log"), script("a", "log", "log")}, "b a"},
		"load_state":       {manifest.Nodes{script("b", "load_state", ""), script("a", "", "load_state")}, "b a"},
		"each other":       {manifest.Nodes{script("b", "a", ""), script("a", "b", "")}, "b a"},
		"after wins":       {manifest.Nodes{script("b", "", "", "a"), script("a", "b", "")}, "a b"},
	} {
		if got := strings.Join(test.nodes.Link(dataset).Names(), " "); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestALargeManifestIsReadBackWholeInAnyOrder(t *testing.T) {
	want := manifest.Manifest{Version: manifest.Version, Nodes: manifest.Nodes{
		{Name: "m", Kind: config.TableModel, SQL: strings.Repeat("SELECT 'é€' \\ \n", 20_000)},
	}}
	parts := want.Parts()
	slices.Reverse(parts)
	got, err := manifest.Parse(parts)
	if diff := cmp.Diff(want, got); err != nil || diff != "" || len(parts) < 2 {
		t.Errorf("%d parts, error %v, diff %.200s", len(parts), err, diff)
	}
	if _, err := manifest.Parse(parts[:1]); err == nil {
		t.Error("a manifest that lacks parts was read")
	}
}

func TestAManifestOfALaterFormatIsRefused(t *testing.T) {
	if _, err := manifest.Parse([]manifest.Part{{Number: 1, Text: `{"version": 99}`}}); err == nil {
		t.Error("it was read")
	}
}

func TestWhatTheDatasetHoldsRunsAndTheConfigOnlyCompares(t *testing.T) {
	held := manifest.Manifest{Nodes: manifest.Nodes{
		{Name: "orders", Kind: config.FlatTable, Owner: "acme", Config: "old"},
		{Name: "items", Kind: config.ProcedureKind},
		{Name: "newer", Kind: config.TableModel},
	}}
	nodes := held.WithConfig(dataset, manifest.Nodes{
		{Name: "orders", Kind: config.FlatTable, Owner: "bolt", Config: "new"},
		{Name: "items", Kind: config.FlatTable},
	}).Nodes
	if diff := cmp.Diff([]string{"orders", "items", "newer"}, nodes.Names()); diff != "" {
		t.Fatal(diff)
	}
	if orders := nodes[0]; !orders.HasOtherOwner() || !orders.IsBehindConfig(orders.Config) {
		t.Errorf("orders is taken to be as the config wants: %+v", orders)
	}
	if nodes[1].Origin != manifest.Unapplied {
		t.Error("a hand-written procedure would run in the place of the config's table")
	}
	if newer := nodes[2]; newer.Wanted != nil || newer.IsBehindConfig("") {
		t.Errorf("the config lacks newer, which is %+v", newer)
	}
}
