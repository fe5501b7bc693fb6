package sqlgen

import (
	"fmt"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
)

// Inliner rewrites queries to read definitions in the place of tables, so that nothing has to be built first.
type Inliner struct {
	// Given has the SELECT that stands in for each table, view or table function. Any other is read as it is.
	Given map[schema.Ref]string
	// Kept has a SELECT of more rows for some of those tables. It reads the real tables.
	Kept map[schema.Ref]string

	project, prefix string
	// names has the CTE of each table that a query has read, and ctes their definitions, inputs first.
	names map[schema.Ref]string
	ctes  []string
}

// NewInliner stands in for each node that has SQL. The prefix starts the names of its CTEs.
func NewInliner(dataset schema.Ref, nodes manifest.Nodes, prefix string) *Inliner {
	in := &Inliner{
		Given: map[schema.Ref]string{}, project: dataset.Project, prefix: prefix, names: map[schema.Ref]string{},
	}
	for _, n := range nodes {
		if n.SQL != "" {
			in.Given[dataset.Sibling(n.Name)] = n.SQL
		}
	}
	return in
}

// Query rewrites one SELECT, and adds what it reads to CTEs.
func (in *Inliner) Query(sql string) (string, error) {
	query, err := bqsql.ParseSelect(sql)
	if err != nil {
		return "", err
	}
	var edits []bqsql.Edit
	for _, use := range query.Tables {
		ref, _ := schema.ParseRef(use.Name, schema.Ref{Project: in.project}) // an odd name is not in Given
		given, isGiven := in.Given[ref]
		switch {
		case !isGiven || use.ReadsHistory:
		case use.IsCall: // its arguments may read tables too, so the query is parsed again
			body, err := withArguments(given, query.Arguments(use, config.FunctionParameters))
			if err != nil {
				return "", err
			}
			return in.Query(bqsql.Apply(query.Text, []bqsql.Edit{use.Replace(body + "\n")}))
		default:
			name, err := in.cte(ref)
			if err != nil {
				return "", err
			}
			edits = append(edits, use.Rename(name))
		}
	}
	return bqsql.Apply(query.Text, edits), nil
}

func withArguments(function string, arguments map[string]string) (string, error) {
	body, err := bqsql.ParseSelect(function)
	if err != nil {
		return "", err
	}
	var edits []bqsql.Edit
	for _, parameter := range body.Parameters(config.FunctionParameters) {
		edits = append(edits, parameter.Replace("CAST("+arguments[parameter.Name]+" AS DATE)"))
	}
	return bqsql.Apply(body.Text, edits), nil
}

func (in *Inliner) cte(ref schema.Ref) (string, error) {
	if name, exists := in.names[ref]; exists {
		return name, nil
	}
	name := fmt.Sprintf("%s%d_%s", in.prefix, len(in.names)+1, ref.Name)
	in.names[ref] = name
	sql, err := in.Query(in.Given[ref])
	if err != nil {
		return "", fmt.Errorf("%s: %w", ref.Name, err)
	}
	if kept := in.Kept[ref]; kept != "" {
		sql += "\nUNION ALL\n" + kept
	}
	in.ctes = append(in.ctes, bqsql.Name(name)+" AS (\n"+sql+"\n)")
	return name, nil
}

// CTEs are the definitions that the rewritten queries need, each as `name AS (...)`.
func (in *Inliner) CTEs() []string { return in.ctes }

// WithCTEs puts an Inliner's CTEs in front of a query that it has rewritten.
func WithCTEs(ctes []string, sql string) string {
	if ctes == nil {
		return sql
	}
	if own, hasCTEs := strings.CutPrefix(sql, "WITH\n"); hasCTEs { // a subquery would lose its ORDER BY
		return "WITH " + strings.Join(ctes, ",\n") + ",\n" + own
	}
	return "WITH " + strings.Join(ctes, ",\n") + "\nSELECT * FROM (\n" + sql + "\n)"
}

// WithTempTables is WithCTEs as a script, for definitions that are too complex for one query. It bills for each table.
func WithTempTables(ctes []string, sql string) string {
	return "CREATE TEMP TABLE " + strings.Join(ctes, ";\nCREATE TEMP TABLE ") + ";\n" + sql
}
