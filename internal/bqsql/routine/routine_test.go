package routine

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

func TestParseTakesStatementsOutOfTheirBranches(t *testing.T) {
	for text, want := range map[string]Body{
		"BEGIN DECLARE n INT64; IF a THEN SET n = (SELECT 1); SET n = @@row_count; RETURN; " +
			"ELSE WHILE b DO DELETE d.t WHERE TRUE; END WHILE; END IF; " +
			"EXCEPTION WHEN ERROR THEN SELECT @@error.message; END": {
			Declarations: []string{"DECLARE n INT64"}, Statements: []string{"SET n = (SELECT 1)",
				"DELETE d.t WHERE TRUE"},
		},
		"CREATE TEMP TABLE t AS SELECT 1 FROM `my-proj.d.v` AS o, o.shipping.items; SELECT 2 FROM t, `my-proj`.d.w, " +
			"`my-proj.d.v`": {
			Copies: []schema.Ref{{Project: "my-proj", Dataset: "d", Name: "v"}},
			Reads: []schema.Ref{{Project: "my-proj", Dataset: "d", Name: "v"},
				{Project: "my-proj", Dataset: "d", Name: "w"}},
			Statements: []string{"SELECT 1 FROM `my-proj.d.v` AS o, o.shipping.items"}, Partial: true,
		},
		"BEGIN DECLARE n INT64; SELECT n; END; BEGIN DECLARE N STRING; SELECT LOWER(n); END": {
			Declarations: []string{"DECLARE n INT64"}, Statements: []string{"SELECT n"}, Partial: true,
		},
		"a: BEGIN SELECT n FROM d.t QUALIFY TRUE; LEAVE a; END a": {
			Statements: []string{"SELECT n FROM d.t QUALIFY TRUE"},
		},
		"FOR r IN (SELECT 1 AS a) DO SELECT r.a; END FOR": {Partial: true},
	} {
		got, err := Parse(schema.Object{SQL: text})
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v (-want +got):\n%s", text, err, diff)
		}
	}
}
