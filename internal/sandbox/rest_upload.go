package sandbox

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"net/http"
	"slices"
	"strings"

	api "google.golang.org/api/bigquery/v2"

	"github.com/bqflat/bqflat/internal/sandbox/engine"
	"github.com/bqflat/bqflat/internal/sandbox/engine/bq"
)

const maxUploadBytes = 256 << 20

// uploadJob is jobs.insert with a multipart upload: first the job, and then the data that it loads.
func (s *Sandbox) uploadJob(r *http.Request) (*api.Job, error) {
	if kind := r.URL.Query().Get("uploadType"); kind != "multipart" {
		return nil, bq.Unsupported("uploadType=" + kind)
	}
	_, header, _ := mime.ParseMediaType(r.Header.Get("Content-Type")) // without a boundary there are no parts
	reader := multipart.NewReader(r.Body, header["boundary"])
	var parts [2][]byte
	for i := range parts {
		part, err := reader.NextPart()
		if err == nil {
			parts[i], err = io.ReadAll(part)
		}
		if err != nil {
			return nil, bq.Errorf(bq.Invalid, "An upload needs the job and then its data: %v", err)
		}
	}
	var in api.Job
	if err := json.Unmarshal(parts[0], &in); err != nil {
		return nil, bq.Errorf(bq.Invalid, "Invalid JSON payload received: %v", err)
	}
	j, err := s.submit(r.PathValue("project"), *cmp.Or(in.JobReference, &api.JobReference{}), in.Configuration, parts[1])
	if err != nil {
		return nil, err
	}
	return s.describe(j)
}

// validateLoad accepts one kind of load job: uploaded JSON lines, added to a table that exists.
func (j *job) validateLoad() error {
	load := j.config.Load
	others, err := convert[map[string]json.RawMessage](load)
	for _, known := range []string{"destinationTable", "sourceFormat", "createDisposition", "writeDisposition"} {
		delete(others, known)
	}
	switch {
	case err != nil:
		return err
	case len(others) > 0:
		return bq.Unsupported("a load job with " + strings.Join(slices.Sorted(maps.Keys(others)), ", "))
	case j.upload == nil || load.DestinationTable == nil:
		return bq.Errorf(bq.Invalid, "A load job needs a destinationTable, and sourceUris or an upload.")
	case j.config.DryRun:
		return bq.Unsupported("a dry run of a load job")
	case load.SourceFormat != "NEWLINE_DELIMITED_JSON":
		return bq.Unsupported("a load job of the format " + cmp.Or(load.SourceFormat, "CSV"))
	case load.CreateDisposition != "CREATE_NEVER":
		return bq.Unsupported("a load job with " + cmp.Or(load.CreateDisposition, "CREATE_IF_NEEDED"))
	case load.WriteDisposition != "" && load.WriteDisposition != "WRITE_APPEND":
		return bq.Unsupported("a load job with " + load.WriteDisposition)
	}
	return nil
}

func (s *Sandbox) load(ctx context.Context, j *job) error {
	data, table := j.upload, j.config.Load.DestinationTable
	j.upload = nil // the job's record does not keep it
	return s.engine.Load(ctx, engine.TableID{Project: table.ProjectId, Dataset: table.DatasetId, Table: table.TableId},
		j.location, data)
}
