package compile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/config"
)

// MasterLabel is on each table of a source that keeps deleted rows, and goes wherever the table goes. Its value
// identifies what a row is: the key, and the path to the array. It is stored, so what goes into it may not change.
const MasterLabel = "bqflat_master"

// markMaster gives a table of such a source its label.
func (t *Table) markMaster(key schema.Fields) {
	_, path, _ := strings.Cut(t.From, ".")
	names := strings.ToLower(strings.Join(slices.Sorted(slices.Values(key.Names())), ","))
	t.Labels = append(slices.Clone(t.Labels), schema.Label{Key: MasterLabel, Value: config.Hash(names, path)})
	slices.SortFunc(t.Labels, func(a, b schema.Label) int { return cmp.Compare(a.Key, b.Key) })
}
