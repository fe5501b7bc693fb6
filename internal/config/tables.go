package config

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/goccy/go-yaml/ast"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/suggest"
	"github.com/bqflat/bqflat/internal/config/ultracart"
)

const defaultLookback = 15 * time.Minute

func (r *reader) sources(n ast.Node) []Source {
	var sources []Source
	for _, e := range r.entries(n) {
		f := r.fields(e.value, sourceKeys)
		s := Source{
			Name:  Text{strings.ToLower(e.key.Value), e.key.Pos},
			Table: r.text(f["table"]), Log: r.text(f["log"]), Key: r.names(f["key"]),
			Partition: r.text(f["partition"]), Cursor: r.text(f["cursor"]),
			Lookback: defaultLookback,
		}
		detect := r.text(f["detect"])
		lookback := r.text(f["lookback"])
		s.Detect = Digest
		if s.Cursor.Value != "" {
			s.Detect = Cursor
			if other := cmp.Or(detect, s.Log, s.Partition); other.Value != "" {
				r.mistakes.Add(other.Pos, "source %s has a `cursor`, so `detect`, `log` and `partition` do not apply: "+
					"remove them", s.Name.Value)
			}
		} else {
			r.checkDetect(detect, lookback)
		}
		if lookback.Value != "" {
			s.Lookback = r.duration("lookback", lookback, parseDuration)
		}
		s.KeepsDeleted = r.keepsDeleted(s, r.text(f["deletes"]))
		r.checkSource(s)
		sources = append(sources, s)
	}
	return sources
}

func (r *reader) checkSource(s Source) {
	name := s.Name.Value
	_, known := ultracart.Lookup(name)
	switch {
	case !bqsql.IsPlainName(name):
		r.mistakes.Add(s.Name.Pos, "source name %.100q must be letters, digits and underscores", name)
	case known && s.Table.Value == "":
	case s.Table.Value == "" && s.Log.Value == "":
		r.mistakes.Add(s.Name.Pos, "source %s needs `table:`, unless it is an UltraCart view; %s",
			name, suggest.Hint(name, ultracart.Views()))
	case s.Log.Value == "" && s.Cursor.Value == "":
		r.mistakes.Add(s.Name.Pos, "source %s needs `cursor:` (its updated-at column) or `log:` (its change log)", name)
	case len(s.Key) == 0 && !known:
		r.mistakes.Add(s.Name.Pos, "source %s needs `key:`, the columns that identify a row", name)
	}
}

// choice returns the option that text names, or "" if it is absent or wrong.
func (r *reader) choice(key string, text Text, options ...string) string {
	value := strings.ToLower(text.Value)
	if value != "" && !slices.Contains(options, value) {
		r.mistakes.Add(text.Pos, "%s is %.100q; %s", key, text.Value, suggest.Hint(value, options))
		return ""
	}
	return value
}

// isOff reads a switch that is on unless the file says otherwise.
func (r *reader) isOff(key string, n ast.Node) bool {
	chosen := r.choice(key, r.text(n), "true", "false", "on", "off", "yes", "no")
	return chosen == "false" || chosen == "off" || chosen == "no"
}

// isOn reads a switch that is off unless the file says otherwise.
func (r *reader) isOn(key string, n ast.Node) bool { return r.value(n) != nil && !r.isOff(key, n) }

func (r *reader) duration(key string, text Text, parse func(string) (time.Duration, error)) time.Duration {
	if text.Value == "" {
		return 0
	}
	d, err := parse(text.Value)
	if err != nil {
		r.mistakes.Add(text.Pos, "%s is %.100q: %v", key, text.Value, err)
	}
	return d
}

func (r *reader) tables(n ast.Node, denyPersonalData bool) []Table {
	var tables []Table
	for _, e := range r.entries(n) {
		f := r.fields(e.value, tableKeys)
		t := Table{
			Name: e.key, From: r.text(f["from"]), Where: r.sql(f["where"]),
			PartitionBy: r.text(f["partition_by"]), Checks: r.checks(f["checks"]),
		}
		t.Unguarded = r.isOff("guard", f["guard"])
		t.Only = r.only(f["only"])
		t.RenamedFrom = r.renamedFrom(f["renamed_from"])
		t.CrossMerchant = r.isOn("cross_merchant", f["cross_merchant"])
		t.Exclude = r.names(f["exclude"])
		t.Description = r.description(f["description"], maxTableDescription)
		t.Labels = r.labels(f["labels"])
		t.DenyPersonalData = r.personalData(f["personal_data"], denyPersonalData)
		for _, item := range r.items(f["columns"]) {
			t.Columns = append(t.Columns, r.columns(item)...)
		}
		t.ClusterBy = r.clusterBy(f["cluster_by"])
		switch {
		case t.From.Value == "":
			r.mistakes.Add(e.key.Pos, "table %s needs `from:`, a view or an array in it, such as uc_orders.items",
				e.key.Value)
		case f["columns"] != nil && len(r.items(f["columns"])) == 0:
			r.mistakes.Add(e.key.Pos, `table %s has an empty list of columns: list some, or write "*" for every field`,
				e.key.Value)
		case len(t.Exclude) > MaxColumns:
			r.mistakes.Add(e.key.Pos, "table %s excludes %d fields, and the limit is %d: use wildcards",
				e.key.Value, len(t.Exclude), MaxColumns)
		case len(t.Columns) > MaxColumns:
			r.mistakes.Add(e.key.Pos, "table %s lists %d columns, and the limit is %d: split it",
				e.key.Value, len(t.Columns), MaxColumns)
		default:
			tables = append(tables, t)
		}
	}
	return tables
}

// columns reads one item of a column list.
func (r *reader) columns(n ast.Node) []Column {
	if !r.isMapping(n) {
		var columns []Column
		for _, path := range r.names(n) {
			columns = append(columns, Column{Path: path})
		}
		return columns
	}
	f := r.fields(n, columnKeys)
	c := Column{Name: r.text(f["name"]), Path: r.text(f["path"]), SQL: r.sql(f["sql"])}
	c.RenamedFrom = r.renamedFrom(f["renamed_from"])
	c.Description = r.description(f["description"], maxColumnDescription)
	switch {
	case (c.Path.Value == "") == (c.SQL.Value == ""):
		r.mistakes.Add(r.pos(n), "a column needs either `path:` or `sql:`")
	case c.SQL.Value != "" && c.Name.Value == "":
		r.mistakes.Add(c.SQL.Pos, "a column with `sql:` needs a `name:`")
	default:
		return []Column{c}
	}
	return nil
}

// clusterBy returns nil for the default, and an empty list for none.
func (r *reader) clusterBy(n ast.Node) []Text {
	if r.value(n) == nil {
		return nil
	}
	columns := r.names(n)
	if len(columns) == 0 || (len(columns) == 1 && strings.EqualFold(columns[0].Value, "none")) {
		return []Text{}
	}
	return columns
}

// Source finds a source by name: one under `sources`, or an UltraCart view.
func (c *Config) Source(name Text) (Source, Mistakes) {
	name.Value = strings.ToLower(strings.TrimSpace(name.Value))
	for i := range c.declared {
		if c.declared[i].Name.Value == name.Value {
			return c.declared[i], nil
		}
	}
	if _, isView := ultracart.Lookup(name.Value); isView {
		return Source{Name: name, Detect: Digest, Lookback: defaultLookback}, nil
	}
	var valid []string
	for _, s := range c.declared {
		valid = append(valid, s.Name.Value)
	}
	valid = append(valid, ultracart.Views()...)
	var ms Mistakes
	ms.Add(name.Pos, "%.100q is neither an UltraCart view nor under `sources`; %s",
		name.Value, suggest.Hint(name.Value, valid))
	return Source{}, ms
}

// addTables files each table under its source.
func (c *Config) addTables(tables []Table, ms *Mistakes) {
	for _, t := range tables {
		name, _, _ := strings.Cut(t.From.Value, ".")
		source, wrong := c.Source(Text{name, t.From.Pos})
		ms.Join(wrong)
		if wrong != nil {
			continue
		}
		i := slices.IndexFunc(c.Sources, func(s Source) bool { return s.Name.Value == source.Name.Value })
		if i < 0 {
			i = len(c.Sources)
			c.Sources = append(c.Sources, source)
		}
		if len(c.Sources[i].Tables) == MaxTablesPerSource {
			ms.Add(c.Sources[i].Name.Pos, "%s has more than %d tables, the most that one transaction can safely hold: "+
				"move some to a second config with its own dataset", source.Name.Value, MaxTablesPerSource)
			continue
		}
		c.Sources[i].Tables = append(c.Sources[i].Tables, t)
	}
}

// checkNames checks the names of tables, models and steps, which share one namespace.
func (c *Config) checkNames(ms *Mistakes) {
	const longest = 200 // a procedure's name has 256 characters, with our prefixes
	var names []Text
	for _, t := range c.Tables() {
		names = append(names, t.Name)
	}
	for _, u := range c.Units {
		names = append(names, Text{u.Name, u.Pos})
	}
	// apply makes copies of a table under such names.
	isCopy := func(name string) bool {
		original, _, found := strings.Cut(name, "__bqflat_")
		return found && slices.ContainsFunc(names, func(t Text) bool { return strings.EqualFold(t.Value, original) })
	}
	seen := map[string]Pos{}
	for _, name := range names {
		lower := strings.ToLower(name.Value)
		first, twice := seen[lower]
		switch {
		case !bqsql.IsPlainName(lower) || len(lower) > longest:
			ms.Add(name.Pos, "%.100q cannot name a table, model or step: use up to %d letters, digits and "+
				"underscores, and start with a letter", name.Value, longest)
		case lower == "load_state" || lower == "refresh_runs" || strings.HasPrefix(lower, "bqflat_") || isCopy(lower):
			ms.Add(name.Pos, "%q is kept for bqflat's own use: choose another name", name.Value)
		case twice:
			ms.Add(name.Pos, "%q is already the table, model or step at %s: choose another name", name.Value, first)
		}
		seen[lower] = name.Pos
	}
}
