package config

import (
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"

	"github.com/bqflat/bqflat/internal/bqsql/suggest"
)

// override lays a value of the user's file over the package's, as the value's shape says.
func (r *reader) override(shape Shape, packaged, user ast.Node) ast.Node {
	switch {
	case r.value(user) == nil:
		return packaged
	case r.value(packaged) == nil:
		return user
	case r.isFalse(user) && (!shape.Scalar || shape.List):
		return nil
	case shape.HasNamedItems():
		return r.overrideItems(shape, packaged, user)
	case shape.List || !r.isMapping(user) || !r.isMapping(packaged):
		return user
	case shape.Named != nil:
		return r.overrideNamed(*shape.Named, packaged, user)
	}
	return r.overrideFields(shape.Keys, packaged, user)
}

// overrideNamed merges mappings whose keys are names, such as the tables.
func (r *reader) overrideNamed(shape Shape, packaged, user ast.Node) ast.Node {
	merged := r.entries(packaged)
	var names []string
	for _, e := range merged {
		names = append(names, e.key.Value)
	}
	for _, e := range r.entries(user) {
		i := slices.IndexFunc(merged, func(m entry) bool { return strings.EqualFold(m.key.Value, e.key.Value) })
		leavesOut := shape.Keys != nil && r.isFalse(e.value)
		r.noteChange(e.key, i >= 0, leavesOut, names)
		switch {
		case i >= 0 && leavesOut:
			merged = slices.Delete(merged, i, i+1)
		case i >= 0:
			merged[i] = entry{Text{merged[i].key.Value, e.key.Pos}, r.override(shape, merged[i].value, e.value)}
		case !leavesOut:
			merged = append(merged, e)
			r.standsAlone(e.key, shape.Keys, e.value, names)
		}
	}
	return r.mappingOf(user, merged)
}

// overrideFields merges one definition key by key. With SQL or a source of its
// own, the user's is a new definition, and keeps only the package's descriptions.
func (r *reader) overrideFields(keys Keys, packaged, user ast.Node) ast.Node {
	theirs, own := r.fields(packaged, keys).nodes, r.fields(user, keys).nodes
	redefines := slices.ContainsFunc(keys, func(k Key) bool {
		isSameSource := k.Name == "from" && strings.EqualFold(r.text(own[k.Name]).Value, r.text(theirs[k.Name]).Value)
		return k.Shape.Defines && own[k.Name] != nil && !isSameSource
	})
	var merged []entry
	for _, k := range keys {
		describes := k.Name == descriptionKey.Name || (k.Name == "columns" && k.Shape.Named != nil)
		if redefines && !describes && k.Name != "name" {
			delete(theirs, k.Name)
		}
		value := own[k.Name]
		switch {
		case theirs[k.Name] == nil:
		case r.isFalse(value) && !r.isBool(theirs[k.Name]):
			value = nil
		default:
			value = r.override(k.Shape, theirs[k.Name], value)
		}
		if value != nil {
			merged = append(merged, entry{Text{k.Name, r.pos(value)}, value})
		}
	}
	return r.mappingOf(user, merged)
}

// overrideItems merges lists whose items have names, such as columns. An item takes the place of the
// package's of its name. New items go last, or before an override that follows them, which may use them.
func (r *reader) overrideItems(shape Shape, packaged, user ast.Node) ast.Node {
	merged := r.items(packaged)
	var names []string
	for _, item := range merged {
		names = append(names, r.itemName(item))
	}
	find := func(name string) int {
		return slices.IndexFunc(merged, func(item ast.Node) bool {
			return r.pos(item).Package != nil && strings.EqualFold(r.itemName(item), name)
		})
	}
	shape.List = false
	var added []ast.Node
	for _, item := range r.items(user) {
		if leftOut := r.falseNames(item); leftOut != nil {
			for _, name := range leftOut {
				i := find(name.Value)
				r.noteChange(name, i >= 0, true, names)
				if i >= 0 {
					merged = slices.Delete(merged, i, i+1)
				}
			}
			continue
		}
		name := Text{r.itemName(item), r.pos(item)}
		i := find(name.Value)
		r.noteChange(name, i >= 0, false, names)
		switch {
		case i >= 0:
			merged = slices.Replace(merged, i, i+1, append(added, r.override(shape, merged[i], item))...)
			added = nil
		case r.standsAlone(name, shape.Keys, item, names):
			added = append(added, item)
		}
	}
	list := ast.Sequence(r.value(user).GetToken(), false)
	list.Values = append(merged, added...)
	return list
}

// noteChange records what the user does to a name, so that a mistake in the package can point here.
func (r *reader) noteChange(name Text, isPackaged, leavesOut bool, packaged []string) {
	switch {
	case leavesOut && !isPackaged:
		r.mistakes.Add(name.Pos, "the store package has no %.100q to leave out; %s", name.Value,
			suggest.Hint(name.Value, packaged))
	case leavesOut:
		r.use.removed = append(r.use.removed, name)
	case isPackaged: // in front, so that a column comes before its table
		r.use.overridden = slices.Insert(r.use.overridden, 0, name)
	default:
		r.use.added = append(r.use.added, name)
		r.use.nearest[name] = suggest.Nearest(name.Value, packaged)
	}
}

// standsAlone reports whether a new entry has a defining key, or needs none. Otherwise its name is a mistake.
func (r *reader) standsAlone(name Text, keys Keys, n ast.Node, packaged []string) bool {
	defining := slices.DeleteFunc(slices.Clone(keys), func(k Key) bool { return !k.Shape.Defines }).Names()
	if len(defining) == 0 || !r.isMapping(n) || slices.ContainsFunc(defining, r.fields(n, keys).has) {
		return true
	}
	r.mistakes.Add(name.Pos, "the store package has no %.100q to override; %s", name.Value,
		suggest.Hint(name.Value, packaged))
	return false
}

// itemName is an item's `name`, or else its path, or for a check such as `unique: [a, b]`, "unique: a, b".
func (r *reader) itemName(item ast.Node) string {
	if !r.isMapping(item) {
		return r.text(item).Value
	}
	entries := r.entries(item)
	for _, key := range []string{"name", "path", "unique", "not_null"} {
		i := slices.IndexFunc(entries, func(e entry) bool { return strings.EqualFold(e.key.Value, key) })
		switch {
		case i < 0:
		case key == "name" || key == "path":
			return r.text(entries[i].value).Value
		default:
			return key + ": " + strings.Join(Values(r.names(entries[i].value)), ", ")
		}
	}
	return ""
}

// falseNames returns the keys of an item such as `total: false`, or nil if it has any other value.
func (r *reader) falseNames(item ast.Node) (names []Text) {
	if !r.isMapping(item) {
		return nil
	}
	for _, e := range r.entries(item) {
		if !r.isFalse(e.value) {
			return nil
		}
		names = append(names, e.key)
	}
	return names
}

func (r *reader) isBool(n ast.Node) bool {
	_, ok := r.value(n).(*ast.BoolNode)
	return ok
}

func (r *reader) isFalse(n ast.Node) bool {
	b, ok := r.value(n).(*ast.BoolNode)
	return ok && !b.Value
}

// mappingOf builds a mapping that stands where another node does.
func (r *reader) mappingOf(at ast.Node, entries []entry) ast.Node {
	mapping := ast.Mapping(r.value(at).GetToken(), false)
	for _, e := range entries {
		key := token.String(e.key.Value, e.key.Value, &token.Position{Line: e.key.Pos.Line})
		r.files[key] = e.key.Pos
		mapping.Values = append(mapping.Values, ast.MappingValue(key, ast.String(key), e.value))
	}
	return mapping
}
