package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/notify"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
	"github.com/bqflat/bqflat/internal/warehouse/diagnose"
)

// Doctor examines the datasets of one config.
type Doctor struct {
	Config *config.Config
	// Mistakes are those that showed when the config was read.
	Mistakes config.Mistakes
	Clients  notify.Clients
	// Interval is the time between scheduled runs, to price a month of them.
	Interval time.Duration
}

// exam gathers what is found in one dataset, or, without a target, in none.
type exam struct {
	Doctor
	bq     *warehouse.Client
	target config.Target
	// nodes are what the dataset holds, beside what the config wants.
	nodes  manifest.Nodes
	report Report
}

// Examine runs every check on the targets.
func (d Doctor) Examine(ctx context.Context, targets []config.Target) Report {
	shared := &exam{Doctor: d, report: Report{Findings: []Finding{}}}
	for _, mistake := range d.Mistakes {
		shared.failed(config.Mistakes{mistake})
	}
	shared.topic(ctx)
	answers := shared.connect(ctx)

	exams := make([]*exam, len(targets))
	d.Config.InParallel(len(targets), func(i int) {
		exams[i] = &exam{Doctor: d, bq: shared.bq, target: targets[i]}
		exams[i].Config = d.Config.For(targets[i])
		if answers {
			exams[i].dataset(ctx)
		}
	})

	all := shared.report
	for _, e := range exams {
		for _, f := range e.report.Findings {
			if !slices.Contains(shared.report.Findings, Finding{Problem: f.Problem}) {
				all.Findings = append(all.Findings, f)
			}
		}
		all.Notes = append(all.Notes, e.report.Notes...)
		all.Datasets = append(all.Datasets, e.target.FullDataset())
		all.BytesBilled += e.report.BytesBilled
	}
	return all
}

// find records a finding, once however many checks meet it.
func (e *exam) find(kind outcome.Kind, fix, format string, args ...any) {
	message := diagnose.Shorten(fmt.Sprintf(format, args...))
	f := Finding{e.target.Dataset, outcome.Problem{Kind: kind, Message: message, Fix: fix}}
	if !slices.Contains(e.report.Findings, f) {
		e.report.Findings = append(e.report.Findings, f)
	}
}

func (e *exam) note(format string, args ...any) {
	e.report.Notes = append(e.report.Notes, Note{e.target.Dataset, fmt.Sprintf(format, args...)})
}

func (e *exam) explain(err error, generated bool) *outcome.Problem {
	return diagnose.Problem(err,
		diagnose.Subject{Settings: e.Config.Settings, Dataset: e.target.Dataset, Generated: generated})
}

// failed records an error as a finding, if there is one.
func (e *exam) failed(err error) bool {
	if err != nil {
		p := e.explain(err, false)
		e.find(p.Kind, p.Fix, "%s", p.Message)
	}
	return err != nil
}

func query[T any](ctx context.Context, e *exam, table, sql string) ([]T, bool) {
	rows, result, err := warehouse.Query[T](ctx, e.bq, warehouse.Job{SQL: sql, Table: table, Mode: "doctor"})
	e.report.BytesBilled += result.BytesBilled
	return rows, !e.failed(err)
}

// connect checks that jobs may be run, and reports whether BigQuery answers at
// all. Without the right to run jobs, it still describes tables.
func (e *exam) connect(ctx context.Context) (answers bool) {
	var err error
	e.bq, err = e.Clients.Warehouse()
	if err == nil {
		_, err = e.bq.DryRun(ctx, "SELECT 1")
	}
	if !e.failed(err) {
		return true
	}
	failure, ok := errors.AsType[*warehouse.Error](err)
	answers = e.bq != nil && ok && failure.Reason != warehouse.NoCredentials && !failure.IsTransient()
	if !answers {
		e.note("Nothing in BigQuery could be checked.")
	}
	return answers
}

func (e *exam) topic(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	topic, err := e.Clients.Topic()
	if err == nil && topic == nil {
		e.note("No topic is set, so outcomes are only logged and nobody is alerted. If the deployment has one, " +
			"pass it as --topic.")
		return
	}
	if err == nil {
		err = topic.Check(ctx)
	}
	switch status.Code(err) {
	case codes.OK:
	case codes.NotFound:
		e.find(MissingTopic, "Create it with `bqflat deploy` or `gcloud pubsub topics create`, or correct --topic.",
			"The topic %s does not exist.", topic.Name)
	case codes.PermissionDenied:
		e.note("This account may not look at the topic %s. That is no fault, "+
			"since roles/pubsub.publisher does not allow it: `bqflat run` shows whether publishing works.", topic.Name)
	default:
		e.find(outcome.PublishFailed, "Check the credentials and the network, and that the Pub/Sub API is enabled.",
			"The topic %s could not be checked: %v", e.Config.Topic, err)
	}
}
