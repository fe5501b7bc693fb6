package bqsql_test

import (
	"strings"
	"testing"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

func TestScanFindsWhatSQLReadsAndWrites(t *testing.T) {
	names := func(refs []schema.Ref) string {
		var names []string
		for _, ref := range refs {
			names = append(names, strings.TrimPrefix(ref.String(), "p."))
		}
		return strings.Join(names, " ")
	}
	for _, c := range []struct{ sql, reads, writes, hidden string }{
		{"SELECT d.f(o.a), SAFE.d.g(1), NET.HOST('d.x') FROM d.o, o.items -- FROM d.y", "d.o d.f d.g", "", ""},
		{"1 + (SELECT MAX(n) FROM `d.events_*`)", "d.events_*", "", ""},
		{"BEGIN CALL my-p.d.fill(1); INSERT d.t (a) SELECT 1; END", "my-p.d.fill", "d.t", ""},
		{"CREATE TABLE d.next CLONE d.o; ALTER TABLE d.next RENAME TO t", "d.o", "d.next d.t", ""},
		{"CREATE SNAPSHOT TABLE d.s CLONE d.t; -- FROM d.x\nSELECT 'FROM d.y', t.a, t.b FROM d.u t, d.v", "d.t d.u d.v",
			"d.s", ""},
		{`EXECUTE IMMEDIATE "INSERT INTO d.t SELECT o.a, o.b\nFROM\td.o o WHERE a = '" || x || "'"`, "d.o", "d.t",
			"EXECUTE IMMEDIATE"},
		{"DECLARE t DEFAULT 'my-p.d.o'; EXECUTE IMMEDIATE FORMAT('DELETE FROM d.t WHERE a IN (FROM %s)', t)",
			"my-p.d.o", "d.t", "EXECUTE IMMEDIATE"},
		{"BEGIN SELECT (1; END", "", "", "SQL that it cannot parse"},
		{"SET @@dataset_id = 'd'; DELETE t WHERE TRUE", "", "", "SET @@dataset_id"},
	} {
		got := bqsql.Scan(c.sql, "p")
		if names(got.Reads) != c.reads || names(got.Writes) != c.writes || got.Hidden != c.hidden {
			t.Errorf("%s\nreads %q, writes %q and hides %q", c.sql, names(got.Reads), names(got.Writes), got.Hidden)
		}
	}
}
