package plan

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/compile/nodes"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
)

// desire resolves one table `t` of uc_orders, with these keys.
func desire(t *testing.T, keys string) Desired {
	t.Helper()
	return resolve(t, "merchant: DEMO\ntables:\n  t: {from: uc_orders, "+keys+"}\n", schema.Fields{
		{Name: "order_id", Type: schema.String}, {Name: "partition_date", Type: schema.Date}, {Name: "a", Type: schema.String},
		{Name: "b", Type: schema.Int64}, {Name: "RecordTime", Type: schema.Datetime}, {Name: "IsDelete", Type: schema.Bool},
	})
}

// resolve compiles a config whose one source has these fields.
func resolve(t *testing.T, yaml string, fields schema.Fields) Desired {
	t.Helper()
	unset := func(string) string { return "" }
	c, mistakes := config.Parse("bqflat.yaml", "project: your-project\n"+yaml, unset, unset)
	source, more := compile.Resolve(c.Targets[0], c.Sources[0], fields, fields)
	if mistakes.Join(more); mistakes != nil {
		t.Fatal(mistakes)
	}
	d := Desired{Config: c, Target: c.Targets[0], Sources: []compile.Source{source}}
	for i, declared := range nodes.Declared(c, d.Target) {
		d.Manifest.Nodes = append(d.Manifest.Nodes, nodes.Table(declared, d.Target, c.Sources[0], source, source.Tables[i]))
	}
	return d
}

// applied is the dataset that applying d leaves, with nine rows in each table.
func applied(d Desired) Existing {
	source, at := d.Sources[0], time.UnixMilli(5)
	e := Existing{
		Dataset: schema.Dataset{Location: "US"}, Names: []string{manifest.StateTable}, Procedures: map[string]schema.Object{},
		Tables:   map[string]schema.Object{manifest.StateTable: {Fields: manifest.StateFields}},
		State:    manifest.State{{Table: manifest.LockRow}},
		Manifest: manifest.Manifest{Version: manifest.Version, Nodes: d.Manifest.Nodes},
	}
	for _, t := range source.Tables {
		e.Names = append(e.Names, t.Ref.Name)
		e.Tables[t.Ref.Name] = schema.Object{
			Ref: t.Ref, Kind: schema.TableKind, Fields: t.Fields(), Labels: t.Labels, Rows: 9, Created: at,
			Partitioning: t.Partitioning, Cluster: t.Cluster,
		}
		e.State = append(e.State, manifest.StateRow{
			Table: t.Ref.Name, UpdatedAt: at, Ours: true, Rows: 9, Definition: sqlgen.Definition(source, t),
		})
	}
	for _, p := range append(sqlgen.StateRoutines(d.Target), sqlgen.SourceProcedures(source)...) {
		e.Procedures[p.Ref.Name] = p
	}
	return e
}

// outline shortens each change to its action and name, and a run of procedures to one entry.
func outline(p Plan) string {
	var steps []string
	for _, c := range p.Changes {
		if c.Kind == ManifestObject {
			continue
		}
		step := string(c.Action) + " " + c.Name
		if c.IsRoutine() {
			step = string(c.Action) + " procedures"
		}
		if c.Blocked != "" {
			step += " BLOCKED"
		}
		steps = append(steps, step)
	}
	return strings.Join(slices.Compact(steps), ", ")
}

// The parts of a change to a table that is not rebuilt.
const (
	tried   = "stage t, load t__bqflat_new, check t, "
	filled  = "fill t, load t"
	cleaned = ", drop t__bqflat_new"
	// A new SELECT is a function of its own, and the old one goes last.
	installed = "create procedures, replace procedures, "
	dropped   = ", drop procedures"
)

func TestAChangeOfConfigGivesItsStepsInASafeOrder(t *testing.T) {
	before := applied(desire(t, "columns: [a, {name: n, path: b}]"))
	for _, c := range []struct {
		name, keys string
		options    Options
		want       string
	}{
		{"none", "columns: [A, {name: n, path: B}]", Options{}, ""},
		{"order of columns", "columns: [{name: n, path: b}, a]", Options{}, installed + "drop procedures"},
		{"a check", "columns: [a, {name: n, path: b}], checks: [{name: c, fail_if: n < 0}]", Options{}, "check t, replace procedures"},
		{"where", "columns: [a, {name: n, path: b}], where: b > 0", Options{}, tried + installed + filled + cleaned + dropped},
		{"added column", "columns: [a, b, {name: n, path: b}]", Options{}, tried + "alter t, " + installed + filled + cleaned + dropped},
		{"removed column", "columns: [a]", Options{DropTables: true}, tried + installed + filled + ", alter t BLOCKED" + cleaned + dropped},
		{"removed column, allowed", "columns: [a]", Options{DropColumns: true}, tried + installed + filled + ", alter t" + cleaned + dropped},
		{"type", "columns: [a, {name: n, path: a}]", Options{}, "rebuild t, load t__bqflat_new, check t, swap t, " + installed + "load t" + dropped},
		{"layout, losing a column", "columns: [a], cluster_by: a", Options{}, "rebuild t BLOCKED, load t__bqflat_new, check t, swap t, " + installed + "load t" + dropped},
		{
			"type, dropping the old table", "columns: [a, {name: n, path: a}]", Options{DropTables: true},
			"rebuild t, load t__bqflat_new, check t, swap t, " + installed + "load t" + dropped + ", drop t__bqflat_old_5",
		},
	} {
		if diff := cmp.Diff(c.want, outline(Make(desire(t, c.keys), before, c.options))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.name, diff)
		}
	}
}

func TestADatasetThatHasDriftedIsPutRight(t *testing.T) {
	d := desire(t, "columns: [a]")
	for _, c := range []struct {
		name  string
		drift func(*Existing)
		want  string
	}{
		{"no dataset", func(e *Existing) { *e = Existing{} }, "create ultracart_flat, create load_state, reset load_state, create procedures, create t, create procedures, load t"},
		{"table dropped", func(e *Existing) { delete(e.Tables, "t") }, "stage t, load t__bqflat_new, reset load_state, create t, " + filled + cleaned},
		{"column dropped", func(e *Existing) {
			table := e.Tables["t"]
			table.Fields = table.Fields[:2]
			e.Tables["t"] = table
		}, tried + "reset load_state, alter t, " + filled + cleaned},
		{"lock row lost", func(e *Existing) { e.State = e.State[1:] }, "reset load_state"},
		{"state row doubled", func(e *Existing) { e.State = append(e.State, e.State[1]) }, tried + "reset load_state, " + filled + cleaned},
		{"state row written by another", func(e *Existing) { e.State[1].Ours = false }, tried + filled + cleaned},
		{"procedure reformatted by BigQuery", func(e *Existing) {
			p := e.Procedures["refresh_t"]
			p.SQL = strings.ReplaceAll(p.SQL, "\n", "\r\n") + ";"
			e.Procedures["refresh_t"] = p
		}, ""},
		{"a former step that kept a table and a state row", func(e *Existing) {
			e.Procedures["refresh_sales"] = sqlgen.Retired(schema.Object{Ref: d.Target.Ref("refresh_sales")})
			e.Names, e.State = append(e.Names, "sales"), append(e.State, manifest.StateRow{Table: "sales"})
		}, "drop procedures"},
	} {
		e := applied(d)
		c.drift(&e)
		if diff := cmp.Diff(c.want, outline(Make(d, e, Options{DropTables: true}))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.name, diff)
		}
	}
}
