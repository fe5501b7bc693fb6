package compile

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/zetajones/ast"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
)

// Metrics fills a target's variables into the config's metrics, and checks that each piece of SQL is one expression.
func Metrics(c *config.Config, target config.Target) (manifest.Metrics, config.Mistakes) {
	if len(c.Metrics) == 0 && len(c.Dashboards) == 0 {
		return manifest.Metrics{}, nil
	}
	var mistakes config.Mistakes
	defined := manifest.Metrics{
		TimeZone:   target.TimeZone().String(),
		Currency:   strings.ToUpper(target.Vars["vars.currency"].Text),
		Dashboards: c.Dashboards,
	}
	fill := func(sql *string, at config.Pos, what string) {
		if *sql == "" {
			return
		}
		expression, err := parseFilled(*sql, target.Vars)
		if err != nil {
			mistakes.Add(at, "%s: %v", what, err)
		}
		if err == nil && hasWindow(expression) {
			mistakes.Add(at, "%s: a window function would see other periods and the totals: put it in a model", what)
		}
		*sql = expression.Text
		if name := strings.Trim(*sql, "`"); *sql == "`"+name+"`" && bqsql.IsPlainName(name) {
			*sql = bqsql.Name(name)
		}
	}
	for _, s := range c.Metrics {
		ref, err := target.ParseRef(s.Table, target.Ref(""))
		if err != nil || ref != target.Ref(ref.Name) {
			mistakes.Add(s.Pos, "metrics %s: table is %.100q: name a table or model of this dataset. "+
				"To read another dataset, write a model that is a view of it", s.Name, s.Table)
		}
		s.Table = ref.Name
		fill(&s.Date, s.Pos, "the date of metrics "+s.Name)
		fill(&s.Time, s.Pos, "the time of metrics "+s.Name)
		fill(&s.Currency, s.Pos, "the currency of metrics "+s.Name)
		s.Dimensions, s.Measures = slices.Clone(s.Dimensions), slices.Clone(s.Measures)
		for i, d := range s.Dimensions {
			fill(&s.Dimensions[i].SQL, d.Pos, "dimension "+d.Name)
		}
		for i, m := range s.Measures {
			fill(&s.Measures[i].SQL, m.Pos, "measure "+m.Name)
		}
		defined.Sets = append(defined.Sets, s)
	}
	return defined, mistakes
}

// hasWindow reports whether an expression has an OVER clause outside any subquery.
func hasWindow(e bqsql.Expression) (found bool) {
	bqsql.Walk(e.Tree, func(node ast.Node) bool {
		_, isWindow := node.(*ast.AnalyticFunctionCall)
		_, isSubquery := node.(*ast.Query)
		found = found || isWindow
		return !isSubquery
	})
	return found
}
