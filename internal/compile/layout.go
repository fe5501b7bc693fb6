package compile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sqlc-dev/zetajones/ast"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/bqsql/suggest"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/config/ultracart"
)

const maxClusterColumns = 4

// layoutRequest is the partitioning and clustering asked for, defaults included.
type layoutRequest struct {
	partitionBy config.Text
	clusterBy   []config.Text
	// keyCluster is the clustering that suits the source's key.
	keyCluster []config.Text
	// byDateAlone means that a partitioned table needs no clustering, which would make its deletes billed.
	byDateAlone bool
}

// layoutRequest partitions by a DATE partition column. An integer one has no
// known range, so it leads the clustering instead.
func (r *resolver) layoutRequest(table config.Table) layoutRequest {
	request := layoutRequest{partitionBy: table.PartitionBy, clusterBy: table.ClusterBy}
	var cluster []config.Text
	partition := config.Text{Value: r.source.Partition.Name, Pos: table.Name.Pos}
	switch r.source.Partition.Type {
	case schema.Date:
		partition.Value = bqsql.Name(partition.Value)
		request.partitionBy = cmp.Or(table.PartitionBy, partition)
	case schema.Int64:
		cluster = append(cluster, partition)
	}
	for _, f := range r.source.Key {
		selective := f.Name != ultracart.MerchantID && f.Name != r.source.Partition.Name
		if selective && isClusterable(f.Type) && len(cluster) < maxClusterColumns {
			cluster = append(cluster, config.Text{Value: f.Name, Pos: table.Name.Pos})
		}
	}
	request.keyCluster = cluster
	if table.ClusterBy == nil {
		request.clusterBy = cluster
		request.byDateAlone = r.source.Partition.Type == schema.Date
	}
	return request
}

func isClusterable(t schema.Type) bool { return isGroupable(t) && t != "BYTES" && t != "TIME" }

// resolveLayout passes over the checks that need a type not yet known.
func (t *Table) resolveLayout(ms *config.Mistakes) {
	fields := t.Fields()
	column := func(key string, name config.Text) (schema.Field, bool) {
		f, found := fields.Find(name.Value)
		if !found {
			ms.Add(name.Pos, "%s: table %s has no column %.100q; %s",
				key, t.Ref.Name, name.Value, suggest.Hint(name.Value, fields.Names()))
		}
		return f, found
	}

	t.Partitioning = schema.Partitioning{}
	t.Cluster = nil
	if by := t.layout.partitionBy; by.Value != "" && !strings.EqualFold(by.Value, "none") {
		name, unit, ok := parsePartitionBy(by.Value)
		if !ok {
			ms.Add(by.Pos, badPartitionBy, by.Value)
		} else if f, found := column("partition_by", config.Text{Value: name, Pos: by.Pos}); found {
			t.Partitioning = schema.Partitioning{Column: f.Name, Unit: unit}
			if f.Type != "" && !f.Type.IsTime() {
				ms.Add(by.Pos, "partition_by: %s is %s: choose a DATE, DATETIME or TIMESTAMP column, or use cluster_by",
					f.Name, f.Type)
			}
		}
	}
	t.KeyCluster = config.Values(t.layout.keyCluster)
	t.KeepsCluster = t.layout.byDateAlone && t.Partitioning.Column != ""
	if t.KeepsCluster {
		return
	}
	for _, name := range t.layout.clusterBy {
		f, found := column("cluster_by", name)
		switch {
		case !found || slices.Contains(t.Cluster, f.Name):
		case len(t.Cluster) == maxClusterColumns:
			ms.Add(name.Pos, "cluster_by: BigQuery allows %d columns: list fewer", maxClusterColumns)
		case !isClusterable(f.Type):
			ms.Add(name.Pos, "cluster_by: BigQuery cannot cluster by %s, which is %s: choose another column",
				f.Name, f.Type)
		default:
			t.Cluster = append(t.Cluster, f.Name)
		}
	}
}

// HasPartitionsOf reports whether each partition in which the source's changes are found is one of the table's.
func (s Source) HasPartitionsOf(t Table) bool {
	byDay := schema.Partitioning{Column: s.Partition.Name, Unit: "DAY"}
	return s.Partition.Type == schema.Date && t.Partitioning == byDay
}

const badPartitionBy = "partition_by is %.100q: write a date column, DATE_TRUNC(column, MONTH) or YEAR, or none"

// parsePartitionBy reads `column`, DATE(column) and *_TRUNC(column, unit).
func parsePartitionBy(text string) (column, unit string, ok bool) {
	if bqsql.IsPlainName(text) {
		return text, "DAY", true
	}
	parsed, err := bqsql.ParseExpression(text)
	if err != nil {
		return "", "", false
	}
	name := func(n ast.Node) string {
		if path, isPath := n.(*ast.PathExpression); isPath {
			return bqsql.Dotted(path)
		}
		return ""
	}
	call, isCall := parsed.Tree.(*ast.FunctionCall)
	switch {
	case !isCall:
		column, unit = name(parsed.Tree), "DAY"
	case len(call.Args) == 1 && functionName(call) == "DATE":
		column, unit = name(call.Args[0]), "DAY"
	case len(call.Args) == 2 && strings.HasSuffix(functionName(call), "_TRUNC"):
		column, unit = name(call.Args[0]), strings.ToUpper(name(call.Args[1]))
	}
	return column, unit, column != "" && slices.Contains([]string{"DAY", "MONTH", "YEAR"}, unit)
}

// SetTypes gives computed columns the types that BigQuery found for them, and
// then settles the layout, which may depend on those.
func (t *Table) SetTypes(found schema.Fields) (ms config.Mistakes) {
	for i, c := range t.Columns {
		f, ok := found.Find(c.Name)
		switch {
		case !c.Computed || c.Faulty || !ok:
		case !f.IsScalar():
			ms.Add(c.Pos, "column %s gives an array or a struct, and a flat table holds plain values: "+
				"pick one value, or wrap it in ARRAY_TO_STRING or TO_JSON_STRING", c.Name)
		default:
			t.Columns[i].Type = f.Type
		}
	}
	t.resolveLayout(&ms)
	return ms
}
