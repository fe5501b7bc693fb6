package config

import (
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql/suggest"
)

// reader fills in a config. It records a mistake and carries on where a decoder would stop: a value with a mistake
// reads as absent.
type reader struct {
	config      *Config
	mistakes    *Mistakes
	use         packageUse
	merchantIDs []string
	// deniesPersonalData is the top level's `personal_data`.
	deniesPersonalData bool
	declaredVars       []declaredVar
	usedVars           map[string]bool
}

const notOneValue = `expected one value here. Put quotes around text that starts with { or [, or that holds ": "`

// text reads a scalar.
func (r *reader) text(d Datum) Text {
	switch d.Form {
	case ScalarForm:
		r.noteMentions(d.Text)
		return Text{strings.TrimSpace(d.Text), d.at}
	case MappingForm, ListForm:
		r.mistakes.Add(d.at, notOneValue)
	}
	return Text{}
}

// choice reads one of some words, in lower case.
func (r *reader) choice(d Datum, options ...string) string {
	text := r.text(d)
	value := strings.ToLower(text.Value)
	if value != "" && !slices.Contains(options, value) {
		r.mistakes.Add(text.Pos, "%s is %.100q; %s", d.Name.Value, text.Value, suggest.Hint(value, options))
		return ""
	}
	return value
}

// isOff reads a switch that is on unless the file says otherwise.
func (r *reader) isOff(d Datum) bool {
	chosen := r.choice(d, "true", "false", "on", "off", "yes", "no")
	return chosen == "false" || chosen == "off" || chosen == "no"
}

// isOn reads a switch that is off unless the file says otherwise.
func (r *reader) isOn(d Datum) bool { return r.text(d).Value != "" && !r.isOff(d) }

// items reads a list. A lone value is a list of one.
func (r *reader) items(d Datum) []Datum {
	items := slices.Clone(d.Parts)
	if d.Form != ListForm {
		d.Name, d.Pos = Text{}, d.at
		items = []Datum{d}
	}
	return slices.DeleteFunc(items, func(item Datum) bool { return item.Form == NullForm })
}

// values reads a list whose items may have commas in them.
func (r *reader) values(d Datum) (values []string) {
	for _, item := range r.items(d) {
		values = append(values, r.text(item).Value)
	}
	return values
}

// names reads a list of names, also when it is written "a, b" without brackets.
func (r *reader) names(d Datum) (names []Text) {
	for _, item := range r.items(d) {
		text := r.text(item)
		for name := range strings.SplitSeq(text.Value, ",") {
			if name = strings.TrimSpace(name); name != "" {
				names = append(names, Text{name, text.Pos})
			}
		}
	}
	return names
}

func (r *reader) lowerNames(d Datum) (names []string) {
	for _, name := range r.names(d) {
		names = append(names, strings.ToLower(name.Value))
	}
	return names
}

// namesOrMappings reads a list of both, with an item for each name.
func (r *reader) namesOrMappings(d Datum) (items []Datum) {
	for _, item := range r.items(d) {
		if item.Form == MappingForm {
			items = append(items, item)
			continue
		}
		for _, name := range r.names(item) {
			items = append(items, Datum{Pos: name.Pos, at: name.Pos, Form: ScalarForm, Text: name.Value})
		}
	}
	return items
}

// entries reads a mapping whose keys the user chooses.
func (r *reader) entries(d Datum) []Datum {
	if d.Form == ScalarForm || d.Form == ListForm {
		r.mistakes.Add(d.at, "expected indented `name: value` lines here")
		return nil
	}
	return d.Parts
}

// fields is a mapping whose keys are fixed, by key.
type fields map[string]Datum

func (f fields) has(key string) bool { return f[key].Name.Value != "" }

// fields checks the keys of a mapping.
func (r *reader) fields(d Datum, allowed Keys) fields {
	f, keys := fields{}, allowed.Names()
	for _, part := range r.entries(d) {
		key := strings.ReplaceAll(strings.ToLower(part.Name.Value), "-", "_")
		switch split := part.splitFrom; {
		case split != Text{}:
			if !slices.Contains(keys, part.Name.Value) {
				r.mistakes.Add(split.Pos, "inside { }, a comma ends the value of `%.100s`: "+
					`put the whole expression or text in quotes, as in "COALESCE(a, b)"`, split.Value)
			}
			continue
		case !slices.Contains(keys, key):
			r.mistakes.Add(part.Pos, "unknown key %.100q; %s", part.Name.Value, suggest.Hint(key, keys))
			// Read on as if a near miss were right, so that one slip is one mistake.
			if key = suggest.Nearest(key, keys); key == "" || f.has(key) {
				continue
			}
		}
		part.Name.Value = key
		f[key] = part
	}
	return f
}

// read checks the keys of a mapping, and stores each value where its key says.
func (r *reader) read(d Datum, keys Keys) fields {
	f := r.fields(d, keys)
	for _, k := range keys {
		if f.has(k.Name) && k.Shape.read != nil {
			k.Shape.read(r, f[k.Name])
		}
	}
	return f
}

// under makes a mapping of a value that stands alone for one of its keys.
func (d Datum) under(key string) Datum {
	if d.Form == MappingForm {
		return d
	}
	d.Name.Value, d.splitFrom = key, Text{}
	return Datum{Form: MappingForm, Parts: []Datum{d}}
}
