package manifest

// The prefixes of the routines behind a source's documented procedures. All but the
// first are table functions, whose names end in a hash of their SQL.
const (
	LoadPrefix    = "bqflat_load_"
	RowsPrefix    = "bqflat_rows_"
	KeysPrefix    = "bqflat_keys_"
	DigestsPrefix = "bqflat_digests_"
)
