package compile

import (
	"strings"
	"testing"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

// newFlow knows the node d.o, whose personal column is `who`, an outside table, and a hand-made view.
func newFlow() *PersonalFlow {
	outside := map[string]schema.Object{
		"raw": {Fields: schema.Fields{
			text("id"), record("billing", text("email"), text("state")), array("details", text("name"), text("value")),
		}},
		"renaming": {Fields: schema.Fields{text("id"), text("contact")}, SQL: "SELECT id, who AS contact FROM d.o"},
		"typed": {Fields: schema.Fields{
			{Name: "phone", Type: schema.Int64}, {Name: "has_phone", Type: schema.Int64}, {Name: "dob", Type: schema.Date},
			{Name: "emails", Type: schema.Int64}, {Name: "email", Type: "BYTES"}, {Name: "bad_email", Type: schema.Bool},
		}},
		"crm": {Fields: schema.Fields{
			text("productName"), text("customer_name"), text("emailHash"), text("emailAddress"), text("IPAddress"),
		}},
		"ids":    {Fields: schema.Fields{text("id")}, SQL: "SELECT id FROM d.o"},
		"lookup": {SQL: "LOWER((SELECT MAX(who) FROM d.o WHERE id = wanted))"},
		"fill":   {SQL: "BEGIN SET result = (SELECT MAX(who) FROM d.o); END"},
	}
	flow := NewPersonalFlow("p", func(ref schema.Ref) (schema.Object, Tiers) {
		return outside[ref.Name], Tiers{View: outside[ref.Name].Fields}
	})
	_ = flow.AddTable(Table{ // the table denies nothing, so it has no mistake
		Ref:     schema.Ref{Project: "p", Dataset: "d", Name: "o"},
		Columns: []Column{{Field: text("id")}, {Field: text("who"), Personal: true}},
	}, schema.Ref{})
	return flow
}

// personalAmong lists which of the columns a and b of a query are personal.
func personalAmong(t *testing.T, flow *PersonalFlow, sql string) string {
	t.Helper()
	query, err := bqsql.ParseSelect(sql)
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	m := Model{Query: query, Table: Table{Columns: []Column{{Field: text("a")}, {Field: text("b")}}}}
	m.Declared.DenyPersonalData = true
	mistakes := flow.AddModel(m)
	var names []string
	for _, c := range m.Table.Columns {
		if c.Personal {
			names = append(names, c.Name)
		}
	}
	if len(mistakes) != len(names) {
		t.Errorf("%s has the personal columns %v, and the mistakes %v", sql, names, mistakes)
	}
	return strings.Join(names, " ")
}

func TestPersonalDataReachesOnlyTheColumnsThatHoldIt(t *testing.T) {
	for _, sql := range []string{
		"SELECT id a, LOWER(who) b FROM d.o",
		"SELECT COUNT(DISTINCT who) a, STRING_AGG(o.who) b FROM d.o WHERE who != ''",
		"SELECT TO_HEX(SHA256(who)) a, TO_JSON_STRING(o) b FROM d.o",
		"SELECT `p.d.o`.id a, `p.d.o`.who b FROM `p.d.o`",
		"WITH c AS (SELECT * FROM d.o), e AS (SELECT id a, who b FROM c) SELECT * FROM e",
		"SELECT * EXCEPT (id, who) REPLACE (who AS b) FROM (SELECT *, id a, 1 b FROM d.o)",
		"SELECT id a, id b FROM d.o UNION ALL SELECT * FROM d.o",
		"SELECT id a, id b FROM d.o UNION ALL BY NAME SELECT who b, id a FROM d.o",
		"SELECT x.id a, (SELECT MAX(who) FROM d.o WHERE id = x.id) b FROM d.raw x",
		"SELECT (SELECT AS STRUCT id a, who b).* FROM d.o",
		"SELECT s.id a, s.who b FROM (SELECT ARRAY_AGG(STRUCT(id, who))[0] s FROM d.o)",
		"SELECT ROW_NUMBER() OVER (PARTITION BY who) a, LAG(who) OVER (ORDER BY id) b FROM d.o",
		"SELECT id a, part b FROM d.o, UNNEST(SPLIT(who)) part",
		"SELECT billing.state a, billing b FROM d.raw",
		"SELECT x.name a, x.value b FROM d.raw r JOIN r.details x",
		"SELECT id a, contact b FROM d.renaming",
		"SELECT id a, who b FROM `d.o*`",
		"SELECT id a, TO_CODE_POINTS(who) b FROM d.o",
		"SELECT SUM(OCTET_LENGTH(who)) a, SUM((SELECT SUM(c) FROM UNNEST(TO_CODE_POINTS(who)) c)) b FROM d.o",
		"SELECT MAX_BY(id, who) a, MAX_BY(CAST(who AS BYTES), id) b FROM d.o",
		"SELECT has_phone + emails a, phone b FROM d.typed",
		"SELECT productName a, customer_name b FROM d.crm",
		"SELECT emailHash a, emailAddress b FROM d.crm",
		"SELECT 1 a, IPAddress b FROM d.crm",
		"SELECT bad_email a, dob b FROM d.typed",
		"SELECT LENGTH(email) a, email b FROM d.typed",
		"SELECT billing.state a, billing.email b FROM (SELECT * FROM d.raw UNION ALL SELECT * FROM d.raw)",
		"SELECT id a, who b FROM d.o LEFT JOIN (SELECT 'x' id, 'y' who) USING (id, who)",
		"SELECT 1 a, x b FROM d.o PIVOT (MAX(who) FOR id IN ('x'))",
		"SELECT id a, SAFE.d.lookup(id) b FROM d.ids",
		"SELECT 1 a, v b FROM d.o UNPIVOT (v FOR k IN (id, who))",
		"WITH RECURSIVE r AS (SELECT id x, who y FROM d.o UNION ALL SELECT y, x FROM r) SELECT 1 a, x b FROM r",
	} {
		if got := personalAmong(t, newFlow(), sql); got != "b" {
			t.Errorf("in %s the personal columns are %q, want b", sql, got)
		}
	}
	if got := personalAmong(t, newFlow(), "FROM d.o |> SELECT id a, who b"); !strings.Contains(got, "b") {
		t.Errorf("after a pipe the personal columns are %q", got)
	}
}

func TestPersonalDataIsFollowedThroughAStep(t *testing.T) {
	for sql, want := range map[string]string{
		"CREATE OR REPLACE TABLE d.t AS SELECT id a, who b FROM d.o":                                "b",
		"CREATE TEMP TABLE x AS SELECT * FROM d.o; INSERT d.t (b, a) SELECT who, id FROM x":         "b",
		"MERGE d.t USING d.o s ON FALSE WHEN NOT MATCHED THEN INSERT (a, b) VALUES (s.id, s.who)":   "b",
		"MERGE d.t USING (SELECT who w FROM d.o) ON TRUE WHEN MATCHED THEN UPDATE SET a = 1, b = w": "b",
		"IF TRUE THEN UPDATE d.t SET b = who FROM d.o WHERE TRUE; END IF":                           "b",
		"INSERT d.t SELECT * FROM d.o": "a b",

		"INSERT d.t (a, b) SELECT id, who FROM d.o; UPDATE d.t SET a = b WHERE TRUE":                          "a b",
		"DECLARE v DEFAULT (SELECT MAX(who) FROM d.o); INSERT d.t (b) VALUES (v)":                             "a b",
		"DECLARE v STRING; SET (v, w) = (SELECT AS STRUCT who, 1 FROM d.o); INSERT d.t (b) VALUES (v)":        "a b",
		"FOR r IN (SELECT * FROM d.o) DO INSERT d.t (b) VALUES (r.who); END FOR":                              "a b",
		"CREATE TEMP FUNCTION f() AS ((SELECT MAX(who) FROM d.o)); INSERT d.t (b) VALUES (f())":               "a b",
		"DECLARE v STRING; CALL d.fill(v); INSERT d.t (b) VALUES (v)":                                         "a b",
		"EXECUTE IMMEDIATE FORMAT('INSERT d.t (b) SELECT %s FROM `p.d.o`', 'who')":                            "a b",
		"CREATE OR REPLACE TABLE d.t CLONE d.o":                                                               "a b",
		"CREATE OR REPLACE TABLE d.t COPY d.o":                                                                "a b",
		"CREATE TABLE d.next AS SELECT who b FROM d.o; ALTER TABLE d.next RENAME TO t":                        "a b",
		"LOOP INSERT d.t (b) SELECT who FROM x; CREATE TEMP TABLE x AS SELECT * FROM d.o; END LOOP":           "a b",
		"DECLARE v DEFAULT (SELECT MAX(id) FROM d.o); INSERT d.t (a) SELECT id FROM d.o WHERE id = v":         "",
		"FOR r IN (SELECT id FROM d.o) DO INSERT d.t (a) SELECT COUNT(who) FROM d.o WHERE id = r.id; END FOR": "",
		"EXECUTE IMMEDIATE 'INSERT d.t (a) SELECT id FROM d.ids'":                                             "",
		"CREATE TEMP TABLE x AS SELECT * FROM d.o; INSERT d.t (a) SELECT id FROM x WHERE who IS NOT NULL":     "",
	} {
		script, err := bqsql.ParseScript(sql)
		if err != nil {
			t.Fatal(err)
		}
		flow := newFlow()
		field := flow.AddStep(script, script.Access("p").Writes).Field
		if got := personalAmong(t, flow, "SELECT a, b FROM d.t"); got != want || (field == "") != (want == "") {
			t.Errorf("%s copies %q to %q, want %q", sql, field, got, want)
		}
	}
}
