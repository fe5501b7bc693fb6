package upgrade

import (
	"regexp"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql/routine"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/manifest"
)

// masterKey matches the key in a procedure of release 9362d6c that keeps deleted rows.
var masterKey = regexp.MustCompile(`(?s)-- A master table keeps .*?WHERE TO_JSON_STRING\(STRUCT\(([^)]*)\)\) IN`)

// Beside returns the stored nodes, and those that the other procedures tell. A master table among the others also
// gets its key and the SQL of its columns, which decide whether a change would lose its rows.
func Beside(stored manifest.Manifest, procedures map[string]schema.Object, state manifest.State) manifest.Nodes {
	learned := Nodes(stored, procedures, state)
	for i := range learned {
		n := &learned[i]
		worker := procedures[manifest.SourcePrefix+n.Source.Name]
		key := captured(masterKey, worker)
		if key == "" {
			continue
		}
		n.Source.KeepsDeleted = true
		n.Key = strings.Split(strings.NewReplacer("bqflat_flat.", "", "`", "").Replace(key), ", ")
		for _, c := range routine.LoadOf(n.SQL).Columns {
			n.Columns = append(n.Columns, manifest.Column{Field: schema.Field{Name: c.Name}, SQL: c.SQL})
		}
	}
	return slices.Concat(stored.Nodes, learned)
}
