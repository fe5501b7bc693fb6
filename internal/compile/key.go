package compile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/bqsql/suggest"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/config/ultracart"
)

// column finds the plain value that the source's entry names as its key, partition or cursor.
func (r *resolver) column(role string, name config.Text) (place, bool) {
	rows, _ := descend(r.source.Name, r.view, nil) // an empty path cannot fail
	top := place{level: rows.inner()}
	fits := func(at place) bool {
		return at.field().IsScalar() && isGroupable(at.field().Type) && (role != "cursor" || len(at.fields) == 1)
	}
	at, err := top.follow(splitPath(name.Value))
	if err == nil && fits(at) {
		r.reads[at.fields[0].Name] = true
		return at, true
	}
	var valid []string
	for _, leaf := range top.leaves() {
		if fits(leaf) && hasTypeFor(role, leaf.field().Type) {
			valid = append(valid, strings.Join(leaf.fields.Names(), "."))
		}
	}
	switch {
	case err != nil:
		r.mistakes.Add(name.Pos, "%s has no column %.100q for its %s, so set `%[3]s` under sources.%s; %s",
			r.source.View, name.Value, role, r.source.Name, suggest.Hint(name.Value, valid))
	case role == "cursor" && len(at.fields) > 1:
		r.mistakes.Add(name.Pos, "the cursor %s is inside a struct: read a view that selects it as a column of its own",
			name.Value)
	default:
		r.mistakes.Add(name.Pos, "%s cannot be the %s of %s: choose a plain value such as an id or a date; %s",
			name.Value, role, r.source.Name, suggest.Hint(name.Value, valid))
	}
	return place{}, false
}

func hasTypeFor(role string, t schema.Type) bool {
	switch role {
	case "cursor":
		return t.IsTime()
	case "partition":
		return t == schema.Date || t == schema.Int64
	}
	return true
}

// addLeading makes a value one of the columns that every table starts with, and returns that column.
func (r *resolver) addLeading(at place, isRequired bool) schema.Field {
	for _, c := range r.leading {
		if c.SQL == at.sql() {
			return c.Field
		}
	}
	c := r.leaf(at, config.Pos{})
	c.Required = isRequired
	c.automatic = true
	for slices.ContainsFunc(r.leading, func(other candidate) bool { return strings.EqualFold(other.Name, c.Name) }) {
		c.Name = at.level.alias + "_" + c.Name
	}
	r.leading = append(r.leading, c)
	r.source.paths[c.Name] = at.fields.Names()
	return c.Field
}

func (r *resolver) resolveKey() {
	known, _ := ultracart.Lookup(r.source.Name)
	key := r.declared.Key
	if len(key) == 0 {
		for _, name := range known.Key {
			key = append(key, config.Text{Value: name, Pos: r.declared.Name.Pos})
		}
	}
	if f, found := r.view.Find(ultracart.MerchantID); found && f.IsScalar() {
		merchant := config.Text{Value: f.Name, Pos: r.declared.Name.Pos}
		if r.declared.Detect.ReadsLog {
			key = append([]config.Text{merchant}, key...)
		} else if at, ok := r.column("key", merchant); ok {
			r.addLeading(at, false)
		}
	}
	for _, name := range key {
		at, ok := r.column("key", name)
		if !ok {
			continue
		}
		isConfirmed := known.Confirmed && r.declared.Table.Value == "" && slices.Contains(known.Key, at.columnName())
		f := r.addLeading(at, isConfirmed)
		if _, twice := r.source.Key.Find(f.Name); !twice {
			r.source.Key = append(r.source.Key, f)
		}
	}
}

func (r *resolver) resolveCursor() {
	at, ok := r.column("cursor", r.declared.Cursor)
	f := at.field()
	f.Required = false
	if ok && !hasTypeFor("cursor", f.Type) {
		r.mistakes.Add(r.declared.Cursor.Pos, "the cursor %s is %s: choose a TIMESTAMP, DATETIME or DATE column, "+
			"or read a view that converts it", f.Name, f.Type)
	}
	r.source.Cursor = f
}

func (r *resolver) resolvePartition() {
	name := r.declared.Partition
	for _, usual := range ultracart.PartitionColumns {
		if _, found := r.view.Find(usual); found {
			name = cmp.Or(name, config.Text{Value: usual, Pos: r.declared.Name.Pos})
		}
	}
	if name.Value == "" {
		return
	}
	at, ok := r.column("partition", name)
	switch {
	case !ok:
	case !hasTypeFor("partition", at.field().Type):
		r.mistakes.Add(name.Pos, "the partition %s is %s: choose a DATE or INT64 column", name.Value, at.field().Type)
	default:
		r.source.Partition = r.addLeading(at, false)
	}
}

func (r *resolver) checkLog(log schema.Fields) {
	stamp, _ := log.Find(ultracart.RecordTime)
	r.source.StampType = stamp.Type
	needed := append(schema.Fields{
		{Name: ultracart.RecordTime, Type: schema.Datetime},
		{Name: ultracart.IsDelete, Type: schema.Bool},
	}, r.source.Key...)
	if r.source.Partition.Name != "" {
		needed = append(needed, r.source.Partition)
	}
	for _, want := range needed {
		path := r.source.Path(want)
		got, _ := log.At(path)
		stampOK := want.Name == ultracart.RecordTime && got.Type == schema.Timestamp
		if got.Repeated || (got.Type != want.Type && !stampOK) {
			r.mistakes.Add(cmp.Or(r.declared.Log, r.declared.Name).Pos, "the change log %s has no %s column %s: "+
				"set `log` under sources.%s, or use `cursor`",
				r.source.Log, want.Type, strings.Join(path, "."), r.source.Name)
		}
	}
}

func isGroupable(t schema.Type) bool {
	return t != schema.Float64 && t != "JSON" && t != "GEOGRAPHY" && t != "INTERVAL"
}
