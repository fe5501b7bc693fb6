package compile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/bqsql/suggest"
)

// level is the top row, or an element of one array below it.
type level struct {
	// alias is its name in paths and in SQL.
	alias string
	// element is a struct, or a plain value for an array of scalars.
	element schema.Field
	// path leads from the top row to the array; from is that path as `from` spells it.
	path []string
	from string
	// array is the SQL for the array, and position the SQL name of its offset.
	array, position string
}

// Scope is what a row of a flat table can see: the top row, then one element
// of each array down to the innermost.
type Scope struct {
	levels []level
	// rest is what followed the last array in the path that made the scope.
	rest schema.Fields
}

func (s Scope) inner() level { return s.levels[len(s.levels)-1] }

// descend follows a path from a source's top row through structs and arrays.
func descend(source string, view schema.Fields, path []string) (Scope, error) {
	s := Scope{levels: []level{{alias: source, from: source, element: schema.Field{Type: schema.Struct, Fields: view}}}}
	for _, name := range path {
		here := place{s.inner(), s.rest}
		f, err := here.child(strings.TrimSpace(name))
		if err != nil {
			return Scope{}, err
		}
		s.rest = append(s.rest, f)
		if !f.Repeated {
			continue
		}
		here.fields = s.rest
		f.Repeated = false
		s.levels = append(s.levels, level{
			alias: s.aliasFor(here), element: f, array: here.sql(),
			path: slices.Concat(here.level.path, s.rest.Names()), from: here.String(),
		})
		s.rest = nil
	}
	for i := range s.levels[1:] {
		l := &s.levels[i+1]
		l.position = l.alias + PositionSuffix
		if slices.ContainsFunc(s.levels, func(other level) bool { return other.has(l.position) }) ||
			s.level(l.position) != nil {
			l.position = "bqflat_" + l.position // or SQL would find it ambiguous
		}
	}
	return s, nil
}

// aliasFor names an array's element by its singular. If an enclosing row has
// that name, what the array hangs from goes in front.
func (s Scope) aliasFor(array place) string {
	names := append([]string{array.level.alias}, array.fields.Names()...)
	alias := asColumnName(singular(names[len(names)-1]))
	for s.level(alias) != nil {
		alias = asColumnName(strings.ToLower(names[len(names)-2]) + "_" + alias)
	}
	return alias
}

func (s Scope) level(alias string) *level {
	for i, l := range s.levels {
		if strings.EqualFold(l.alias, alias) {
			return &s.levels[i]
		}
	}
	return nil
}

func (l level) has(name string) bool {
	_, found := l.element.Fields.Find(name)
	return found
}

// singular follows English as far as the warehouse's array names need. Names
// of columns depend on it, so a rule may never change for a word it covers.
func singular(plural string) string {
	word := strings.ToLower(plural)
	for _, rule := range [][2]string{
		{"series", "series"}, {"ies", "y"}, {"sses", "ss"}, {"statuses", "status"}, {"aliases", "alias"},
		{"xes", "x"}, {"shes", "sh"}, {"tches", "tch"}, {"rches", "rch"}, {"nches", "nch"},
		{"ss", "ss"}, {"status", "status"}, {"s", ""},
	} {
		if stem, ok := strings.CutSuffix(word, rule[0]); ok && stem+rule[1] != "" {
			return stem + rule[1]
		}
	}
	return word
}

// place is a level, or a field reached from it.
type place struct {
	level  level
	fields schema.Fields
}

func (p place) String() string {
	return strings.Join(append([]string{p.level.from}, p.fields.Names()...), ".")
}

func (p place) field() schema.Field {
	if len(p.fields) == 0 {
		return p.level.element
	}
	return p.fields[len(p.fields)-1]
}

func (p place) sql() string {
	parts := []string{bqsql.Name(p.level.alias)}
	for _, f := range p.fields {
		parts = append(parts, bqsql.Name(f.Name))
	}
	return strings.Join(parts, ".")
}

// columnName is the path joined with underscores, without the level's name.
func (p place) columnName() string {
	if len(p.fields) == 0 {
		return p.level.alias
	}
	return asColumnName(strings.Join(p.fields.Names(), "_"))
}

func (p place) child(name string) (schema.Field, error) {
	parent := p.field()
	if f, found := parent.Fields.Find(name); found {
		return f, nil
	}
	if parent.Type != schema.Struct {
		return schema.Field{}, fmt.Errorf("%s is a %s and has no field %.100q", p, parent.Type, name)
	}
	return schema.Field{}, fmt.Errorf("%s has no field %.100q; %s", p, name, suggest.Hint(name, parent.Fields.Names()))
}

func (p place) to(f schema.Field) place {
	return place{p.level, append(slices.Clip(p.fields), f)}
}

// follow goes down through structs. An array can only be where it ends.
func (p place) follow(path []string) (place, error) {
	for _, name := range path {
		if p.field().Repeated {
			return place{}, p.errArray()
		}
		f, err := p.child(name)
		if err != nil {
			return place{}, err
		}
		p = p.to(f)
	}
	return p, nil
}

func (p place) errArray() error {
	return fmt.Errorf("%s is an array: give it a table of its own with `from: %s`, or sum it up in a `sql` column",
		p, p)
}

// leaves lists the plain values at and below p. It does not enter arrays.
func (p place) leaves() []place {
	f := p.field()
	if f.IsScalar() {
		return []place{p}
	}
	var leaves []place
	for _, child := range f.Fields {
		if !child.Repeated {
			leaves = append(leaves, p.to(child).leaves()...)
		}
	}
	return leaves
}

// position returns the SQL name of the offset that a name means, or "".
func (s Scope) position(name string) string {
	for _, l := range s.levels[1:] {
		if name == l.alias+PositionSuffix && !s.inner().has(name) && s.level(name) == nil {
			return l.position
		}
	}
	return ""
}

// defines reports whether a name is a row, or a field of the innermost one.
// Where SQL is left as written, BigQuery also finds the fields of the outer rows.
func (s Scope) defines(name string, asWritten bool) bool {
	isOuter := slices.ContainsFunc(s.levels, func(l level) bool { return l.has(name) })
	return s.inner().has(name) || s.level(name) != nil || (asWritten && isOuter)
}

// findValue is find for an expression, where a path may go on into a JSON value.
// It also reports whether the path starts at a row's alias.
func (s Scope) findValue(path []string) (at place, isAliased bool, err error) {
	at, err = s.find(path)
	for err != nil && len(path) > 1 {
		path = path[:len(path)-1]
		if json, _ := s.find(path); json.field().Type == "JSON" {
			at = json
			err = nil
		}
	}
	return at, len(path) > len(at.fields), err
}

// find resolves a path as users write it: from the innermost element, or else
// from the level that its first name is the alias of.
func (s Scope) find(path []string) (place, error) {
	inner := place{level: s.inner()}
	found, err := inner.follow(path)
	if err == nil {
		return found, nil
	}
	if l := s.level(path[0]); l != nil {
		return place{level: *l}.follow(path[1:])
	}
	if inner.level.has(path[0]) {
		return place{}, err
	}
	valid := inner.level.element.Fields.Names()
	for _, l := range slices.Backward(s.levels) {
		if l.has(path[0]) {
			written := strings.Join(path, ".")
			return place{}, fmt.Errorf("%s has no field %q, but %s has: write %s.%s",
				inner, path[0], l.from, l.alias, written)
		}
		valid = append(valid, l.alias)
	}
	return place{}, fmt.Errorf("%s has no field %.100q; %s", inner, path[0], suggest.Hint(path[0], valid))
}
