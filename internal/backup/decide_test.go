package backup

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/warehouse"
)

var flat = config.Target{Project: "p", Dataset: "flat"}

// side is a table t, its procedure and its node, in a backup or in the dataset.
type side struct {
	// columns are "name TYPE", with "!" after a column that has a policy tag. master is the key, or "".
	columns, master, sql string
}

func (s side) build(t *testing.T) ([]schema.Object, manifest.Nodes) {
	t.Helper()
	if s.columns == "" {
		return nil, nil
	}
	node := manifest.Node{Name: "t", Kind: config.FlatTable, Key: []string{s.master}}
	node.Source = manifest.Source{Name: "src", KeepsDeleted: s.master != ""}
	var fields []string
	for column := range strings.SplitSeq(s.columns, ", ") {
		column, isTagged := strings.CutSuffix(column, "!")
		name, kind, _ := strings.Cut(column, " ")
		tags := "[]"
		if isTagged {
			tags = `["tag"]`
		}
		fields = append(fields, fmt.Sprintf(`{"name": %q, "type": %q, "policyTags": {"names": %s}}`, name, kind, tags))
		field := schema.Field{Name: name, Type: schema.Type(kind)}
		node.Columns = append(node.Columns, manifest.Column{Field: field, SQL: name + map[string]string{"v": s.sql}[name]})
	}
	labels := ""
	if s.master != "" {
		labels = fmt.Sprintf(`"labels": {%q: %q}, `, compile.MasterLabel, s.master)
	}
	definition := fmt.Sprintf(`{%s"schema": {"fields": [%s]}}`, labels, strings.Join(fields, ", "))
	table, err := warehouse.ParseObject(
		schema.Object{Ref: flat.Ref("t"), Kind: schema.TableKind, Rows: 5, Definition: definition})
	if err != nil {
		t.Fatal(err)
	}
	worker := schema.Object{Ref: flat.Ref(node.Procedures()[0]), Kind: schema.ProcedureKind, SQL: fmt.Sprint(s)}
	return []schema.Object{table, worker}, manifest.Nodes{node}
}

func restoring(t *testing.T, saved, present side, request Request) *restore {
	t.Helper()
	request.InPlace = true
	r := &restore{store: NewStore(nil, &config.Config{}, flat), request: request, into: flat}
	r.source.backup = Backup{Project: flat.Project, Dataset: flat.Dataset}
	r.source.objects, r.source.nodes = saved.build(t)
	r.present.objects, r.present.nodes = present.build(t)
	r.rules = r.present
	return r
}

// verdict says how the table comes back, with which columns, and whether its procedure does.
func verdict(r *restore, err error) string {
	if err != nil {
		return "refused: " + err.Error()
	}
	table := r.tables[0]
	words := []string{[]string{"copy", "refill", "rebuild"}[table.method]}
	for _, f := range table.next.Fields {
		words = append(words, strings.TrimSpace(fmt.Sprint(f.Name, " ", f.Type, " ", f.PolicyTag)))
	}
	if table.key != nil {
		words = append(words, fmt.Sprint("merge by ", table.key, " without ", table.redefined))
	}
	if r.definitions != nil {
		words = append(words, "procedure")
	}
	return strings.Join(words, ", ")
}

func TestHowATableComesBack(t *testing.T) {
	const ints, decimals = "id INT64, v INT64", "id INT64, v NUMERIC"
	plain, master := side{columns: ints}, side{columns: ints, master: "id"}
	for name, c := range map[string]struct {
		saved, present     side
		request            Request
		isAlone, hasPolicy bool
		want               string
	}{
		"unchanged":          {saved: plain, present: plain, want: "copy, " + ints},
		"dropped":            {saved: master, want: "copy, " + ints + ", procedure"},
		"with its procedure": {saved: plain, present: side{columns: decimals}, want: "copy, " + ints + ", procedure"},
		"alone, retyped":     {saved: plain, present: side{columns: decimals}, isAlone: true, want: "refill, " + decimals},
		"alone, a column has gone": {
			saved: plain, present: side{columns: "id INT64, w BOOL"}, isAlone: true, want: "rebuild, " + ints + ", w BOOL",
		},
		"tagged since": {saved: plain, present: side{columns: decimals + "!"}, want: "rebuild, " + ints + " tag, procedure"},
		"a row policy": {saved: plain, present: plain, hasPolicy: true, want: "refill, " + ints},
		"a row policy, and other columns": {
			saved: plain, present: side{columns: decimals}, hasPolicy: true, want: "without its row access policies",
		},
		"a row policy that may go": {
			saved: plain, present: side{columns: decimals}, hasPolicy: true, request: Request{WithoutRowPolicies: true},
			want: "copy, " + ints + ", procedure",
		},
		"a master":       {saved: master, present: master, want: "refill, " + ints + ", merge by [id] without []"},
		"a master, bare": {saved: master, present: master, request: Request{AllowLoss: true}, want: "copy, " + ints},
		"a master since": {saved: plain, present: master, want: "refill, " + ints + ", merge by [id] without []"},
		"a master, redefined since": {
			saved: master, present: side{ints, "id", " * 100"},
			want: "rebuild, " + ints + ", merge by [id] without [v], procedure",
		},
		"a master of other rows since": {
			saved: master, present: side{columns: "other INT64", master: "other"}, want: "would lose the rows",
		},
		"a master of other rows since, alone": {
			saved: master, present: side{columns: "other INT64", master: "other"}, isAlone: true, want: "another key",
		},
	} {
		r := restoring(t, c.saved, c.present, c.request)
		picked := r.source.objects
		if c.isAlone {
			picked = picked[:1]
		}
		if c.hasPolicy {
			r.rules.dataset.RowPolicies = []string{"t"}
		}
		got := verdict(r, r.decide(picked))
		if got != c.want && (!strings.HasPrefix(got, "refused") || !strings.Contains(got, c.want)) {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

func TestANodeIsRestoredWithItsProcedure(t *testing.T) {
	r := restoring(t, side{columns: "old BOOL"}, side{columns: "new BOOL"}, Request{})
	columns := func(restored ...string) (names []string) {
		for _, n := range r.restoredNodes(restored) {
			names = append(names, n.Fields().Names()...)
		}
		return names
	}
	if alone, both := columns(), columns("bqflat_refresh_src"); alone[0] != "new" || both[0] != "old" {
		t.Errorf("the node has %v, and with its procedure %v", alone, both)
	}
	r.source.nodes[0].Origin = manifest.Upgraded
	if left := columns("bqflat_refresh_src"); left != nil {
		t.Errorf("with an earlier release's procedure, the stored node has %v", left)
	}
}

func TestAnObjectBringsWhatItNeeds(t *testing.T) {
	var objects []schema.Object
	for _, o := range [][2]string{
		{"a", "SELECT 1 FROM flat.b, other.d"}, {"b", "SELECT flat.f(1) FROM `p.flat.c`"}, {"c", ""}, {"d", ""},
		{"f", "(SELECT 1 FROM flat.a, flat.there)"}, {"there", "SELECT 1 FROM flat.d"},
	} {
		objects = append(objects, schema.Object{Ref: flat.Ref(o[0]), SQL: o[1]})
	}
	got := withNeeded(objects, []string{"a"}, func(o schema.Object) bool { return o.Ref.Name != "there" })
	if diff := cmp.Diff([]string{"a", "b", "c", "f"}, namesOf(got)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestMovedSQLKeepsItsAliases(t *testing.T) {
	r := restoring(t, side{}, side{}, Request{})
	r.into = flat.Restored()
	for sql, want := range map[string]string{
		"SELECT t.n FROM `p.flat`.t":  "SELECT t.n FROM `p.restored_flat`.t",
		"SELECT t.n FROM flat.`t`":    "SELECT t.n FROM `p.restored_flat`.t",
		"SELECT 1 FROM `flat.year_*`": "SELECT 1 FROM `p.restored_flat.year_*`",
		"SELECT 'flat.t' FROM x.t":    "SELECT 'flat.t' FROM x.t",
	} {
		if got, err := r.movedSQL(sql); got != want || err != nil {
			t.Errorf("%s became %s: %v", sql, got, err)
		}
	}
}

func TestWhichBackupIsMeant(t *testing.T) {
	day := func(n int) time.Time { return time.Date(2026, 1, n, 6, 0, 0, 0, time.UTC) }
	all := Backups{
		{ID: "cut", AsOf: day(5), Status: Unfinished, Cause: ByRun},
		{ID: "part", AsOf: day(4), Status: Partial, Cause: ByRun},
		{ID: "undo", AsOf: day(3), Status: Whole, Cause: ByApply},
		{ID: "second", AsOf: day(2), Status: Whole, Cause: ByRun},
		{ID: "first", AsOf: day(1), Status: Whole, Cause: ByRun},
	}
	for i := range all {
		all[i].Project, all[i].Dataset = flat.Project, flat.Dataset
	}
	store := NewStore(nil, &config.Config{}, flat)
	for wanted, want := range map[string]string{
		"latest": "second", "2026-01-01": "first", "part": "part", "undo": "undo", "2026-01-03": "", "cut": "", "": "",
	} {
		if b, err := store.choose(all, wanted, false); (err != nil) != (want == "") || (err == nil && b.ID != want) {
			t.Errorf("%q means %s: %v", wanted, b.ID, err)
		}
	}
}

func TestAMovedNodeQueriesOnlyItsNewDataset(t *testing.T) {
	const query = "SELECT * FROM `lost.flat.t`"
	saved := manifest.Node{
		SQL:    query,
		Model:  manifest.Model{Probe: query},
		Checks: []manifest.Check{{Query: query, Find: query, Recount: query}},
	}
	r := &restore{into: flat}
	r.source.backup = Backup{Project: "lost", Dataset: "flat"}
	moved := fmt.Sprint(r.movedNode(saved))
	if strings.Contains(moved, "lost") || strings.Count(moved, "`p.flat.t`") != 5 || saved.Checks[0].Find != query {
		t.Errorf("moved to %s, and left %v", moved, saved)
	}
}
