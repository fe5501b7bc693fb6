package engine

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/bqflat/bqflat/internal/sandbox/engine/bq"
)

// DatasetID names a dataset.
type DatasetID struct{ Project, Dataset string }

func (id DatasetID) String() string { return id.Project + ":" + id.Dataset }

// Dataset is a dataset's metadata. The engine sets its times and its ETag.
type Dataset struct {
	ID                    DatasetID
	Location, Description string
	Labels                map[string]string
	// Access is stored, and not enforced.
	Access []Grant
	// TableExpiration and PartitionExpiration are given to new tables that set none.
	TableExpiration, PartitionExpiration time.Duration
	Created, Modified                    time.Time
	ETag                                 string
}

// Grant is an entry of a dataset's access list: a role, and one of the other fields.
type Grant struct{ Role, UserByEmail, GroupByEmail, Domain, SpecialGroup, IamMember string }

// defaultAccess is that of a dataset made without a list. BigQuery adds its creator, and the sandbox has no accounts.
var defaultAccess = []Grant{
	{Role: "WRITER", SpecialGroup: "projectWriters"},
	{Role: "OWNER", SpecialGroup: "projectOwners"},
	{Role: "READER", SpecialGroup: "projectReaders"},
}

var datasetName = regexp.MustCompile(`^\w+$`)

func (id DatasetID) validate() *bq.Error {
	if !datasetName.MatchString(id.Dataset) || len(id.Dataset) > 1024 {
		return bq.Errorf(bq.Invalid, "Invalid dataset ID %q. Dataset IDs must be alphanumeric (plus underscores) and must be at most 1024 characters long.", id.Dataset)
	}
	return nil
}

// CreateDataset makes a dataset, in the US unless it has a location.
func (e *Engine) CreateDataset(d Dataset) (Dataset, error) {
	if err := d.ID.validate(); err != nil {
		return Dataset{}, err
	}
	if err := d.validate(); err != nil {
		return Dataset{}, err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if _, ok := e.catalog.datasets[d.ID]; ok {
		return Dataset{}, bq.Errorf(bq.Duplicate, "Already Exists: Dataset %s", d.ID)
	}
	d.Location, d.Created, d.ETag = cmp.Or(d.Location, "US"), e.Now(), e.unique()
	d.Modified = d.Created
	if d.Access == nil {
		d.Access = defaultAccess
	}
	e.catalog.datasets = with(e.catalog.datasets, d.ID, d, true)
	return d, nil
}

func (d Dataset) validate() error {
	if d.TableExpiration != 0 && d.TableExpiration < time.Hour {
		return bq.Errorf(bq.Invalid, "The default table expiration must be at least one hour.")
	}
	return validateMetadata(d.Description, d.Labels)
}

// PatchDataset changes a dataset's metadata.
func (e *Engine) PatchDataset(id DatasetID, patch Patch) (Dataset, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	d, err := e.catalog.dataset(id)
	if err != nil {
		return d, err
	}
	if err := patch.precondition(d.ETag); err != nil {
		return d, err
	}
	d = patch.dataset(d)
	if err := d.validate(); err != nil {
		return d, err
	}
	d.Modified, d.ETag = e.Now(), e.unique()
	e.catalog.datasets = with(e.catalog.datasets, id, d, true)
	return d, nil
}

func (c catalog) dataset(id DatasetID) (Dataset, error) {
	d, ok := c.datasets[id]
	if !ok {
		return d, bq.Errorf(bq.NotFound, "Not found: Dataset %s", id)
	}
	return d, nil
}

// Dataset returns one dataset.
func (e *Engine) Dataset(id DatasetID) (Dataset, error) { return e.current().dataset(id) }

// Datasets returns a project's datasets in order of name.
func (e *Engine) Datasets(project string) []Dataset {
	list := slices.DeleteFunc(slices.Collect(maps.Values(e.current().datasets)), func(d Dataset) bool { return d.ID.Project != project })
	slices.SortFunc(list, func(a, b Dataset) int { return cmp.Compare(a.ID.Dataset, b.ID.Dataset) })
	return list
}

// DeleteDataset removes a dataset. Unless contents is set, it must be empty.
func (e *Engine) DeleteDataset(ctx context.Context, id DatasetID, contents bool) error {
	tables, err := e.Tables(id)
	if err != nil {
		return err
	}
	for i := 0; contents && i < len(tables); i++ {
		if err := e.DeleteTable(ctx, tables[i].ID); err != nil {
			return err
		}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	for table, t := range e.catalog.tables {
		if table.dataset() == id && !e.expired(t) {
			return bq.Errorf(bq.ResourceInUse, "Dataset %s is still in use", id)
		}
	}
	for name := range e.catalog.functions {
		if name.dataset() != id {
			continue
		}
		if !contents {
			return bq.Errorf(bq.ResourceInUse, "Dataset %s is still in use", id)
		}
		e.catalog.functions = with(e.catalog.functions, name, Function{}, false)
	}
	e.catalog.datasets = with(e.catalog.datasets, id, Dataset{}, false)
	return nil
}
