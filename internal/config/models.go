package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

// MaxModels is how many models a config may have.
const MaxModels = 500

// materializations are the values of `materialized`. A function is a table function of start_date and end_date.
var materializations = map[string]Kind{
	"": TableModel, "table": TableModel, "view": ViewModel, "function": FunctionModel,
}

// Model is one SELECT, kept as a table, a view or a table function.
type Model struct {
	Entry
	// File is absent when the SQL is in the config itself, or in the package.
	File Text
	// SQL starts at its Pos, which is in that file or in the config.
	SQL  Text
	Kind Kind
	// Incremental is the partition column by which only changed rows are rewritten.
	Incremental Text
	// Columns have only a Name and a Description.
	Columns     []Column
	PartitionBy Text
	ClusterBy   []Text
	// Query is set by ParseSQL, unless the SQL has a mistake.
	Query bqsql.Select
}

// At returns the place of a line of the model's SQL.
func (m Model) At(line int) Pos {
	at := m.SQL.Pos
	at.Line += max(line, 1) - 1
	return at
}

// Parse fills in a target's variables, and reads the SELECT.
func (m Model) Parse(target Target) (bqsql.Select, Mistakes) {
	vars := target.Vars
	if m.Kind == FunctionModel {
		vars = maps.Clone(vars)
		for _, name := range FunctionParameters {
			vars[name] = bqsql.Binding{SQL: name}
		}
	}
	filled, err := bqsql.Fill(m.SQL.Value, vars)
	var query bqsql.Select
	if err == nil {
		query, err = bqsql.ParseSelect(filled)
	}
	if err == nil {
		return query, nil
	}
	line := 1
	if located, ok := errors.AsType[*bqsql.Error](err); ok {
		line = located.Line
	}
	return query, Mistakes{{Pos: m.At(line), Message: fmt.Sprintf("model %s: %v", m.Name.Value, err)}}
}

// FunctionParameters are the dates that a model kept as a function takes.
var FunctionParameters = []string{"start_date", "end_date"}

func (m *Model) keys() Keys {
	return m.keysBeside(Keys{
		{"file", asText(&m.File).defining(), "A file with one SELECT, relative to the config"},
		{"sql", into(&m.SQL, scalar, (*reader).modelSQL).defining(), "The SELECT, in place of a file"},
		{"materialized", oneOf("table", "view", "function"), "What the SELECT is kept as"},
		{"incremental", asText(&m.Incremental), "The inputs' partition column, to rewrite only the partitions that changed"},
		{"after", asNames(&m.after), "What to run after, besides the tables and models in its SQL"},
		{"columns", namedOrShort(new(Column).describingKeys()), "Descriptions of its columns"},
		partitionByKey(&m.PartitionBy),
		clusterByKey(&m.ClusterBy),
	})
}

var modelsSection = Key{
	"models", Shape{Named: &Shape{Keys: new(Model).keys()}, read: (*reader).models},
	"Tables, views and table functions that are each one SELECT, by name",
}

func (r *reader) models(d Datum) {
	entries := r.entries(d)
	if len(entries) > MaxModels {
		r.mistakes.Add(entries[MaxModels].Pos, "there are %d models, and the limit is %d: "+
			"move some to a second config with its own dataset", len(entries), MaxModels)
		return
	}
	for _, e := range entries {
		m := Model{Entry: r.entry(e)}
		f := r.read(e, m.keys())
		m.Kind = materializations[r.choice(f["materialized"], "table", "view", "function")]
		for _, column := range r.entries(f["columns"]) {
			c := Column{Name: column.Name}
			r.read(column.under("description"), c.describingKeys())
			m.Columns = append(m.Columns, c)
		}
		m.renamedColumns = r.columnRenames(m.Columns)
		if f["incremental"].isBool() {
			r.mistakes.Add(m.Incremental.Pos, "`incremental` takes the partition column, as in "+
				"`incremental: partition_date`. Without that key, a model is rewritten whole")
			m.Incremental = Text{}
		}
		for _, key := range keysOnlyForTables[m.Kind] {
			if f.has(key) && f[key].at.Package == nil {
				r.mistakes.Add(f[key].at, "model %s is a %s, which cannot have `%s`: remove it, or make it a table",
					m.Name.Value, m.Kind, key)
			}
		}
		if m.Kind != TableModel { // the package's model may have been a table
			m.Incremental, m.PartitionBy, m.ClusterBy, m.Checks = Text{}, Text{}, nil, nil
		}
		if m.Kind == FunctionModel && strings.HasPrefix(strings.ToLower(m.Name.Value), RefreshPrefix) {
			r.mistakes.Add(m.Name.Pos, "a function's name cannot start with %s, as those of the procedures do: "+
				"choose another name", RefreshPrefix)
		}
		r.readModelFile(&m)
		r.config.addUnit(m.Kind, m.Entry, Declaration{Model: m})
	}
}

var keysOnlyForTables = map[Kind][]string{
	ViewModel:     {"incremental", "partition_by", "cluster_by", "checks"},
	FunctionModel: {"incremental", "partition_by", "cluster_by", "checks", "labels"},
}

// modelSQL reads SQL that is written in place. A block starts on the line after its key.
func (r *reader) modelSQL(d Datum) Text {
	text := r.sql(d)
	if _, isBlock := d.node.(*ast.LiteralNode); isBlock {
		text.Pos.Line++
	}
	return text
}

// readModelFile leaves the SQL absent if it cannot be had. That is then reported.
func (r *reader) readModelFile(m *Model) {
	if (m.File.Value == "") == (m.SQL.Value == "") {
		r.mistakes.Add(m.Name.Pos, "model %s needs either `file:` or `sql:`", m.Name.Value)
		m.SQL = Text{}
		return
	}
	if m.File.Value == "" {
		return
	}
	sql, err := r.sqlFile(&m.File)
	if err != nil {
		r.mistakes.Add(m.File.Pos, "model %s: %v", m.Name.Value, err)
		return
	}
	m.SQL = sql
}

// Reads lists the tables that the model's SQL names for a target. ParseSQL reports any mistake in it.
func (m Model) Reads(target Target) (refs []schema.Ref) {
	query, _ := m.Parse(target)
	for _, use := range query.Tables {
		refs = append(refs, use.Ref(target.Project))
	}
	return refs
}

// ModelFingerprint identifies what the config says about a model's rows. It needs no BigQuery.
func (t Target) ModelFingerprint(m Model) string {
	sql, _ := bqsql.Fill(m.SQL.Value, t.Vars) // only a function's dates are unknown here
	parts := []string{
		cmp.Or(sql, m.SQL.Value), m.Kind.Traits().Object, folded(m.Incremental, m.PartitionBy), folded(m.ClusterBy...),
	}
	return Hash(append(parts, t.checkParts(m.Checks)...)...)
}
