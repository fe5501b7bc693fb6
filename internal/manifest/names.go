package manifest

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/config"
)

// The tables in which bqflat keeps what was applied and what runs did, beside StateTable.
const (
	// Table holds the manifest.
	Table        = "bqflat_manifest"
	HistoryTable = "refresh_runs"
	AlertTable   = "bqflat_alert_state"
)

// ApplyLock is an empty table that exists while an apply is at work.
const ApplyLock = "bqflat_apply_lock"

// IsRecord reports whether a table holds bqflat's own records, and none of the user's data.
func IsRecord(name string) bool {
	return name == Table || name == StateTable || name == HistoryTable || name == AlertTable || name == ApplyLock
}

// The prefixes of procedures' names. Only the first is for people to call.
const (
	RefreshPrefix = config.RefreshPrefix
	SourcePrefix  = "bqflat_refresh_"
	VerifyPrefix  = "bqflat_verify_"
	BuildPrefix   = "bqflat_build_"
	ComparePrefix = "bqflat_compare_"
	StepPrefix    = "bqflat_step_"
)

// IsProcedureName reports whether bqflat could have chosen a routine's name.
func IsProcedureName(name string) bool {
	return strings.HasPrefix(name, RefreshPrefix) || strings.HasPrefix(name, "bqflat_")
}

// The prefixes of the routines behind a source's documented procedures. All but the
// first are table functions, whose names end in a hash of their SQL.
const (
	LoadPrefix    = "bqflat_load_"
	RowsPrefix    = "bqflat_rows_"
	KeysPrefix    = "bqflat_keys_"
	DigestsPrefix = "bqflat_digests_"
)

// IsHashedFunction reports whether a routine's name is that of one of those functions.
func IsHashedFunction(name string) bool {
	return strings.HasPrefix(name, RowsPrefix) || strings.HasPrefix(name, KeysPrefix) ||
		strings.HasPrefix(name, DigestsPrefix)
}

// StagingSuffix ends the name of a staging table.
const StagingSuffix = "__bqflat_new"

// Staging is where apply loads a table before it changes the table itself.
func Staging(ref schema.Ref) schema.Ref { return ref.Sibling(ref.Name + StagingSuffix) }

// IsStaging reports whether a name is one that Staging gives.
func IsStaging(name string) bool { return strings.HasSuffix(name, StagingSuffix) }

// OldCopy is where a swap leaves the table that was created at the given time.
func OldCopy(ref schema.Ref, created time.Time) schema.Ref {
	return ref.Sibling(fmt.Sprintf("%s__bqflat_old_%d", ref.Name, created.UnixMilli()))
}

var scratchName = regexp.MustCompile(`^(.+)__bqflat_(new|old_\d+)$`)

// ScratchOf returns the table whose Staging or OldCopy has this name, if it is such a name.
func ScratchOf(name string) (table string, isScratch bool) {
	m := scratchName.FindStringSubmatch(name)
	if m == nil {
		return "", false
	}
	return m[1], true
}

// IsScratch reports whether a name is one that Staging or OldCopy gives.
func IsScratch(name string) bool { return scratchName.MatchString(name) }
