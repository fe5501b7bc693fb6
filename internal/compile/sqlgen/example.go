package sqlgen

import (
	"regexp"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/bqsql/suggest"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
)

// maxTestRows is how many rows of one table a test compares.
const maxTestRows = 10_000

// Bench is what a target's tests run on.
type Bench struct {
	Target config.Target
	// Nodes are the tables, models and seeds.
	Nodes manifest.Nodes
	// Outside has the columns of every other table that they read.
	Outside map[schema.Ref]schema.Fields
}

// TestQuery is one test as a query that reads no table. It returns TestRows.
type TestQuery struct {
	SQL      string
	Expected []Expectation
}

// Expectation is what a test wants of one table.
type Expectation struct {
	config.TestRows
	// Columns are those that any of the rows names, in the table's order.
	Columns schema.Fields
	// Actual and Wanted are the SQL of the table's rows, and of the test's.
	Actual, Wanted string
}

// TestRow is a row that a table holds, or that a test wants of it.
type TestRow struct {
	// Expectation and Wanted are indexes into TestQuery.Expected and its Rows. Wanted is -1 for a row that is held.
	Expectation int `bigquery:"expectation"`
	Wanted      int `bigquery:"wanted"`
	// Cells have the JSON of each of the Columns.
	Cells []string `bigquery:"cells"`
}

// Query writes a test. A source or outside table that the test does not give is empty.
func (b Bench) Query(test config.Test) (TestQuery, config.Mistakes) {
	var ms config.Mistakes
	dataset := schema.Ref{Project: b.Target.Project, Dataset: b.Target.Dataset}
	in := NewInliner(dataset, b.Nodes, "bqflat_test_")
	for ref, fields := range b.Outside {
		in.Given[ref] = render("given_rows", rowsLiteral(b.fieldsInUse(ref, fields), nil))
	}
	for _, given := range test.Given {
		ref, fields, found := b.find(dataset, given.Table, &ms)
		if found {
			checkRows(ref.Name, fields, given.Rows, &ms)
			rows := b.withMerchant(given.Rows)
			in.Given[ref] = render("given_rows", rowsLiteral(b.fieldsInUse(ref, fields), rows))
		}
	}
	var q TestQuery
	for _, expect := range test.Expect {
		n, isNode := b.node(expect.Table.Value)
		if !isNode || n.Kind == config.FunctionModel {
			ms.Add(expect.Table.Pos, "`expect` names %.100q, which is no table or view of the config; %s",
				expect.Table.Value, suggest.Hint(expect.Table.Value, b.Nodes.Names()))
			continue
		}
		checkRows(n.Name, n.Fields(), expect.Rows, &ms)
		e := Expectation{TestRows: expect, Columns: namedColumns(n.Fields(), expect.Rows)}
		e.Wanted = rowsLiteral(e.Columns, expect.Rows)
		var err error
		if e.Actual, err = in.Query("SELECT * FROM " + quoteRef(dataset.Sibling(n.Name))); err != nil {
			ms.Add(expect.Table.Pos, "%v", err)
		}
		q.Expected = append(q.Expected, e)
	}
	if ms != nil {
		return q, ms
	}
	q.SQL = render("test", struct {
		TestQuery
		CTEs  []string
		Limit int
	}{q, in.CTEs(), maxTestRows})
	if len(q.SQL) > MaxSQLBytes {
		ms.Add(test.Name.Pos, "the test is too long for one query of BigQuery's: give it fewer rows")
	} else if uses, _ := bqsql.Tables(q.SQL); len(uses) > 0 {
		ms.Add(test.Name.Pos, "the test would read %s, for which nothing can stand in: "+
			"give the rows of the model that reads it", uses[0].Name)
	}
	return q, ms
}

func (b Bench) node(name string) (manifest.Node, bool) {
	found := b.Nodes.Where(func(n manifest.Node) bool { return strings.EqualFold(n.Name, name) })
	if len(found) == 0 {
		return manifest.Node{}, false
	}
	return found[0], true
}

// find looks up what a test gives: a node, a source, or an outside table by the end of its name.
func (b Bench) find(dataset schema.Ref, name config.Text, ms *config.Mistakes) (schema.Ref, schema.Fields, bool) {
	if n, isNode := b.node(name.Value); isNode {
		return dataset.Sibling(n.Name), n.Fields(), true
	}
	known := b.Nodes.Names()
	for _, n := range b.Nodes.Of(config.FlatTable) {
		if strings.EqualFold(n.Source.Name, name.Value) {
			return n.Source.View, b.Outside[n.Source.View], true
		}
	}
	var matches []schema.Ref
	for ref := range b.Outside {
		known = append(known, ref.Name)
		if strings.HasSuffix("."+ref.String(), "."+name.Value) {
			matches = append(matches, ref)
		}
	}
	slices.Sort(known)
	switch {
	case len(matches) == 1:
		return matches[0], b.Outside[matches[0]], true
	case len(matches) > 1:
		ms.Add(name.Pos, "several tables are named %.100q: write project.dataset.table", name.Value)
	case name.Pos.Package == nil: // the user may have left out every table of the package's source
		ms.Add(name.Pos, "`given` names %.100q, which the config neither has nor reads; %s", name.Value,
			suggest.Hint(name.Value, slices.Compact(known)))
	}
	return schema.Ref{}, nil, false
}

// withMerchant gives the target's merchant to the rows that name none, since tables are joined by it.
func (b Bench) withMerchant(rows []config.Datum) []config.Datum {
	merchant := config.Datum{Name: config.Text{Value: "merchant_id"}, Form: config.ScalarForm, Text: b.Target.Merchant}
	rows = slices.Clone(rows)
	for i, row := range rows {
		if _, isNamed := row.Field(merchant.Name.Value); !isNamed && merchant.Text != "" {
			rows[i].Parts = append(slices.Clip(row.Parts), merchant)
		}
	}
	return rows
}

var sqlWord = regexp.MustCompile(`\w+`)

// fieldsInUse narrows a source of a thousand fields to those that its flat tables name, which keeps the query
// small. A model, or a function that writes out a whole struct, may use a field without naming it.
func (b Bench) fieldsInUse(ref schema.Ref, fields schema.Fields) schema.Fields {
	words := map[string]bool{}
	for _, n := range b.Nodes {
		if n.Kind == config.FlatTable && n.Source.View == ref {
			for _, word := range sqlWord.FindAllString(strings.ToLower(n.SQL), -1) {
				words[word] = true
			}
		} else if n.Kind != config.FlatTable && slices.Contains(n.Reads, ref) {
			return fields
		}
	}
	if len(words) == 0 || words["to_json_string"] || words["to_json"] || words["format"] {
		return fields
	}
	return onlyNamed(fields, words)
}

// namedColumns are the columns that any row names. If none does, the first few show what a table holds.
func namedColumns(fields schema.Fields, rows []config.Datum) schema.Fields {
	named := slices.DeleteFunc(slices.Clone(fields), func(f schema.Field) bool {
		return !slices.ContainsFunc(rows, func(row config.Datum) bool { _, has := row.Field(f.Name); return has })
	})
	if len(named) == 0 {
		return fields[:min(len(fields), 5)]
	}
	return named
}
