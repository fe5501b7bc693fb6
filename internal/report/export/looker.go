package export

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/report/links"
)

// Link opens Data Studio on one table, or on a copy of a report over a whole dataset.
type Link struct {
	Dataset  string `json:"dataset"`
	Merchant string `json:"merchant,omitempty"`
	Table    string `json:"table,omitempty"`
	URL      string `json:"url"`
}

func (l Link) String() string { return strings.TrimSuffix(l.Dataset+"."+l.Table, ".") + "\t" + l.URL }

// TableLinks has a link for each table and model in each of the targets.
func TableLinks(c *config.Config, targets []config.Target) []Link {
	all := []Link{}
	for _, t := range targets {
		for _, table := range c.For(t).Units.Relations() {
			url := links.DataStudio(t.Ref(table))
			all = append(all, Link{Dataset: t.Dataset, Merchant: t.Merchant, Table: table, URL: url})
		}
	}
	return all
}

// reportID is an id alone, or within a report's address.
var reportID = regexp.MustCompile(`^(?:\S+/reporting/)?([\w-]+)(?:[/?#]\S*)?$`)

// ReportLinks has a link for each target, which copies a report onto its tables.
func ReportLinks(targets []config.Target, report string) ([]Link, error) {
	match := reportID.FindStringSubmatch(strings.TrimSpace(report))
	if match == nil {
		return nil, fmt.Errorf("%.100q is not the id of a report", report)
	}
	var all []Link
	for _, t := range targets {
		url := links.DataStudioCopy(match[1], cmp.Or(t.Merchant, t.Dataset), t.Project, t.Dataset)
		all = append(all, Link{Dataset: t.Dataset, Merchant: t.Merchant, URL: url})
	}
	return all, nil
}
