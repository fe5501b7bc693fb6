package manifest

import "strings"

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
