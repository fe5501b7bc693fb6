package config

import (
	"cmp"
	"strings"
	"time"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/suggest"
	"github.com/bqflat/bqflat/internal/config/ultracart"
)

const defaultLookback = 15 * time.Minute

// Source is a nested view or table, and the flat tables made from it.
type Source struct {
	Name Text
	// Table and Log are absent for a view of the merchant's warehouse.
	Table, Log        Text
	Key               []Text
	Partition, Cursor Text
	Detect            Detector
	Lookback          time.Duration
	// KeepsDeleted makes its tables master tables, which keep the rows that it no longer has.
	KeepsDeleted bool
	Tables       []Table
}

// Detector is how a source's changes are found.
type Detector struct {
	// Name is part of each table's definition, so it may never change.
	Name string
	// ReadsLog finds changed partitions in a change log. Otherwise the source
	// itself is read by its cursor, and changed keys are replaced.
	ReadsLog bool
}

// The detectors.
var (
	Digest = Detector{Name: "digest", ReadsLog: true}
	Cursor = Detector{Name: "cursor"}
)

func (s *Source) keys() Keys {
	deletes := asEither(&s.KeepsDeleted, "mirror", "keep")
	return Keys{
		{"table", asText(&s.Table), "The view or table to read, as project.dataset.table"},
		{"log", asText(&s.Log), "Its change log"},
		{"key", asNames(&s.Key), "The columns that identify a row"},
		{"partition", asText(&s.Partition), "A DATE or INT64 column of both the view and its log"},
		{"cursor", asText(&s.Cursor), "For a table without a log: the column that says when a row was updated"},
		{"detect", oneOf(Digest.Name), "How changes are found in the log"},
		{"lookback", parsed(&s.Lookback, ParseDuration), "How far a cursor looks back, such as 15m"},
		{"deletes", deletes, "Whether a cursor source's tables keep the rows that it has lost"},
	}
}

var sourcesSection = Key{
	"sources", named(new(Source).keys(), (*reader).source), "Other tables to read, and overrides for UltraCart's views",
}

func (r *reader) source(e Datum) {
	s := Source{Name: Text{strings.ToLower(e.Name.Value), e.Pos}, Detect: Digest, Lookback: defaultLookback}
	f := r.read(e, s.keys())
	if s.Cursor.Value != "" {
		s.Detect = Cursor
	}
	r.checkDetector(s, f)
	r.checkSource(s)
	r.config.declared = append(r.config.declared, s)
}

// checkDetector refuses the keys of a source that do not go with its detector.
func (r *reader) checkDetector(s Source, f fields) {
	detect, lookback := r.text(f["detect"]), r.text(f["lookback"])
	if s.Detect == Cursor {
		if other := cmp.Or(detect, s.Log, s.Partition); other.Value != "" {
			r.mistakes.Add(other.Pos, "source %s has a `cursor`, so `detect`, `log` and `partition` do not apply: "+
				"remove them", s.Name.Value)
		}
		return
	}
	if s.KeepsDeleted {
		r.mistakes.Add(f["deletes"].at, "`deletes: keep` is for a source with a `cursor`. The tables of %s "+
			"follow its log, deletions too: remove it, and keep their past with `backup:`", s.Name.Value)
	}
	if detect.Value == "watermark" {
		r.mistakes.Add(detect.Pos, "`detect: watermark` is gone, because it cost as much as the default and missed "+
			"late edits: remove the line and any `lookback`, then run `bqflat apply`")
		return
	}
	r.choice(f["detect"], Digest.Name)
	if lookback.Value != "" {
		r.mistakes.Add(lookback.Pos, "only a source with a `cursor` takes a `lookback`: remove it")
	}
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

// Source finds a source by name: one under `sources`, or an UltraCart view.
func (c *Config) Source(name Text) (Source, Mistakes) {
	name.Value = strings.ToLower(strings.TrimSpace(name.Value))
	var valid []string
	for _, s := range c.declared {
		if s.Name.Value == name.Value {
			return s, nil
		}
		valid = append(valid, s.Name.Value)
	}
	if _, isView := ultracart.Lookup(name.Value); isView {
		return Source{Name: name, Detect: Digest, Lookback: defaultLookback}, nil
	}
	var ms Mistakes
	ms.Add(name.Pos, "%.100q is neither an UltraCart view nor under `sources`; %s",
		name.Value, suggest.Hint(name.Value, append(valid, ultracart.Views()...)))
	return Source{}, ms
}
