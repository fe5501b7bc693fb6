package bench

import (
	"fmt"

	"github.com/bqflat/bqflat/internal/e2e/rig"
)

// method is a way to keep flat tables. install makes and loads a contender's
// tables, and returns its hourly run.
type method struct {
	name    string
	install func(w *world, c *contender) (run func())
	// separate means that its tables share nothing, so that each is played once
	// and the figures for several tables are sums.
	separate bool
}

var (
	perTable     = method{"per_table", installProcedure, true}
	merge        = method{"merge", installMerge, true}
	deleteInsert = method{"delete_insert", installDeleteInsert, true}
	digest       = method{"digest", installBqflat, false}
	methods      = []method{perTable, merge, deleteInsert, digest}
)

func installProcedure(w *world, c *contender) (run func()) {
	s := statement{table: c.tables[0], Dataset: c.dataset}
	w.SQL(w.render("install procedure", s))
	return func() { w.SQL(w.render("call procedure", s)) }
}

func installMerge(w *world, c *contender) (run func()) {
	return installOverwrite(w, statement{table: c.tables[0], Dataset: c.dataset, Clustered: true}, "merge weeks")
}

func installDeleteInsert(w *world, c *contender) (run func()) {
	return installOverwrite(w, statement{table: c.tables[0], Dataset: c.dataset}, "delete and insert weeks")
}

func installOverwrite(w *world, s statement, overwrite string) (run func()) {
	w.SQL(w.render("build model", s))
	return func() {
		if s.Weeks = w.SQL(w.render("changed weeks", s)); len(s.Weeks) > 0 {
			w.SQL(w.render(overwrite, s))
		}
	}
}

func installBqflat(w *world, c *contender) (run func()) {
	yaml := fmt.Sprintf("merchant: %s\ndataset: %s\n%s", w.store.Merchant, c.dataset, tablesYAML(c.tables))
	if w.linked {
		yaml += "warehouse: ultracart_dw_linked\n"
	}
	config := "--config=" + w.File(c.dataset+".yaml", yaml)
	w.WantExit(0, "apply", config)
	return func() { w.WantExit(0, "run", config) }
}

// fill gives a rig the warehouse of DEMO with some orders, and a config for some tables.
func fill(r *rig.Rig, orders int, tables []table) {
	r.Must(r.Demo.Fill(r.T.Context(), orders, aWhileAgo()))
	r.Config("merchant: DEMO\n" + tablesYAML(tables))
}
