package status

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/bqsql/suggest"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/notify/history"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/report/links"
	"github.com/bqflat/bqflat/internal/version"
	"github.com/bqflat/bqflat/internal/warehouse/console"
)

// TableReport is all that is known of one table, apart from its rows.
type TableReport struct {
	Table
	At       time.Time `json:"at"`
	Project  string    `json:"project"`
	Location string    `json:"location"`
	Dataset  string    `json:"dataset"`
	Merchant string    `json:"merchant,omitempty"`
	Definition
	Columns []Column `json:"columns"`
	// Graph has the table, all that it is made from and all that is made from it, each after its inputs.
	Graph []Node `json:"graph"`
	// Runs are the newest first: the latest few, and earlier ones that went wrong.
	Runs []TableRun `json:"runs"`
	// Cost is the table's share of each run.
	Cost Cost `json:"cost"`
	// The links are absent when there is no table of this name.
	BigQueryURL     string   `json:"bigquery_url,omitempty"`
	LookerStudioURL string   `json:"looker_studio_url,omitempty"`
	Unread          []Unread `json:"unread,omitempty"`
	// BytesBilled is what reading this report billed.
	BytesBilled int64  `json:"bytes_billed"`
	Version     string `json:"bqflat_version"`

	// dataset is the status of the table's dataset, with no other table.
	dataset   Dataset
	hasOthers bool
	actions   []action
}

// Column is one of a table's columns, as BigQuery has it.
type Column struct {
	Name        string      `json:"name"`
	Type        schema.Type `json:"type"`
	Description string      `json:"description,omitempty"`
}

// TableRun is what one run did to one table.
type TableRun struct {
	RunID     string       `json:"run_id"`
	StartedAt time.Time    `json:"started_at"`
	Mode      outcome.Mode `json:"mode"`
	// Result has, for a step with companies, the worst of them.
	Result outcome.Table `json:"result"`
}

// Table reads one table of a target, named in any letter case.
func (r Reader) Table(ctx context.Context, target config.Target, name string) (report TableReport, err error) {
	billed := r.each(ctx, []config.Target{target}, func(ctx context.Context, _ int, d *datasetReader) {
		report, err = d.report(ctx, name)
	})
	report.BytesBilled = billed
	return report, err
}

func (r *datasetReader) report(ctx context.Context, asked string) (TableReport, error) {
	r.overview(ctx)
	var names []string
	for _, t := range r.facts.Tables {
		names = append(names, t.Name)
	}
	name := asked
	if nearest := suggest.Nearest(asked, names); !slices.Contains(names, asked) && strings.EqualFold(nearest, asked) {
		name = nearest
	}
	r.keepWithInputs(append(r.nodes.Graph().Downstream(name), name))
	r.details(ctx, func(table string) bool { return table == name })
	d := r.facts.Judge(r.Now)
	switch {
	case d.table(name).State != "":
	case !r.nodesKnown && len(d.Unread) > 0:
		return TableReport{}, &d.Unread[0].Problem
	default:
		return TableReport{}, outcome.NoSuchPage{Problem: &outcome.Problem{
			Kind:    outcome.UnknownTable,
			Message: fmt.Sprintf("%s has no table %.100q; %s", d.Dataset, asked, suggest.Hint(asked, names)),
			Fix:     "Choose a table from the status.",
		}}
	}
	return r.describe(d, name), nil
}

// describe adds to the status of a table all else that is known of it.
func (r *datasetReader) describe(d Dataset, name string) TableReport {
	at := slices.IndexFunc(r.facts.Tables, func(t TableFacts) bool { return t.Name == name })
	metadata := r.facts.Tables[at].Metadata
	node, _ := r.nodes.Find(name)
	report := TableReport{
		Table:      d.table(name),
		At:         r.Now,
		Project:    r.target.Project,
		Location:   r.Config.Location,
		Dataset:    d.Dataset,
		Merchant:   d.Merchant,
		Definition: definitionOf(node),
		Columns:    columnsOf(metadata.Fields),
		Graph:      graphOf(r.target, r.nodes, name, d),
		Unread:     d.Unread,
		Version:    version.Version,
		dataset:    d,
		hasOthers:  len(r.Config.Targets) > 1,
	}
	report.dataset.Tables = []Table{report.Table}
	if !r.ReadOnly {
		report.actions = actionsFor(node, r.nodes)
	}
	report.Description = cmp.Or(metadata.Description, report.Description)
	report.Runs, report.Cost = runsOf(r.facts.Runs, name, r.Now)
	if len(metadata.Fields) > 0 {
		report.BigQueryURL = console.Table(r.target.Ref(name))
		report.LookerStudioURL = links.DataStudio(r.target.Ref(name))
	}
	return report
}

func columnsOf(fields schema.Fields) []Column {
	columns := []Column{}
	for _, f := range fields {
		if f.Repeated {
			f.Type = "ARRAY<" + f.Type + ">"
		}
		columns = append(columns, Column{f.Name, f.Type, f.Description})
	}
	return columns
}

func runsOf(all []history.Entry, table string, now time.Time) ([]TableRun, Cost) {
	const (
		latest = 10
		most   = 20
	)
	listed := []TableRun{}
	var shares []history.Entry
	for _, run := range all {
		result := resultOf(run, table)
		if result.Status == "" {
			continue
		}
		run.BytesBilled = result.BytesBilled
		shares = append(shares, run)
		wentWrong := result.Error != nil || len(result.Warnings) > 0
		if len(listed) < latest || (wentWrong && len(listed) < most) {
			listed = append(listed, TableRun{run.RunID, run.StartedAt, run.Mode, result})
		}
	}
	return listed, costOf(shares, now)
}
