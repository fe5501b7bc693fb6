// Package links builds the addresses that open bqflat's tables in other products.
package links

import (
	"net/url"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

const linkingAPI = "https://datastudio.google.com/reporting/create?"

// DataStudio starts a new report on one table or view. Its queries are billed to the table's project.
func DataStudio(table schema.Ref) string {
	return linkingAPI + url.Values{
		"r.reportName":        {table.Dataset + "." + table.Name},
		"ds.connector":        {"bigQuery"},
		"ds.datasourceName":   {table.Name},
		"ds.type":             {"TABLE"},
		"ds.projectId":        {table.Project},
		"ds.datasetId":        {table.Dataset},
		"ds.tableId":          {table.Name},
		"ds.billingProjectId": {table.Project},
	}.Encode()
}

// DataStudioCopy copies a report, with each of its data sources moved to the table of the same name in another
// dataset. It names no connector, because that would replace each source instead of updating it.
func DataStudioCopy(reportID, reportName, project, dataset string) string {
	query := url.Values{
		"c.reportId":              {reportID},
		"r.reportName":            {reportName},
		"ds.*.keepDatasourceName": {"true"},
		"ds.*.projectId":          {project},
		"ds.*.datasetId":          {dataset},
		"ds.*.billingProjectId":   {project},
	}
	return linkingAPI + strings.ReplaceAll(query.Encode(), "%2A", "*") // as Google's examples write the wildcard
}
