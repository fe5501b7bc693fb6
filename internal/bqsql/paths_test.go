package bqsql_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/bqflat/bqflat/internal/bqsql"
)

func TestPathsFindsEverySpellingOfAName(t *testing.T) {
	for sql, want := range map[string][]string{
		"SELECT * FROM `my-project.d.t`":                {"`my-project.d.t` is my-project.d.t"},
		"SELECT * FROM `my-project`.d.`t`":              {"`my-project`.d.`t` is my-project.d.t"},
		"SELECT * FROM my-project-123.d.t AS x":         {"my-project-123.d.t is my-project-123.d.t"},
		"CALL all-in-1.d.p()":                           {"all-in-1.d.p is all-in-1.d.p"},
		"SELECT * FROM d . t, d.2024_sales":             {"d . t is here.d.t", "d.2024_sales is here.d.2024_sales"},
		"n-d.f(1) - d.g(2.5)":                           {"d.f is here.d.f", "d.g is here.d.g"},
		"SELECT * FROM `d.t_*`, d.`*`":                  {"`d.t_*` is here.d.t_*", "d.`*` is here.d.*"},
		"SELECT 'd.t', x.* FROM x -- d.t":               nil,
		"SELECT f(x).d.t, a.b.c.d, 1.5, 1. FROM `only`": nil,
	} {
		paths, err := bqsql.Paths(sql, "here")
		var got []string
		for _, p := range paths {
			got = append(got, sql[p.Start:p.End]+" is "+p.Ref.String())
		}
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", sql, err, diff)
		}
	}
}
