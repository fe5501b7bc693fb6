package config

import (
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql/suggest"
)

// override lays a value of the user's file over the package's, as the value's shape says.
func (r *reader) override(shape Shape, packaged, user Datum) Datum {
	switch {
	case user.Form == NullForm:
		return packaged
	case packaged.Form == NullForm:
	case user.isFalse() && (!shape.Scalar || shape.List):
		return Datum{}
	case shape.HasNamedItems():
		user.Form, user.Parts = ListForm, r.overrideItems(shape, r.items(packaged), r.items(user))
	case shape.List || user.Form != MappingForm || packaged.Form != MappingForm:
	case shape.Named != nil:
		user.Parts = r.overrideNamed(*shape.Named, slices.Clone(packaged.Parts), user.Parts)
	default:
		user.Parts = r.overrideFields(shape.Keys, r.fields(packaged, shape.Keys), r.fields(user, shape.Keys))
	}
	return user
}

// overrideNamed merges mappings whose keys are names, such as the tables.
func (r *reader) overrideNamed(shape Shape, merged, user []Datum) []Datum {
	var names []string
	for _, e := range merged {
		names = append(names, e.Name.Value)
	}
	for _, e := range user {
		i := slices.IndexFunc(merged, func(m Datum) bool { return strings.EqualFold(m.Name.Value, e.Name.Value) })
		leavesOut := shape.Keys != nil && e.isFalse()
		r.noteChange(e.Name, i >= 0, leavesOut, names)
		switch {
		case i >= 0 && leavesOut:
			merged = slices.Delete(merged, i, i+1)
		case i >= 0:
			name := Text{merged[i].Name.Value, e.Pos}
			merged[i] = r.override(shape, merged[i], e)
			merged[i].Name, merged[i].Pos = name, e.Pos
		case !leavesOut:
			merged = append(merged, e)
			r.standsAlone(e.Name, shape.Keys, e, names)
		}
	}
	return merged
}

// overrideFields merges one definition key by key. With SQL or a source of its
// own, the user's is a new definition, and keeps only the package's descriptions.
func (r *reader) overrideFields(keys Keys, theirs, own fields) (merged []Datum) {
	redefines := slices.ContainsFunc(keys, func(k Key) bool {
		isSameSource := k.Name == "from" && strings.EqualFold(r.text(own[k.Name]).Value, r.text(theirs[k.Name]).Value)
		return k.Shape.Defines && own.has(k.Name) && !isSameSource
	})
	for _, k := range keys {
		describes := k.Name == "description" || (k.Name == "columns" && k.Shape.Named != nil)
		switch {
		case !theirs.has(k.Name) || (redefines && !describes && k.Name != "name"):
		case own[k.Name].isFalse() && !theirs[k.Name].isBool():
			delete(own, k.Name)
		default:
			own[k.Name] = r.override(k.Shape, theirs[k.Name], own[k.Name])
		}
		if own.has(k.Name) {
			merged = append(merged, own[k.Name])
		}
	}
	return merged
}

// overrideItems merges lists whose items have names, such as columns. An item takes the place of the
// package's of its name. New items go last, or before an override that follows them, which may use them.
func (r *reader) overrideItems(shape Shape, merged, user []Datum) []Datum {
	var names []string
	for _, item := range merged {
		names = append(names, r.itemName(item))
	}
	find := func(name string) int {
		return slices.IndexFunc(merged, func(item Datum) bool {
			return item.Pos.Package != nil && strings.EqualFold(r.itemName(item), name)
		})
	}
	shape.List = false
	var added []Datum
	for _, item := range user {
		// An item such as `total: false` leaves out what it names.
		isKept := func(part Datum) bool { return !part.isFalse() }
		if item.Form == MappingForm && item.Parts != nil && !slices.ContainsFunc(item.Parts, isKept) {
			for _, part := range item.Parts {
				i := find(part.Name.Value)
				r.noteChange(part.Name, i >= 0, true, names)
				if i >= 0 {
					merged = slices.Delete(merged, i, i+1)
				}
			}
			continue
		}
		name := Text{r.itemName(item), item.Pos}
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
	return append(merged, added...)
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
func (r *reader) standsAlone(name Text, keys Keys, d Datum, packaged []string) bool {
	defining := slices.DeleteFunc(slices.Clone(keys), func(k Key) bool { return !k.Shape.Defines }).Names()
	if len(defining) == 0 || d.Form != MappingForm || slices.ContainsFunc(defining, r.fields(d, keys).has) {
		return true
	}
	r.mistakes.Add(name.Pos, "the store package has no %.100q to override; %s", name.Value,
		suggest.Hint(name.Value, packaged))
	return false
}

// itemName is an item's `name`, or else its path, or for a check such as `unique: [a, b]`, "unique: a, b".
func (r *reader) itemName(item Datum) string {
	for _, key := range []string{"name", "path", "unique", "not_null"} {
		switch value, has := item.under("name").Field(key); {
		case !has:
		case key == "name" || key == "path":
			return r.text(value).Value
		default:
			return key + ": " + strings.Join(Values(r.names(value)), ", ")
		}
	}
	return ""
}
