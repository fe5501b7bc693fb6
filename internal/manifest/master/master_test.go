package master_test

import (
	"strings"
	"testing"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/manifest/master"
)

// table is a master table of the source costs. Each column is "name TYPE SQL", and the first is the key.
func table(name string, columns ...string) master.Table {
	t := master.Table{Object: schema.Object{Ref: schema.Ref{Name: name}, Kind: schema.TableKind}}
	t.Node = manifest.Node{Name: name, Owner: "p.raw.costs", Source: manifest.Source{Name: "costs", KeepsDeleted: true}}
	for _, column := range columns {
		parts := strings.SplitN(column, " ", 3)
		field := schema.Field{Name: parts[0], Type: schema.Type(parts[1])}
		t.Node.Columns = append(t.Node.Columns, manifest.Column{Field: field, SQL: parts[2]})
	}
	t.Fields = t.Node.Fields()
	t.Node.Key = t.Fields.Names()[:1]
	return t
}

const id = "id INT64 costs.id"

func TestRowLoss(t *testing.T) {
	have := table("t", id)
	mirror, byLine := table("t", id), table("t", id)
	mirror.Node.Source.KeepsDeleted = false
	byLine.Fields = append(byLine.Fields, schema.Field{Name: "line_position", Type: schema.Int64, Required: true})
	for name, c := range map[string]struct {
		have, next master.Table
		want       string
	}{
		"a new column":         {have, table("t", id, "cost INT64 costs.cost"), ""},
		"becoming a master":    {mirror, have, ""},
		"a mirror is dropped":  {mirror, master.Table{}, ""},
		"becoming a mirror":    {have, mirror, "it stops being a master table"},
		"a master is dropped":  {have, master.Table{}, "it stops being a master table"},
		"a key that it lacks":  {have, table("t", "sku STRING costs.sku", id), "its key or its `from` changes"},
		"a row for each line":  {have, byLine, "its key or its `from` changes"},
		"a row for each order": {byLine, have, "its key or its `from` changes"},
	} {
		if got := c.have.RowLoss(c.next); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestValueLoss(t *testing.T) {
	for _, c := range []struct{ before, after, want string }{
		{"v INT64 costs.v", "v NUMERIC costs.v", ""},
		{"v INT64 costs.v*2", "v INT64 v * 2", ""},
		{"v NUMERIC costs.v", "v INT64 costs.v", "v is converted to INT64"},
		{"v INT64 costs.v", "v FLOAT64 costs.v", "v is converted to FLOAT64"},
		{"v INT64 costs.v", "v INT64 costs.v * 100", "v is worked out differently"},
		{"v STRING CONCAT(a, ' ', b)", "v STRING CONCAT(a, '', b)", "v is worked out differently"},
		{"v INT64 costs.v", "w INT64 costs.w", "v is dropped"},
	} {
		if got := table("t", id, c.before).ValueLoss(table("t", id, c.after)); got != c.want {
			t.Errorf("%s to %s: got %q, want %q", c.before, c.after, got, c.want)
		}
	}
}

func TestIsShort(t *testing.T) {
	for rows, want := range map[int64]bool{0: true, 9: true, 10: false, 11: false} {
		have := table("t", id)
		have.Rows, have.State = rows, manifest.State{{Table: "t", Rows: 10}, {Table: "other", Rows: 99}}
		if have.IsShort() != want {
			t.Errorf("with %d of 10 rows, IsShort should be %v", rows, want)
		}
	}
}

func TestARenamedMasterIsKnownByItsDefinition(t *testing.T) {
	now := table("spend", id, "amount INT64 costs.cost")
	former := table("costs", id, "cost INT64 costs.cost")
	foreign, filtered := table("theirs", id), table("large", id)
	foreign.Node.Owner = "p.raw.other"
	filtered.Node.Source.Where = "cost > 100"

	if got, _ := now.BeforeRename([]master.Table{foreign, filtered, former}, ""); got.Ref.Name != "costs" {
		t.Errorf("spend was %q", got.Ref.Name)
	}
	if got, found := now.BeforeRename([]master.Table{foreign, filtered}, ""); found {
		t.Errorf("spend was %q, which has other rows", got.Ref.Name)
	}
	if got, _ := now.BeforeRename([]master.Table{foreign, filtered}, "large"); got.Ref.Name != "large" {
		t.Errorf("renamed from large, spend was %q", got.Ref.Name)
	}
	if renamed := former.WithNamesOf(now); renamed.Fields[1].Name != "amount" || renamed.StoredAs["amount"] != "cost" {
		t.Errorf("columns %v, stored as %v", renamed.Fields.Names(), renamed.StoredAs)
	}
}
