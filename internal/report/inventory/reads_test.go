package inventory

import (
	"strings"
	"testing"
	"time"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
)

func TestATableThatMayHaveBeenExtractedGetsNoDrop(t *testing.T) {
	since := time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		kind      schema.Kind
		extracted time.Time
		want      Use
	}{
		{schema.TableKind, since.Add(time.Hour), Unknown},
		{schema.TableKind, since.Add(-time.Hour), Unused},
		{schema.ViewKind, since.Add(time.Hour), Unused}, // a view cannot be extracted or copied
	} {
		inv := Inventory{Since: since}
		reads := inv.index([]sqlgen.ReadRow{{How: sqlgen.ReadUnnamed, LastRead: c.extracted, Reads: 12}})
		o := schema.Object{Ref: schema.Ref{Project: "p", Dataset: "d", Name: "feed"}, Kind: c.kind}
		e := Entry{Project: "p", Dataset: "d", Name: "feed", Kind: c.kind}
		inv.judge(&e, []schema.Object{o}, reads, nil)
		isNoted := strings.Contains(strings.Join(inv.Notes, ""), "12 extract or copy jobs")
		if e.Use != c.want || (e.Drop == "") != (c.want == Unknown) || isNoted != c.extracted.After(since) {
			t.Errorf("%+v: got %+v, with the notes %q", c, e, inv.Notes)
		}
	}
}

func TestAViewWhoseReadsWouldNotShowGetsNoDrop(t *testing.T) {
	for _, c := range []struct {
		name    string
		kind    schema.Kind
		hasGaps bool
		want    Use
	}{
		{"sales", schema.ViewKind, false, Unused},
		{"sales", schema.ViewKind, true, Unknown},
		{"売上", schema.ViewKind, false, Unknown},
		{"売上", schema.TableKind, true, Unused}, // BigQuery records each read of a table
	} {
		inv := Inventory{Since: time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC), hasGaps: c.hasGaps}
		e := Entry{Project: "p", Dataset: "d", Name: c.name, Kind: c.kind}
		inv.judge(&e, []schema.Object{{Ref: e.ref(), Kind: c.kind}}, reads{}, nil)
		if e.Use != c.want || (e.Drop == "") != (c.want == Unknown) {
			t.Errorf("%+v: got %+v", c, e)
		}
	}
}
