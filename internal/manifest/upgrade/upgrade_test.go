package upgrade_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/manifest/upgrade"
)

var (
	dataset = schema.Ref{Project: "your-project", Dataset: "ultracart_flat"}
	header  = regexp.MustCompile("^[\\w.-]+\\.(\\w+)`\\((.*)\\)\n(?:OPTIONS \\(.*?(?:description = \"(.*)\")?\\)\n)?")
)

// released reads the procedures that release 9362d6c installed.
func released(t *testing.T) map[string]schema.Object {
	t.Helper()
	script, err := os.ReadFile("../../../testdata/releases/9362d6c/stored/procedures.sql")
	if err != nil {
		t.Fatal(err)
	}
	procedures := map[string]schema.Object{}
	for _, statement := range strings.Split(string(script), "CREATE PROCEDURE `")[1:] {
		m := header.FindStringSubmatch(statement)
		body := strings.TrimSuffix(strings.TrimSpace(statement[len(m[0]):]), ";")
		p := schema.Object{Ref: dataset.Sibling(m[1]), Kind: schema.ProcedureKind, Description: m[3], SQL: body}
		for argument := range strings.SplitSeq(m[2], ", ") {
			name, kind, _ := strings.Cut(argument, " ")
			p.Arguments = append(p.Arguments, schema.Argument{Name: name, Type: schema.Type(kind)})
		}
		procedures[m[1]] = p
	}
	return procedures
}

var viewRow = manifest.State{{Table: "big_days", Owner: manifest.KindOwner(config.ViewModel)}}

func TestNodesOfARelease(t *testing.T) {
	nodes := upgrade.Nodes(manifest.Manifest{}, released(t), viewRow)
	for name, want := range map[string]struct {
		kind          config.Kind
		owner, inputs string
	}{
		"orders":      {kind: config.FlatTable, owner: "ultracart-dw-demo.uc_orders"},
		"ad_costs":    {kind: config.FlatTable, owner: "demo-ads.raw.costs"},
		"past_costs":  {kind: config.TableModel, inputs: "ad_costs"},
		"big_days":    {kind: config.ViewModel},
		"order_count": {kind: config.ProcedureKind},
	} {
		n, _ := nodes.Find(name)
		if n.Kind != want.kind || n.Owner != want.owner || strings.Join(n.Inputs, " ") != want.inputs ||
			n.Origin != manifest.Upgraded {
			t.Errorf("%s is a %q of %q after %v, want %+v", name, n.Kind, n.Owner, n.Inputs, want)
		}
		if n.Kind.FillsTables() && (len(n.Definition) != 16 || !strings.Contains(n.SQL, "SELECT")) {
			t.Errorf("%s has the definition %q and the SQL %.40q", name, n.Definition, n.SQL)
		}
	}
	if step, _ := nodes.Find("day_totals"); step.Kind != config.StepKind || !slices.Contains(step.Inputs, "daily_sales") {
		t.Errorf("day_totals is a %q after %v", step.Kind, step.Inputs)
	}
	if nodes.Has("count_big_days") {
		t.Error("a procedure that is not named refresh_<table> became a node")
	}
}

func TestAnEditedProcedureIsHandWritten(t *testing.T) {
	procedures := released(t)
	edited := procedures["refresh_orders"]
	edited.SQL = strings.Replace(edited.SQL, "END", "SELECT 1; END", 1)
	procedures["refresh_orders"] = edited
	if n, _ := upgrade.Nodes(manifest.Manifest{}, procedures, nil).Find("orders"); n.Kind != config.ProcedureKind {
		t.Errorf("orders is a %q", n.Kind)
	}
}

func TestAStoredManifestComesFirst(t *testing.T) {
	stored := manifest.Manifest{Version: 1, Nodes: manifest.Nodes{{Name: "orders", Kind: config.FlatTable}}}
	nodes := upgrade.Nodes(stored, released(t), viewRow)
	if nodes.Has("orders") || nodes.Has("big_days") || !nodes.Has("order_count") {
		t.Errorf("learned %v", nodes.Names())
	}
}

func TestAMasterTableGetsItsKeyAndColumns(t *testing.T) {
	nodes := upgrade.Beside(manifest.Manifest{}, released(t), nil)
	masters := nodes.Where(func(n manifest.Node) bool { return n.Source.KeepsDeleted })
	if !slices.Equal(masters.Names(), []string{"ad_costs"}) {
		t.Fatalf("the master tables are %v", masters.Names())
	}
	if _, hasCost := masters[0].Fields().Find("cost"); !hasCost || !slices.Equal(masters[0].Key, []string{"id"}) {
		t.Errorf("key %v, columns %v", masters[0].Key, masters[0].Fields().Names())
	}
}
