package steps_test

import (
	"fmt"
	"testing"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/outcome"
)

const scores = "SELECT * FROM crm.all_scores ORDER BY company, customer"

func addCompany(r *rig.Rig, company, table, clause string) {
	r.T.Helper()
	r.SQL(fmt.Sprintf(`INSERT INTO config.processes VALUES ('customer_scores', %s, JSON %s, JSON %s, JSON '{"Target": "crm.all_scores"}')`,
		bqsql.Value(company), bqsql.Value(fmt.Sprintf(`{"Scores": %q}`, table)), bqsql.Value(clause)))
}

func TestAStepRunsOnceForEachCompanyInOrder(t *testing.T) {
	r := example(t, "companies")
	r.WantText(r.WantExit(0, "sql", "customer_scores"), "-- company 'Acme'", "{{source.Scores}} = `your-project.crm.acme_scores`",
		"WHERE (region = 'EU' OR score > 90);", `r'^\w+-(\d{2,6})$'`, "-- company 'Bolt'")
	r.WantRows(scores)
	r.Apply()
	r.WantStatuses(r.Run(), "customer_scores/Acme refreshed", "customer_scores/Bolt refreshed")

	addCompany(r, "O'Neil; --", "`your-project.crm.bolt_scores`", `{"Region": "TRUE -- all"}`)
	r.WantStatuses(r.Run(), "customer_scores/Acme refreshed", "customer_scores/Bolt refreshed", "customer_scores/O'Neil; -- refreshed")
	r.WantRows(scores, "Acme|10|50", "Acme|11|95", "Bolt|20|70", "O'Neil; --|20|70")

	r.Apply("--branch", "try")
	r.WantStatuses(r.Run("--branch", "try"), "customer_scores/Acme skipped", "customer_scores/Bolt skipped", "customer_scores/O'Neil; -- skipped")
}

func TestABadRowFailsItsCompanyAndRunsNoneOfItsSQL(t *testing.T) {
	r := example(t, "companies")
	r.Apply()
	rows := []struct{ company, table, clause, kind, want string }{
		{"A1", "crm.t` WHERE TRUE; DROP TABLE `crm.all_scores", `{"Region": "TRUE"}`, "bad_config", "source_tables.Scores"},
		{"A2", "crm.bolt_scores", `{"Region": "TRUE); DROP TABLE crm.all_scores; SELECT (1"}`, "bad_config", "not one SQL expression"},
		{"A3", "crm.bolt_scores", `{"Regoin": "TRUE"}`, "bad_config", "unknown variable {{where.Region}}"},
		{"A4", "crm.bolt_scores", `["TRUE"]`, "bad_config", "must be a JSON object"},
		{"A5", "crm.bolt_scores", `{"Region": "nope = 1"}`, "query_failed", "at sql/scores.sql:6"},
		{"A6", "crm.bolt_scores", `{"Region": "TRUE"}`, "bad_config", "more than one row"},
	}
	var want, kept []string
	for _, row := range rows {
		addCompany(r, row.company, row.table, row.clause)
		r.SQL(fmt.Sprintf("INSERT INTO crm.all_scores VALUES ('%s', 'old', 1)", row.company))
		want, kept = append(want, "customer_scores/"+row.company+" failed:"+row.kind), append(kept, row.company+"|old|1")
	}
	addCompany(r, "A6", "crm.acme_scores", `{"Region": "TRUE"}`)

	o := r.Run()
	r.WantStatuses(o, append(want, "customer_scores/Acme refreshed", "customer_scores/Bolt refreshed")...)
	for i, row := range rows {
		r.WantText(o.Tables[i].Error.Message, row.want)
	}
	r.WantRows(scores, append(kept, "Acme|10|50", "Acme|11|95", "Bolt|20|70")...)
	r.WantText(r.WantExit(1, "sql", "customer_scores"), `FAILED: company "A2"`, "-- company 'Bolt'")
	if again := r.Run(); o.Alert != outcome.AlertFailure || again.Alert != outcome.AlertNone {
		t.Errorf("alerts: %s, then %s", o.Alert, again.Alert)
	}

	r.SQL("DELETE FROM config.processes WHERE TRUE")
	r.WantStatuses(r.Run(), "customer_scores failed:bad_config")
}

func TestARunWarnsOfACompanysColumnThatHidesAVariable(t *testing.T) {
	r := example(t, "companies")
	r.SQL("ALTER TABLE crm.bolt_scores ADD COLUMN full_reload BOOL")
	const insert = "INSERT INTO {{target.Target}} (company) SELECT {{company}} FROM {{source.Scores}}\nWHERE "
	r.File("sql/scores.sql", insert+"NOT full_reload")
	r.Apply()
	o := r.Run()
	acme, bolt := o.Tables[0], o.Tables[1]
	if len(acme.Warnings) != 0 || len(bolt.Warnings) != 1 {
		t.Fatalf("the warnings are %+v and %+v, want one for Bolt", acme.Warnings, bolt.Warnings)
	}
	r.WantText(bolt.Warnings[0].Message, "scores.sql:2", "full_reload is also a column of your-project.crm.bolt_scores")

	r.File("sql/scores.sql", insert+"NOT {{full_reload}}")
	bolt = r.Run().Tables[1]
	if len(bolt.Warnings) != 0 {
		t.Errorf("Bolt's warnings are %+v, want none", bolt.Warnings)
	}
	r.WantRows("SELECT company FROM crm.all_scores WHERE company = 'Bolt'", "Bolt")
}
