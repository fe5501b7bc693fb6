package compile

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

func TestAColumnCanUseAnother(t *testing.T) {
	const before = "from: uc_orders.items, columns: [{name: note, sql: UPPER(note)}, " +
		"{name: tag, sql: item.note || 'x'}, {name: price, path: cost.value}, uc_orders.created, "
	for _, c := range []struct{ sql, want string }{
		{"LOWER(Tag)", "LOWER((item.note || 'x'))"},
		{"note", "error: For the column, write t.note. For the field, write item.note"},
		{"(SELECT MAX(p) FROM UNNEST(SPLIT(note)) AS p)", "error: note could mean the column"},
		{"t.note || item.note", "(UPPER(item.note)) || item.note"},
		{"price || created", "item.cost.value || uc_orders.created"},
		{"(SELECT MAX(label || tag) FROM UNNEST(options))",
			"(SELECT MAX(label || (item.note || 'x')) FROM UNNEST(item.options))"},
		{"(SELECT MAX(tag) FROM UNNEST(options) AS tag)", "(SELECT MAX(tag) FROM UNNEST(item.options) AS tag)"},
		{"(SELECT MAX(p || tag) AS tag FROM UNNEST(SPLIT(item.note)) AS p)",
			"(SELECT MAX(p || (item.note || 'x')) AS tag FROM UNNEST(SPLIT(item.note)) AS p)"},
		{"(SELECT MAX(tag) FROM UNNEST(options) AS item)", "error: give the subquery's another alias"},
		{"(SELECT MAX(n || note) FROM (SELECT 'x' AS n))", "error: note could mean the column"},
		{"(SELECT MAX(note) FROM (SELECT label FROM UNNEST(item.options)))", "error: note could mean the column"},
		{"(WITH w AS (SELECT 1 AS n) SELECT MAX(note) FROM w)", "error: note could mean the column"},
		{"(SELECT MAX(note) FROM UNNEST(['a', 'b']) AS e)", "error: note could mean the column"},
		{"(SELECT MAX(note) FROM (SELECT * FROM UNNEST(item.options)))",
			"(SELECT MAX(note) FROM (SELECT * FROM UNNEST(item.options)))"},
		{"(SELECT MAX(n || tag) FROM (SELECT 'x' AS n))", "(SELECT MAX(n || (item.note || 'x')) FROM (SELECT 'x' AS n))"},
		{"(SELECT MAX(t.note) FROM UNNEST(['a']) AS e)", "(SELECT MAX((UPPER(item.note))) FROM UNNEST(['a']) AS e)"},
		{"later", "error: later is not worked out yet"},
		{"c", "error: cannot use itself"},
		{"tagg", "error: did you mean the column tag?"},
	} {
		table, mistakes := resolveTable(t, before+`{name: c, sql: "`+c.sql+`"}, {name: later, sql: 1}]`)
		got := table.Columns[len(table.Columns)-2].SQL
		if part, fails := strings.CutPrefix(c.want, "error: "); fails {
			if !strings.Contains(mistakes, part) {
				t.Errorf("%s gave %q, want %s", c.sql, mistakes, c.want)
			}
		} else if got != c.want || mistakes != "" {
			t.Errorf("%s gave %s %s, want %s", c.sql, got, mistakes, c.want)
		}
	}
	table, mistakes := resolveTable(t, "where: tag != '', "+before+"]")
	if want := "(item.note || 'x') != ''"; table.Where != want {
		t.Errorf("where is %s %s, want %s", table.Where, mistakes, want)
	}
}

func TestANameThatCouldMeanTwoValuesIsAMistake(t *testing.T) {
	for keys, isAmbiguous := range map[string]bool{
		"columns: [{name: c, sql: note}, {name: note, sql: UPPER(note)}]":    true,
		"columns: [{name: note, path: cost.value}, {name: c, sql: note}]":    true,
		"columns: [{name: note, sql: UPPER(note)}], where: NOTE != ''":       true,
		"columns: [{name: cost, path: cost.value}], where: cost IS NOT NULL": true,
		"columns: [{name: item, path: note}], where: item IS NOT NULL":       true,

		"columns: [note, {name: c, sql: note}], where: note != ''":                                 false,
		"columns: [{name: cost, path: cost.value}], where: cost.value IS NOT NULL":                 false,
		"columns: [{name: options, sql: ARRAY_LENGTH(options)}], where: ARRAY_LENGTH(options) > 0": false,
	} {
		_, mistakes := resolveTable(t, "from: uc_orders.items, "+keys)
		if strings.Contains(mistakes, "could mean the column") != isAmbiguous || (!isAmbiguous && mistakes != "") {
			t.Errorf("%s gave %q", keys, mistakes)
		}
	}
}

func TestAChainOfColumnsCannotGrowWithoutBound(t *testing.T) {
	columns := "{name: c0, sql: note}"
	for i := range 60 {
		columns += fmt.Sprintf(", {name: c%d, sql: c%d || c%[2]d}", i+1, i)
	}
	_, mistakes := resolveTable(t, "from: uc_orders, columns: ["+columns+"]")
	if strings.Count(mistakes, "bytes of SQL") != 1 {
		t.Errorf("want one mistake, got %.500s", mistakes)
	}
}

func TestWildcardsAndExclude(t *testing.T) {
	view := schema.Fields{
		text("order_id"), text("utm_source"), text("UTM_medium"), record("utm_first", text("term")), array("utms"),
		record("billing", text("city"), text("state")), record("checkout", text("buyer_ip_address"), text("store")),
	}
	for _, c := range []struct{ keys, want string }{
		{"columns: [utm_*]", "utm_source UTM_medium utm_first_term"},
		{"columns: [billing.s*, '*_source']", "billing_state utm_source"},
		{"exclude: [billing.*, '*_ip_address', utm_*]", "checkout_store"},
		{"exclude: [uc_orders.utm*, Checkout, billing_city]", "billing_state"},
		{"columns: [billing.*, billing.city], exclude: billing", "billing_city"},
		{"exclude: [billing.ctiy]", `matches no field of the table's wildcards; did you mean "billing.city"`},
		{"columns: [utms*]", "utms* matches no plain field"},
		{"columns: ['*.city']", "before its last name"},
		{"columns: [{path: utm_*, description: x}]", "cannot take a `description`"},
	} {
		source, mistakes := resolveYAML(t, "tables: {t: {from: uc_orders, "+c.keys+"}}", view)
		got := strings.Join(source.Tables[0].Fields().Names()[1:], " ")
		if (mistakes == nil && got != c.want) || (mistakes != nil && !strings.Contains(mistakes.Error(), c.want)) {
			t.Errorf("%s gave %s %v, want %s", c.keys, got, mistakes, c.want)
		}
		if strings.Contains(c.keys, "Checkout") && !slices.Equal(source.Reads, []string{"order_id", "billing"}) {
			t.Errorf("%s reads %v", c.keys, source.Reads)
		}
	}
}

func TestDescriptionsAndLabelsReachTheTable(t *testing.T) {
	table, mistakes := resolveTable(t, `from: uc_orders.items, description: Lines, labels: {team: bi, año: 2026},
    columns: [{path: uc_orders.order_id, description: Order}, {path: item_position, description: Line},
      {name: n, sql: note, description: Note}, cost.value]`)
	got := []string{mistakes, table.Description, fmt.Sprint(table.Labels)}
	for _, c := range table.Columns {
		if c.Described {
			got = append(got, c.Name+": "+c.Description)
		}
	}
	want := []string{"", "Lines", "[{año 2026} {team bi}]", "order_id: Order", "item_position: Line", "n: Note"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestPersonalDataIsJudgedByWhatReachesTheColumn(t *testing.T) {
	billing := record("billing", text("company"), text("email"), text("email_hash"), text("state"), text("title"))
	shared := schema.Fields{text("order_id"), text("subject"), text("subject_hash")}
	tiers := Tiers{View: append(schema.Fields{billing, array("rebills", text("id"), billing)}, shared...)}
	billing.Fields = schema.Fields{text("company"), text("email_hash"), text("state")}
	tiers.Base = append(schema.Fields{billing, array("rebills", text("id"), billing)}, shared...)
	for isPersonal, expressions := range map[bool][]string{
		true: {
			"billing.company", "billing.title", "subject", "LOWER(mail)", "TO_JSON_STRING(uc_orders)",
			"IF(TRUE, billing.email, '')", "CASE 1 WHEN 2 THEN '' ELSE billing.email END",
			"rebills[OFFSET(0)].billing.email", "(SELECT MAX(billing.title) FROM UNNEST(rebills))",
			"(SELECT MAX(TO_JSON_STRING(r)) FROM uc_orders.rebills r)",
			"(SELECT MAX(p) FROM UNNEST(SPLIT(billing.email)) p)",
			"(WITH c AS (SELECT * FROM UNNEST(rebills)) SELECT MAX(billing.email) FROM c)",
			"(SELECT MAX(e) FROM (SELECT r.billing.email AS e FROM UNNEST(rebills) r))",
			"(SELECT id FROM UNNEST(rebills) UNION ALL SELECT billing.email LIMIT 1)",
		},
		false: {
			"billing.state", "billing.email_hash", "ARRAY_LENGTH(rebills)", "(SELECT COUNT(*) FROM UNNEST(rebills))",
			"EXISTS(SELECT billing.email FROM UNNEST(rebills))", "TO_HEX(SHA256(mail))", "billing.email IS NULL",
			"IF(billing.email LIKE '%.edu', 'school', '')", "CASE billing.title WHEN 'Dr' THEN 1 END",
			"rebills[SAFE_OFFSET(0)].id",
			"(SELECT id FROM UNNEST(rebills) WHERE billing.email != '' ORDER BY billing.title LIMIT 1)",
			"(SELECT STRING_AGG(id ORDER BY billing.email) FROM UNNEST(rebills))",
		},
	} {
		for _, expression := range expressions {
			source, mistakes := resolveYAML(t, "personal_data: deny\ntables: {t: {from: uc_orders, columns: "+
				`[{name: mail, path: billing.email}, {name: c, sql: "`+expression+`"}]}}`, tiers.View)
			denied := strings.Contains(source.MarkPersonal(tiers).Error(), "column c of t would hold personal data")
			if mistakes != nil || denied != isPersonal || source.Tables[0].Columns[2].Personal != isPersonal {
				t.Errorf("%s: denied is %v. %v", expression, denied, mistakes)
			}
		}
	}
	source, _ := resolveYAML(t, "personal_data: deny\ntables: {t: {from: uc_orders, personal_data: warn}}", tiers.View)
	if mistakes := source.MarkPersonal(tiers); mistakes != nil {
		t.Errorf("a table that allows personal data gave: %v", mistakes)
	}
}

func TestNoAliasMakesATableLookLocal(t *testing.T) {
	for _, sql := range []string{
		"(SELECT MAX(rate) AS fx FROM fx.rates)",
		"(SELECT MAX(rate) AS rates FROM rates)",
		"(SELECT MAX(rate) FROM fx.rates, UNNEST(options) AS fx)",
		"(SELECT MAX(rate) FROM UNNEST(options) WITH OFFSET AS fx, fx.rates)",
		"(SELECT MAX(rate) FROM UNNEST(options) AS fx, (SELECT rate FROM fx.rates))",
		"(WITH fx AS (SELECT 1) SELECT MAX(rate) FROM fx.rates)",
		"(SELECT 1 FROM UNNEST(options) AS fx UNION ALL SELECT rate FROM fx.rates)",
		"(SELECT (SELECT 1 FROM UNNEST(options) AS fx) + MAX(rate) FROM fx.rates)",
		"(SELECT 1 FROM UNNEST(options) ORDER BY (SELECT MAX(rate) AS fx FROM fx.rates))",
		"(FROM fx.rates |> AGGREGATE MAX(rate) AS fx)",
		"EXTRACT(DAY FROM (SELECT MAX(day) AS fx FROM fx.rates))",
	} {
		if _, mistakes := resolveTable(t, whereOnItems(sql+" > 0")); !strings.Contains(mistakes, "rates can change") {
			t.Errorf("%s gave %q", sql, mistakes)
		}
	}
	const local = "(WITH c AS (SELECT o.label FROM uc_orders.items i, i.options o) SELECT COUNT(*) FROM c) > 0"
	if table, mistakes := resolveTable(t, whereOnItems(local)); table.Where != local {
		t.Errorf("the row's own arrays gave %q %s", table.Where, mistakes)
	}
}

func TestNoFieldIsHiddenByARowOfItsName(t *testing.T) {
	view := schema.Fields{
		text("order_id"), {Name: "uc_orders", Type: "JSON"}, text("item_position"),
		array("items", text("item"), array("options", text("label")), array("item_positions", text("x"))),
	}
	const joined = "FROM UNNEST(item.options) a, UNNEST(item.options) b"
	for _, c := range []struct{ from, sql, want string }{
		{"uc_orders", "uc_orders IS NULL", "uc_orders.uc_orders IS NULL"},
		{"uc_orders", "uc_orders.a.b IS NULL", "uc_orders.uc_orders.a.b IS NULL"},
		{"uc_orders.items", "item IS NULL", "item.item IS NULL"},
		{"uc_orders.items", "EXISTS(SELECT 1 " + joined + " WHERE item IS NULL AND item_position = 0)",
			"EXISTS(SELECT 1 " + joined + " WHERE item.item IS NULL AND bqflat_item_position = 0)"},
		{"uc_orders.items.item_positions", "item_position.x = ''", "item_position.x = ''"},
	} {
		source, mistakes := resolveYAML(t, `tables: {t: {from: `+c.from+`, where: "`+c.sql+`"}}`, view)
		if got := source.Tables[0].Where; got != c.want || mistakes != nil {
			t.Errorf("%s gave %s %v, want %s", c.sql, got, mistakes, c.want)
		}
	}
}

func TestTheAdviceForAKeyCanBeFollowed(t *testing.T) {
	view := schema.Fields{
		record("campaign", text("id"), schema.Field{Name: "at", Type: schema.Date}), text("campaign_id"),
		array("ads", text("id")), {Name: "updated", Type: schema.Date},
	}
	for keys, want := range map[string]string{
		"key: campaign, cursor: updated":        `did you mean "campaign.id"`,
		"key: campain.id, cursor: updated":      `did you mean "campaign.id"`,
		"key: ads.id, cursor: updated":          "write one of: campaign.id, campaign.at, campaign_id, updated",
		"key: campaign.id, cursor: campaign":    "write one of: updated",
		"key: campaign.id, cursor: campaign.at": "read a view that selects it",

		"key: [campaign.id, campaign_id], cursor: updated": "campaign_id s_campaign_id campaign_at updated",
	} {
		source, mistakes := resolveYAML(t, "sources: {s: {table: d.s, "+keys+"}}\ntables: {t: {from: s}}", view)
		got := mistakes.Error()
		if mistakes == nil {
			got = strings.Join(source.Tables[0].Fields().Names(), " ")
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s gave %s, want %s", keys, got, want)
		}
	}
}
