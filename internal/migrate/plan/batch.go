package plan

import (
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/compile/sqlgen"
)

// maxBatch keeps each job short enough for apply's progress to be seen.
const maxBatch = 50

// IsRefresh reports a Load that is an ordinary refresh.
func (c Change) IsRefresh() bool { return c.Action == Load && c.SQL == "" }

// isRepeatable reports SQL that reads no table's rows, and does no harm when it is run again.
func (c Change) isRepeatable() bool {
	hasVariables := strings.HasPrefix(c.SQL, "DECLARE") || strings.Contains(c.SQL, "\nDECLARE")
	return c.SQL != "" && (c.Bytes == 0 || !c.Trial) && !hasVariables && c.Kind != DatasetObject &&
		slices.Contains([]Action{Create, Replace, Retire, Reset, Stage, Drop}, c.Action)
}

// Batch returns the leading changes that can be made together: refreshes, or statements that fit in one script.
// It returns at least one.
func Batch(changes []Change) []Change {
	// An object that takes another's place follows the drop at once. Nothing else joins them, since the drop
	// cannot be repeated after that.
	isConversion := func(i int) bool {
		return changes[i].Action == Drop && i+1 < len(changes) && changes[i+1].Name == changes[i].Name &&
			changes[i+1].Action == Create
	}
	if isConversion(0) {
		return changes[:2]
	}
	first := changes[0]
	size := len(first.SQL)
	for i, c := range changes[1:] {
		size += len(c.SQL) + len("\n")
		fits := first.isRepeatable() && c.isRepeatable() && c.Trial == first.Trial &&
			size <= sqlgen.MaxSQLBytes && i+1 < maxBatch && !isConversion(i+1)
		if !fits && (!first.IsRefresh() || !c.IsRefresh()) {
			return changes[:i+1]
		}
	}
	return changes
}
