package sandbox

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	api "google.golang.org/api/bigquery/v2"

	"github.com/bqflat/bqflat/internal/sandbox/engine"
	"github.com/bqflat/bqflat/internal/sandbox/engine/bq"
)

// fields is a request's body, left raw because a patch tells absent from null, and the API's types do not.
type fields map[string]json.RawMessage

// outputOnly lists the fields that an update may send back, to no effect.
var outputOnly = strings.Fields(`kind id etag selfLink tableReference datasetReference type location creationTime
	lastModifiedTime numRows numBytes streamingBuffer snapshotDefinition cloneDefinition`)

// clearable lists the fields of a table that an update clears by leaving them out.
var clearable = []string{"description", "expirationTime", "clustering", "tableConstraints", "requirePartitionFilter"}

func milliseconds(n int64) time.Duration { return time.Duration(n) * time.Millisecond }

func timeOf(unixMilli int64) time.Time {
	if unixMilli == 0 {
		return time.Time{}
	}
	return time.UnixMilli(unixMilli).UTC()
}

func primaryKey(constraints *api.TableConstraints) []string {
	if constraints == nil || constraints.PrimaryKey == nil {
		return nil
	}
	return constraints.PrimaryKey.Columns
}

// patchOf reads the fields that tables and datasets share, and gives each of the others to own.
func patchOf(r *http.Request, in fields, own func(p *engine.Patch, field string) bool) (engine.Patch, error) {
	patch := engine.Patch{IfMatch: r.Header.Get("If-Match"), ClearLabels: r.Method == http.MethodPut}
	for _, field := range slices.Sorted(maps.Keys(in)) {
		var err error
		switch {
		case field == "description":
			patch.Description = new(string)
			err = json.Unmarshal(in[field], patch.Description)
		case field == "labels":
			err = json.Unmarshal(in[field], &patch.Labels)
		case !slices.Contains(outputOnly, field) && !own(&patch, field):
			return patch, bq.Unsupported("this patch of " + field)
		}
		if err != nil {
			return patch, bq.Errorf(bq.Invalid, "Invalid value for %s: %v", field, err)
		}
	}
	return patch, nil
}

func (s *Sandbox) patchDataset(r *http.Request, in *fields) (*api.Dataset, error) {
	given, err := convert[api.Dataset](in)
	access, accessErr := accessList(given.Access)
	patch, patchErr := patchOf(r, *in, func(p *engine.Patch, field string) bool {
		switch field {
		case "access":
			p.Access = &access
			return access != nil
		case "defaultTableExpirationMs":
			p.TableExpiration = new(milliseconds(given.DefaultTableExpirationMs))
		case "defaultPartitionExpirationMs":
			p.PartitionExpiration = new(milliseconds(given.DefaultPartitionExpirationMs))
		default:
			return false
		}
		return true
	})
	if err := cmp.Or(accessErr, patchErr, err); err != nil {
		return nil, err
	}
	dataset, err := s.engine.PatchDataset(datasetID(r), patch)
	return restDataset(dataset), err
}

// patchTable is tables.patch, and tables.update, which clears what it leaves out.
func (s *Sandbox) patchTable(r *http.Request, in *fields) (*api.Table, error) {
	body := fields{}
	if r.Method == http.MethodPut {
		for _, field := range clearable {
			body[field] = json.RawMessage("null")
		}
	}
	maps.Copy(body, *in)
	given, err := convert[api.Table](body)
	if err != nil {
		return nil, err
	}
	patch, err := patchOf(r, body, func(p *engine.Patch, field string) bool {
		return patchTableField(p, field, &given, body[field])
	})
	if err == nil && given.Schema != nil {
		patch.Schema, err = convert[bq.Schema](given.Schema.Fields)
	}
	if err != nil {
		return nil, err
	}
	table, err := s.engine.PatchTable(r.Context(), tableID(r), patch)
	if err != nil {
		return nil, err
	}
	return restTable(table)
}

// patchTableField reports whether the sandbox can make the change.
func patchTableField(p *engine.Patch, field string, given *api.Table, raw json.RawMessage) bool {
	switch field {
	case "schema":
	case "expirationTime":
		p.Expires = new(timeOf(given.ExpirationTime))
	case "requirePartitionFilter":
		p.RequirePartitionFilter = &given.RequirePartitionFilter
	case "clustering":
		p.Clustering = &cmp.Or(given.Clustering, &api.Clustering{}).Fields
	case "tableConstraints":
		p.PrimaryKey = new(primaryKey(given.TableConstraints))
		return given.TableConstraints == nil || len(given.TableConstraints.ForeignKeys) == 0
	case "view":
		if given.View == nil || given.View.Query == "" || given.View.UseLegacySql {
			return false
		}
		p.ViewQuery = &given.View.Query
	case "timePartitioning":
		var inner fields
		partitioning := given.TimePartitioning
		if json.Unmarshal(raw, &inner) != nil || partitioning == nil {
			return false
		}
		if partitioning.Field != "" {
			p.Partitioning = &engine.Partitioning{Field: partitioning.Field, Unit: cmp.Or(partitioning.Type, "DAY")}
		}
		if inner["expirationMs"] != nil {
			p.PartitionExpiration = new(milliseconds(partitioning.ExpirationMs))
		}
		if inner["requirePartitionFilter"] != nil {
			p.RequirePartitionFilter = cmp.Or(p.RequirePartitionFilter, &partitioning.RequirePartitionFilter)
		}
	default:
		return false
	}
	return true
}
