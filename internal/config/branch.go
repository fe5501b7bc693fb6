package config

import "github.com/bqflat/bqflat/internal/bqsql/schema"

// BranchLabel is on each dataset that bqflat makes for a branch. A label cannot hold every name, so it has a hash.
func (t Target) BranchLabel() (label schema.Label, isBranch bool) {
	return schema.Label{Key: "bqflat_branch", Value: Hash(t.Branch)}, t.Branch != ""
}
