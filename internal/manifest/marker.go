package manifest

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/config"
)

// Role is what a generated procedure is for. A marker in its description holds it.
type Role string

// The roles. A procedure that bqflat did not write has none.
const (
	HandWritten Role = ""
	TableRole   Role = "table"
	ModelRole   Role = "model"
	StepRole    Role = "step"
	WorkerRole  Role = "worker"
	RetiredRole Role = "retired"
	// CombinedRole marks a view over all merchants in the same way.
	CombinedRole Role = "combined"
)

var marker = regexp.MustCompile(`\[bqflat (\w+) (\w+)\]$`)

// checksum ignores white space, in case BigQuery does not keep it as written.
func checksum(body string) string {
	return config.Hash(strings.TrimSuffix(strings.Join(strings.Fields(body), ""), ";"))
}

// RoleOf tells what bqflat wrote a procedure for, and whether it is still as written.
func RoleOf(p schema.Object) (role Role, untouched bool) {
	m := marker.FindStringSubmatch(p.Description)
	if m == nil {
		return HandWritten, false
	}
	return Role(m[1]), m[2] == checksum(p.SQL)
}

// IsCombined reports whether a description marks a view over all merchants.
func IsCombined(description string) bool {
	role, _ := RoleOf(schema.Object{Description: description})
	return role == CombinedRole
}

// Mark returns the description that marks a body as bqflat's. White space inside
// a literal matters, so the exact text has a version beside its checksum.
func Mark(role Role, body string) string {
	return fmt.Sprintf("Written by bqflat: change the config and run bqflat apply. Version %s. [bqflat %s %s]",
		config.Hash(body), role, checksum(body))
}

const keptUpToDate = ". Kept up to date by bqflat."

// DefaultDescription describes a table that the config does not, by what it holds.
func DefaultDescription(rows string) string { return rows + keptUpToDate }

// IsDefaultDescription reports whether a table's description is one that DefaultDescription gives.
func IsDefaultDescription(description string) bool {
	return strings.HasSuffix(description, keptUpToDate)
}
