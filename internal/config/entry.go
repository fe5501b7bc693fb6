package config

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

// Entry is what tables, seeds, models and steps have in common. A key that a kind lacks leaves its field empty.
type Entry struct {
	Name, RenamedFrom Text
	Description       string
	Labels            schema.Labels
	Checks            []Check
	Only              Only
	// DenyPersonalData makes personal data in it a mistake, and not a warning.
	DenyPersonalData bool
	// CrossMerchant lets it name another merchant's data.
	CrossMerchant bool

	// after are the inputs as the user spelled them.
	after          []Text
	renamedColumns []ColumnRename
}

func (r *reader) entry(d Datum) Entry {
	return Entry{Name: d.Name, DenyPersonalData: r.deniesPersonalData}
}

// keysBeside adds to a kind's own keys those of every entry, except some.
func (e *Entry) keysBeside(own Keys, except ...string) Keys {
	return append(own, slices.DeleteFunc(Keys{
		{"checks", listed(new(Check).keys(), e.addCheck), "Tests of the rows, made before they are committed"},
		descriptionKey(&e.Description, maxTableDescription),
		{"labels", into(&e.Labels, namedScalars, (*reader).labels), "BigQuery labels"},
		personalDataKey(&e.DenyPersonalData),
		e.Only.key(),
		crossMerchantKey(&e.CrossMerchant),
		renamedFromKey(&e.RenamedFrom),
	}, func(k Key) bool { return slices.Contains(except, k.Name) })...)
}

func personalDataKey(denies *bool) Key {
	return Key{"personal_data", asEither(denies, "warn", "deny"), "What a column of personal data gets"}
}

// checkNames checks the names of tables, models and steps, which share one namespace.
func (c *Config) checkNames(ms *Mistakes) {
	const longest = 200 // a procedure's name has 256 characters, with our prefixes
	names := c.Units.Names()
	// apply makes copies of a table under such names.
	isCopy := func(name string) bool {
		original, _, found := strings.Cut(name, "__bqflat_")
		return found && slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, original) })
	}
	seen := map[string]Pos{}
	for _, e := range c.Units.entries() {
		name := e.Name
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
		claimEarlierName(e.RenamedFrom, &names, ms)
	}
}

// BigQuery's limits, in characters and in labels.
const (
	maxTableDescription  = 16384
	maxColumnDescription = 1024
	maxLabel             = 63
	maxLabels            = 64
)

// The lengths are checked apart: a counted repeat of these classes takes megabytes, at every start.
var (
	labelKey   = regexp.MustCompile(`^[\p{Ll}\p{Lo}][\p{Ll}\p{Lo}\p{N}_-]*$`)
	labelValue = regexp.MustCompile(`^[\p{Ll}\p{Lo}\p{N}_-]*$`)
)

// descriptionKey is a table's or a column's description, of up to limit characters.
func descriptionKey(to *string, limit int) Key {
	return Key{"description", scalar.readBy(func(r *reader, d Datum) {
		*to = r.text(d).Value
		if length := utf8.RuneCountInString(*to); length > limit {
			r.mistakes.Add(d.at, "the description has %d characters, and BigQuery takes %d: shorten it", length, limit)
		}
	}), "Shown in BigQuery, and in the exports"}
}

func (r *reader) labels(d Datum) (labels schema.Labels) {
	const characters = "up to 63 lower-case letters, digits, dashes and underscores"
	for _, e := range r.entries(d) {
		label := schema.Label{Key: e.Name.Value, Value: r.text(e).Value}
		if !labelKey.MatchString(label.Key) || utf8.RuneCountInString(label.Key) > maxLabel {
			r.mistakes.Add(e.Pos, "%.100q cannot name a label: use %s, and start with a letter",
				label.Key, characters)
		}
		if !labelValue.MatchString(label.Value) || utf8.RuneCountInString(label.Value) > maxLabel {
			r.mistakes.Add(e.Pos, "label %.100s is %.100q: use %s", label.Key, label.Value, characters)
		}
		labels = append(labels, label)
	}
	if len(labels) > maxLabels {
		r.mistakes.Add(d.at, "there are %d labels, and BigQuery takes %d: list fewer", len(labels), maxLabels)
	}
	slices.SortFunc(labels, func(a, b schema.Label) int { return cmp.Compare(a.Key, b.Key) })
	return labels
}
