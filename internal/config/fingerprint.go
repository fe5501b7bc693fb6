package config

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql"
)

// Fingerprint identifies what the file says about a table, without its live
// schema. A run compares it with the one that apply put in the procedure.
func (t Target) Fingerprint(s Source, table Table) string {
	view, log, _ := t.Locate(s)
	parts := []string{
		view.String(), log.String(), s.Detect.Name, s.Lookback.String(),
		folded(s.Key...), folded(s.Partition, s.Cursor), folded(table.From, table.PartitionBy),
		folded(table.ClusterBy...), fmt.Sprint(table.ClusterBy == nil), t.Filled(table.Where),
	}
	for _, c := range table.Columns {
		parts = append(parts, folded(c.Name, c.Path), t.Filled(c.SQL))
		if c.Description != "" {
			parts = append(parts, "description", c.Description)
		}
	}
	// A key that is absent adds nothing, so that procedures which were applied without it still match.
	if table.Exclude != nil {
		parts = append(parts, "exclude", folded(table.Exclude...))
	}
	if table.Description != "" || table.Labels != nil {
		parts = append(parts, "description", table.Description, fmt.Sprint(table.Labels))
	}
	parts = append(parts, t.checkParts(table.Checks)...)
	if s.KeepsDeleted {
		parts = append(parts, "keeps deleted")
	}
	if table.Unguarded {
		parts = append(parts, "unguarded")
	}
	return Hash(parts...)
}

// Filled is SQL on one line, with its variables filled in. A mistake in it is reported when it is compiled.
func (t Target) Filled(text Text) string {
	sql, _ := bqsql.Fill(text.Value, t.Vars)
	return strings.Join(strings.Fields(sql), " ")
}

// folded is names as a fingerprint takes them.
func folded(texts ...Text) string { return strings.ToLower(strings.Join(Values(texts), ",")) }

// Hash is a short, stable digest of some texts.
func Hash(parts ...string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(strings.Join(parts, "\x00"))))
}
