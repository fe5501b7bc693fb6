package config

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/suggest"
	"github.com/bqflat/bqflat/internal/config/ultracart"
)

var merchantID = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]*$`)

// merchant is an entry of the file, before it becomes a Target.
type merchant struct {
	id, warehouse, dataset Text
	vars                   bqsql.Vars
	viewers                []string
	to                     []Text
}

var (
	warehouseKey = Key{"warehouse", oneOf(ultracart.Warehouses()...), "UltraCart's dataset to read"}
	varsKey      = Key{"vars", namedScalars, "Values for {{vars.NAME}}"}
)

func (m *merchant) keys() Keys {
	viewers := into(&m.viewers, scalars, (*reader).viewers)
	return Keys{
		{"id", asText(&m.id), "The UltraCart merchant id"},
		warehouseKey,
		{"dataset", asText(&m.dataset), "This merchant's dataset"},
		varsKey,
		{"viewers", viewers, "The Google accounts that may open only this merchant's pages"},
		{"to", asNames(&m.to), "Who gets this merchant's digests and watches"},
	}
}

// merchants returns the file's merchants, or one without an id.
func (r *reader) merchants(top fields) (merchants []merchant) {
	shared := merchant{id: r.text(top["merchant"]), warehouse: r.text(top["warehouse"]), vars: r.vars(top["vars"], nil)}
	switch {
	case len(r.items(top["merchants"])) == 0:
		return []merchant{shared}
	case shared.id.Value != "":
		r.mistakes.Add(shared.id.Pos, "both `merchant` and `merchants` are given: keep one")
	}
	for _, item := range r.namesOrMappings(top["merchants"]) {
		var m merchant
		f := r.read(item.under("id"), m.keys())
		m.warehouse = cmp.Or(r.text(f["warehouse"]), shared.warehouse)
		m.vars = r.vars(f["vars"], shared.vars)
		if m.id.Value == "" {
			r.mistakes.Add(item.Pos, "a merchant needs an `id:`")
			continue
		}
		merchants = append(merchants, m)
	}
	if len(merchants) == 0 || len(merchants) > MaxMerchants {
		r.mistakes.Add(top["merchants"].at, "`merchants` lists %d merchants: list from 1 to %d",
			len(merchants), MaxMerchants)
		return []merchant{shared}
	}
	return merchants
}

func (c *Config) addTargets(merchants []merchant, datasetAt Pos, ms *Mistakes) {
	owners := map[string]string{}
	for _, m := range merchants {
		t := Target{
			Merchant:  strings.ToUpper(m.id.Value),
			Warehouse: cmp.Or(strings.ToLower(m.warehouse.Value), ultracart.DefaultWarehouse),
			Project:   c.Project,
			Branch:    c.Branch,
			Vars:      maps.Clone(m.vars),
			Viewers:   m.viewers,
			To:        m.to,
		}
		if t.Merchant != "" {
			if !merchantID.MatchString(t.Merchant) {
				ms.Add(m.id.Pos, "%.100q is not a merchant id: "+
					"write the letters and digits that you log in to UltraCart with", m.id.Value)
				continue
			}
			id := bqsql.BindValue(t.Merchant)
			id.InName = strings.ToLower(t.Merchant) // names are case-sensitive, and the id is not
			t.Vars["merchant"] = id
		}
		if nearest := suggest.Nearest(t.Warehouse, ultracart.Warehouses()); nearest != t.Warehouse {
			ms.Add(m.warehouse.Pos, "warehouse is %.100q; %s",
				m.warehouse.Value, suggest.Hint(t.Warehouse, ultracart.Warehouses()))
			t.Warehouse = cmp.Or(nearest, ultracart.DefaultWarehouse)
		}

		dataset := cmp.Or(m.dataset, Text{c.Dataset, datasetAt})
		name, err := bqsql.FillName(dataset.Value, t.Vars)
		owner, taken := owners[name]
		switch {
		case err != nil:
			ms.Add(dataset.Pos, "dataset: %v", err)
			continue
		case !datasetName.MatchString(name):
			ms.Add(dataset.Pos, "dataset is %.100q: write its name alone, in letters, digits and underscores", name)
			continue
		case taken:
			ms.Add(m.id.Pos, "merchants %s and %s would share the dataset %s: list each once. Keep the first where "+
				"it is, with `{id: %[1]s, dataset: %[3]s}`, and for the others write `dataset: flat_{{merchant}}` at "+
				"the top level", owner, t.Merchant, name)
			continue
		}
		owners[name] = t.Merchant
		t.Dataset = name
		if c.Branch != "" {
			t.Dataset = c.Branch + "_" + name
		}
		t.Vars["dataset"] = bqsql.BindName(t.FullDataset())
		for _, s := range c.Sources {
			if slices.ContainsFunc(s.Tables, func(table Table) bool { return table.Only.Includes(t) }) {
				_, _, wrong := t.Locate(s)
				ms.Join(wrong)
			}
		}
		t.recipients(t.To, ms)
		c.Targets = append(c.Targets, t)
	}
	for _, t := range c.Targets {
		if owner, taken := owners[t.Dataset]; taken && c.Branch != "" {
			ms.Add(Pos{File: c.File}, "the branch %s would write to %s, which is the dataset of %s: "+
				"choose another name", c.Branch, t.Dataset, owner)
		}
	}
}

// InParallel does some work for each of a number of datasets, at most Parallel at a time. Each fails on its own.
func (s Settings) InParallel(datasets int, work func(i int)) {
	var group errgroup.Group
	group.SetLimit(s.Parallel)
	for i := range datasets {
		group.Go(func() error { work(i); return nil })
	}
	_ = group.Wait() // work returns no error
}
