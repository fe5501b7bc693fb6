package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/bqflat/bqflat/internal/sandbox/engine/bq"
	"github.com/bqflat/bqflat/internal/sandbox/engine/plan"
)

const (
	informationSchema = "INFORMATION_SCHEMA"
	partitionsView    = informationSchema + ".PARTITIONS"
	jobsView          = informationSchema + ".JOBS"
	jobsKept          = 180 * 24 * time.Hour
)

func columns(kind bq.Kind, names ...string) (schema bq.Schema) {
	for _, name := range names {
		schema = append(schema, bq.Field{Name: name, Type: bq.Type{Kind: kind}})
	}
	return schema
}

var tableReference = bq.StructOf(columns(bq.String, "project_id", "dataset_id", "table_id")...)

var jobsSchema = slices.Concat(
	columns(bq.Timestamp, "creation_time"),
	columns(bq.String, "project_id", "user_email", "job_id", "parent_job_id"),
	columns(bq.String, "job_type", "statement_type", "query", "state"),
	columns(bq.Int64, "total_bytes_billed"),
	columns(bq.Bool, "cache_hit"),
	bq.Schema{
		{Name: "error_result", Type: bq.StructOf(columns(bq.String, "reason", "message")...)},
		{Name: "labels", Type: bq.ArrayOf(bq.StructOf(columns(bq.String, "key", "value")...))},
		{Name: "referenced_tables", Type: bq.ArrayOf(tableReference)},
	},
)

// metadataViews has the INFORMATION_SCHEMA views, with those of their columns that the sandbox can fill.
var metadataViews = map[string]bq.Schema{
	jobsView: jobsSchema, jobsView + "_BY_PROJECT": jobsSchema,
	partitionsView: slices.Concat(
		columns(bq.String, "table_catalog", "table_schema", "table_name", "partition_id"),
		columns(bq.Int64, "total_rows"),
		columns(bq.Timestamp, "last_modified_time"),
	),
}

// JobRecord is a row of INFORMATION_SCHEMA.JOBS.
type JobRecord struct {
	ID, ParentID, User, Location, Type, SQL, State string
	Created                                        time.Time
	Labels                                         map[string]string
	Result                                         Result
	Err                                            *bq.Error
}

// enterRegion is enter for the region that qualifies INFORMATION_SCHEMA.JOBS.
func (s *Session) enterRegion(id DatasetID) *bq.Error {
	region, ok := strings.CutPrefix(strings.ToLower(id.Dataset), "region-")
	if !ok {
		return bq.Errorf(bq.InvalidQuery, "%s must be qualified with a region, such as `region-us`.", jobsView)
	}
	if s.engine.Rules().DenyListAllJobs {
		return bq.Errorf(bq.AccessDenied, "Access Denied: Table %s.%s: User does not have the required permissions "+
			"('bigquery.jobs.listAll' permission(s) at the project level) to query system entity %[1]s.%[2]s", id, jobsView)
	}
	s.config.Location = cmp.Or(s.config.Location, region)
	if !strings.EqualFold(region, s.config.Location) {
		return bq.Errorf(bq.NotFound, "Not found: Table %s.%s was not found in location %s", id, jobsView, s.config.Location)
	}
	return nil
}

// materialize gives an INFORMATION_SCHEMA view its present rows, and returns their size.
func (s *Session) materialize(ctx context.Context, t *plan.Table) (size int64, err error) {
	var rows []bq.Row
	if t.Name == partitionsView {
		rows, err = s.engine.partitionRows(ctx, idOf(t).dataset())
	} else if s.config.Jobs != nil {
		rows = s.jobRows(t.Project)
	}
	if err != nil {
		return 0, err
	}
	for _, row := range rows {
		size += bq.Value{V: []bq.Value(row)}.Size()
	}
	t.Storage = s.engine.newStorage().name
	s.scratch = append(s.scratch, t)
	if err := s.conn.Create(ctx, t); err != nil {
		return 0, err
	}
	return size, s.conn.Append(ctx, t, rows, s.engine.Now(), false)
}

// texts gives a NULL for each empty string.
func texts(list ...string) (values []bq.Value) {
	for _, s := range list {
		v := bq.NewString(s)
		if s == "" {
			v = bq.Null(v.Type)
		}
		values = append(values, v)
	}
	return values
}

func (e *Engine) partitionRows(ctx context.Context, dataset DatasetID) (rows []bq.Row, err error) {
	err = e.onTable(ctx, TableID{Project: dataset.Project, Dataset: dataset.Dataset}, func(s *Session, _ *entry) error {
		for id, t := range s.tx.catalog.tables {
			if id.dataset() != dataset || e.expired(t) || t.meta.ViewQuery != "" || t.meta.External != nil {
				continue
			}
			counts, err := s.conn.Partitions(ctx, t.plan)
			if t.meta.Partitioning == nil {
				counts[""], err = s.conn.Count(ctx, t.plan)
			}
			if err != nil {
				return err
			}
			for partition, n := range counts {
				modified := bq.NewTimestamp(e.partitionModified(t, partition))
				rows = append(rows, append(texts(id.Project, id.Dataset, id.Table, partition), bq.NewInt64(n), modified))
			}
		}
		return nil
	})
	return rows, err
}

func (e *Engine) partitionModified(t *entry, partition string) time.Time {
	e.mu.Lock()
	defer e.mu.Unlock()
	if partition == "" {
		return cmp.Or(t.data.modified, t.meta.Created)
	}
	return cmp.Or(t.data.partitions[partition], t.meta.Created)
}

func (s *Session) jobRows(project string) (rows []bq.Row) {
	record := func(fields []bq.Value) bq.Value { return bq.Value{Type: bq.Type{Kind: bq.Struct}, V: fields} }
	array := func(items []bq.Value) bq.Value { return bq.Value{Type: bq.Type{Kind: bq.Array}, V: items} }
	oldest := s.engine.Now().Add(-jobsKept)
	for _, j := range s.config.Jobs(project) {
		if j.Created.Before(oldest) || !strings.EqualFold(j.Location, s.config.Location) {
			continue
		}
		var failure bq.Value
		if j.Err != nil {
			failure = record(texts(j.Err.Reason, j.Err.Error()))
		}
		var labels, tables []bq.Value
		for _, key := range slices.Sorted(maps.Keys(j.Labels)) {
			labels = append(labels, record([]bq.Value{bq.NewString(key), bq.NewString(j.Labels[key])}))
		}
		for _, id := range j.Result.Tables {
			tables = append(tables, record(texts(id.Project, id.Dataset, id.Table)))
		}
		rows = append(rows, slices.Concat(
			[]bq.Value{bq.NewTimestamp(j.Created)},
			texts(project, j.User, j.ID, j.ParentID, j.Type, j.Result.StatementType, j.SQL, j.State),
			[]bq.Value{bq.NewInt64(j.Result.BytesBilled), bq.NewBool(false), failure, array(labels), array(tables)},
		))
	}
	return rows
}
