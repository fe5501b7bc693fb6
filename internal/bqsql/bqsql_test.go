package bqsql_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bqflat/bqflat/internal/bqsql"
)

func TestFill(t *testing.T) {
	clause, err := bqsql.ParseExpression("a = 1 -- why\nOR b = 2")
	if err != nil {
		t.Fatal(err)
	}
	vars := bqsql.Vars{
		"dataset": bqsql.BindName("my-p.flat"), "company": bqsql.BindValue("O'Neil"),
		"id":     bqsql.BindValue("acme"),
		"vars.n": bqsql.BindValue(bqsql.Number("-5")), "where.Region": bqsql.BindClause(clause),
	}
	for sql, want := range map[string]string{
		"{{dataset}}.t":                   "`my-p.flat`.t",
		"`{{ dataset }}.t`":               "`my-p.flat.t`",
		"`my-p.{{dataset}}.t`":            "`my-p.flat.t`",
		"`my-p`.{{dataset}}.t":            "`my-p`.flat.t",
		"`flat_{{id}}.t`":                 "`flat_acme.t`",
		"x = {{company}}":                 `x = 'O\'Neil'`,
		"x = '{{company}}'":               `x = 'O\'Neil'`,
		"1-{{vars.n}}":                    "1-(-5)",
		"x AND {{where.region}}":          "x AND (a = 1 OR b = 2)",
		`r'\d{2,3}\.{{id}}' -- {{what}}`:  `r'\d{2,3}\.acme' -- {{what}}`,
		`/* {{what}} */ '{"a":{"b":1}}'`:  `/* {{what}} */ '{"a":{"b":1}}'`,
		"\n\n{{what}}":                    "error: unknown variable {{what}}",
		"'{{campaign.name}}'":             `error: to keep it as text, write {\x7bcampaign.name}}`,
		`'{\x7bcampaign.name}}'`:          `'{\x7bcampaign.name}}'`,
		"city = ‘Paris’":                  "error: '‘' cannot stand here",
		"größe > 0":                       "error: 'ö' cannot stand here",
		"r'{{name}}'":                     `error: write \{\{name}}`,
		`r'\{\{name}}'`:                   `r'\{\{name}}'`,
		"`t_{{company}}`":                 "error: cannot be part of a name",
		"r'{{company}}'":                  "error: a raw string cannot hold",
		"dw-{{id}}.d.t":                   "error: touches the text beside it",
		"r{{company}}":                    "error: touches the text beside it",
		"''{{company}}":                   "error: touches the text beside it",
		"{{company}}{{company}}":          "error: touches the text beside it",
		"`{{where.Region}}`":              "error: cannot be part of a name",
		"SELECT 'not closed, {{company}}": "error: Unclosed string",
	} {
		got, err := bqsql.Fill(sql, vars)
		if part, fails := strings.CutPrefix(want, "error: "); fails {
			located, ok := errors.AsType[*bqsql.Error](err)
			if !ok || !strings.Contains(err.Error(), part) || located.Line != 1+strings.Count(sql, "\n") {
				t.Errorf("%q gave %q, %#v; want %s", sql, got, err, want)
			}
		} else if got != want || err != nil {
			t.Errorf("%q gave %q, %v; want %q", sql, got, err, want)
		}
	}
}

func TestAnExpressionCannotReachPastItsParentheses(t *testing.T) {
	for _, sql := range []string{"", "-- nothing", "TRUE) OR (TRUE", "TRUE; DROP TABLE t", "a = 1 ORDER BY a", "a, b",
		"a /* open", "x = r'''a\nb'''"} {
		if parsed, err := bqsql.ParseExpression(sql); err == nil {
			t.Errorf("%q was accepted as %q", sql, parsed.Text)
		}
	}
	parsed, err := bqsql.ParseExpression("a = '''x\ny''' # note\n  AND b;")
	if want := `a = '''x\ny''' AND b`; parsed.Text != want || err != nil {
		t.Errorf("got %q, %v; want %q", parsed.Text, err, want)
	}
	if _, err := bqsql.ParseQuery("DELETE FROM d.t WHERE TRUE"); err == nil {
		t.Error("a DELETE was accepted as a query")
	}
}

func TestWhatAScriptWrites(t *testing.T) {
	for _, c := range []struct {
		sql           string
		transactional bool
		writes        []string
		opaque        string
	}{
		{"CREATE TEMP TABLE t AS SELECT 1 AS a; INSERT INTO d.u SELECT * FROM t; DROP TABLE t", true, []string{"d.u"},
			""},
		{"CREATE TEMP FUNCTION f(x INT64) AS (x); TRUNCATE TABLE my-p.d.t", true, []string{"my-p.d.t"}, ""},
		{"MERGE d.t AS t USING d.s AS s ON TRUE WHEN MATCHED THEN DELETE", true, []string{"d.t"}, ""},
		{"MERGE `p.d`.t T USING my-p.d.s S ON TRUE WHEN MATCHED THEN DELETE", true, []string{"p.d.t"}, ""},
		{"INSERT d.t SELECT * FROM d.s QUALIFY ROW_NUMBER() OVER (PARTITION BY a) = 1", true, []string{"d.t"}, ""},
		{"again: LOOP IF TRUE THEN UPDATE d.t SET a = 1 WHERE TRUE; LEAVE again; END IF; END LOOP again", true,
			[]string{"d.t"}, ""},
		{"CASE 1 WHEN 1 THEN SELECT CASE WHEN a THEN 1 END; WHEN 2 THEN DELETE d.a WHERE TRUE; " +
			"ELSE DELETE d.b WHERE TRUE; END CASE", true, []string{"d.a", "d.b"}, ""},
		{"BEGIN SELECT 1; EXCEPTION WHEN ERROR THEN INSERT d.log VALUES (1); END", true, []string{"d.log"}, ""},
		{"CREATE OR REPLACE TABLE d.t AS SELECT 1 AS a", false, []string{"d.t"}, ""},
		{"ALTER TABLE d.t ADD COLUMN a INT64; DROP VIEW d.v", false, []string{"d.t", "d.v"}, ""},
		{"BEGIN TRANSACTION; COMMIT", false, nil, ""},
		{"BEGIN SELECT 1; EXCEPTION WHEN ERROR THEN INSERT d.l VALUES (1); RAISE; END", false, []string{"d.l"}, ""},
		{"BEGIN DELETE d.t WHERE TRUE; EXCEPTION WHEN ERROR THEN RAISE; END", true, []string{"d.t"}, ""},
		{"INSERT d.t SELECT * FROM APPENDS(TABLE d.s, NULL, NULL)", false, []string{"d.t"}, ""},
		{"SELECT * FROM changes(TABLE d.s, NULL, NULL)", false, nil, ""},
		{"CREATE TEMP TABLE t (a INT64); ALTER TABLE t ADD COLUMN b INT64", false, nil, ""},
		{"CREATE OR REPLACE TEMP TABLE t AS SELECT 1 AS a", false, nil, ""},
		{"SELECT 1;\nCREATE SNAPSHOT TABLE d.s CLONE d.t", false, nil, "line 2"},
		{"DROP SCHEMA d CASCADE", false, nil, "DROP SCHEMA"},
		{"CALL my-p.d.f(1)", false, nil, "CALL my-p.d.f(1)"},
		{"IF TRUE THEN EXECUTE IMMEDIATE 'x'; END IF", false, nil, "EXECUTE IMMEDIATE"},
		{"SET @@dataset_id = 'd'; DELETE t WHERE TRUE", false, nil, "SET @@dataset_id"},
	} {
		s, err := bqsql.ParseScript(c.sql)
		if err != nil {
			t.Errorf("%s: %v", c.sql, err)
		} else if s.Transactional != c.transactional || !slices.Equal(s.Writes, c.writes) || s.Opaque != c.opaque {
			t.Errorf("%s: transactional %v, writes %v, opaque %q", c.sql, s.Transactional, s.Writes, s.Opaque)
		}
	}
}

func TestEmbedKeepsEveryLineInPlace(t *testing.T) {
	s, err := bqsql.ParseScript("IF a THEN\n  SET Stop = 'x';\n  RETURN;\nEND IF;\nSET other = 1;\nSET (stop, " +
		"b) = ('y', 2) -- last\n")
	if err != nil {
		t.Fatal(err)
	}
	want := "IF a THEN\n  SET Stop = 'x'; CHECK;\n  LEAVE l;\nEND IF;\nSET other = 1;\nSET (stop, b) = ('y', 2); " +
		"CHECK; -- last"
	if got := s.Embed(bqsql.Hooks{OnReturn: "LEAVE l", Variable: "STOP", OnSet: "CHECK"}); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func FuzzUsersSQLNeverPanics(f *testing.F) {
	reports, _ := filepath.Glob("../store/sql/*.sql")
	if len(reports) == 0 {
		f.Fatal("the store template has no SQL")
	}
	for _, path := range reports {
		text, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(strings.ReplaceAll(string(text), "{{dataset}}", "d"))
	}
	for _, seed := range []string{
		"MERGE a USING", "CASE WHEN", "CALL a-b", "x: BEGIN LEAVE x; END x", "SET v = 1; RETURN",
		"SELECT 1 FROM t QUALIFY {{v}}", "a + '{{v}}'", "; WHEN",
		"WITH c AS (SELECT v, a.* FROM d.a) (SELECT v, c.x.y FROM c, d.f(v)) UNION ALL SELECT 1, 2; -- the end",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		filled, err := bqsql.Fill(sql, bqsql.Vars{"v": bqsql.BindValue("a\nb")})
		if err != nil {
			return
		}
		if strings.Count(filled, "\n") != strings.Count(sql, "\n") {
			t.Errorf("filling %q moved its lines: %q", sql, filled)
		}
		if script, err := bqsql.ParseScript(filled); err == nil {
			script.Embed(bqsql.Hooks{OnReturn: "LEAVE l", Variable: "v", OnSet: "SELECT 1", OnBegin: "x", OnEnd: "y"})
			script.Declares("v")
			script.Uses([]string{"v"})
			script.Arguments()
		}
		if query, err := bqsql.ParseSelect(filled); err == nil {
			query.Parameters([]string{"v"})
			for _, column := range bqsql.Output(query.Tree) {
				bqsql.ColumnName(column)
			}
			if _, err := bqsql.ParseSelect("SELECT * FROM (\n" + query.Text + "\n) AS m"); err != nil {
				t.Errorf("%q does not stay in its parentheses: %v", query.Text, err)
			}
		}
		if parsed, err := bqsql.ParseExpression(filled); err == nil {
			if _, err := bqsql.ParseQuery("SELECT 1 FROM t WHERE (" + parsed.Text + ") AND TRUE"); err != nil ||
				strings.Contains(parsed.Text, "\n") {
				t.Errorf("%q does not stay in its parentheses: %v", parsed.Text, err)
			}
		}
	})
}
