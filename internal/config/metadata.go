package config

import (
	"cmp"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/goccy/go-yaml/ast"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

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

// description reads a table's or a column's description, of up to limit characters.
func (r *reader) description(n ast.Node, limit int) string {
	text := r.text(n)
	if length := utf8.RuneCountInString(text.Value); length > limit {
		r.mistakes.Add(text.Pos, "the description has %d characters, and BigQuery takes %d: shorten it", length, limit)
	}
	return text.Value
}

// labels reads a table's labels.
func (r *reader) labels(n ast.Node) schema.Labels {
	const characters = "up to 63 lower-case letters, digits, dashes and underscores"
	var labels schema.Labels
	for _, e := range r.entries(n) {
		label := schema.Label{Key: e.key.Value, Value: r.text(e.value).Value}
		if !labelKey.MatchString(label.Key) || utf8.RuneCountInString(label.Key) > maxLabel {
			r.mistakes.Add(e.key.Pos, "%.100q cannot name a label: use %s, and start with a letter",
				label.Key, characters)
		}
		if !labelValue.MatchString(label.Value) || utf8.RuneCountInString(label.Value) > maxLabel {
			r.mistakes.Add(e.key.Pos, "label %.100s is %.100q: use %s", label.Key, label.Value, characters)
		}
		labels = append(labels, label)
	}
	if len(labels) > maxLabels {
		r.mistakes.Add(r.pos(n), "there are %d labels, and BigQuery takes %d: list fewer", len(labels), maxLabels)
	}
	slices.SortFunc(labels, func(a, b schema.Label) int { return cmp.Compare(a.Key, b.Key) })
	return labels
}

// personalData reads `personal_data`, and reports whether it is denied.
func (r *reader) personalData(n ast.Node, inherited bool) (deny bool) {
	policy := r.choice("personal_data", r.text(n), "warn", "deny")
	if policy == "" {
		return inherited
	}
	return policy == "deny"
}
