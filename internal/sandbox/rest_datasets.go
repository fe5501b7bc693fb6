package sandbox

import (
	"net/http"

	api "google.golang.org/api/bigquery/v2"

	"github.com/bqflat/bqflat/internal/sandbox/engine"
	"github.com/bqflat/bqflat/internal/sandbox/engine/bq"
)

func datasetID(r *http.Request) engine.DatasetID {
	return engine.DatasetID{Project: r.PathValue("project"), Dataset: r.PathValue("dataset")}
}

func (s *Sandbox) insertDataset(r *http.Request, in *api.Dataset) (*api.Dataset, error) {
	if in.DatasetReference == nil {
		return nil, bq.Errorf(bq.Invalid, "Required parameter is missing: datasetReference")
	}
	if err := checkLabels(in.Labels); err != nil {
		return nil, err
	}
	access, err := accessList(in.Access)
	if err != nil {
		return nil, err
	}
	created, err := s.engine.CreateDataset(engine.Dataset{
		ID:       engine.DatasetID{Project: r.PathValue("project"), Dataset: in.DatasetReference.DatasetId},
		Location: in.Location, Description: in.Description, Labels: in.Labels, Access: access,
		TableExpiration:     milliseconds(in.DefaultTableExpirationMs),
		PartitionExpiration: milliseconds(in.DefaultPartitionExpirationMs),
	})
	return restDataset(created), err
}

func (s *Sandbox) getDataset(r *http.Request) (*api.Dataset, error) {
	dataset, err := s.engine.Dataset(datasetID(r))
	return restDataset(dataset), err
}

func (s *Sandbox) listDatasets(r *http.Request) (*api.DatasetList, error) {
	p, err := pageOf(r)
	if err != nil {
		return nil, err
	}
	if r.URL.Query().Get("filter") != "" {
		return nil, bq.Unsupported("filters on a list of datasets")
	}
	datasets, next := cut(p, s.engine.Datasets(r.PathValue("project")))
	list := &api.DatasetList{NextPageToken: next}
	for _, dataset := range datasets {
		d := restDataset(dataset)
		list.Datasets = append(list.Datasets, &api.DatasetListDatasets{
			Id: d.Id, DatasetReference: d.DatasetReference, Location: d.Location, Labels: d.Labels,
		})
	}
	return list, nil
}

func (s *Sandbox) deleteDataset(r *http.Request) error {
	id, contents := datasetID(r), r.URL.Query().Get("deleteContents") == "true"
	if procedures, _ := s.runner.Procedures(id); len(procedures) > 0 && !contents {
		return bq.Errorf(bq.ResourceInUse, "Dataset %s is still in use", id)
	}
	return s.engine.DeleteDataset(r.Context(), id, contents)
}

func restDataset(d engine.Dataset) *api.Dataset {
	return &api.Dataset{
		Kind: "bigquery#dataset", Id: d.ID.String(), Etag: d.ETag,
		DatasetReference: &api.DatasetReference{ProjectId: d.ID.Project, DatasetId: d.ID.Dataset},
		Location:         d.Location, Description: d.Description, Labels: d.Labels, Access: restAccess(d.Access),
		DefaultTableExpirationMs:     d.TableExpiration.Milliseconds(),
		DefaultPartitionExpirationMs: d.PartitionExpiration.Milliseconds(),
		CreationTime:                 d.Created.UnixMilli(), LastModifiedTime: d.Modified.UnixMilli(),
	}
}
