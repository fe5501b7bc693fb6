package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/bqflat/bqflat/internal/notify/incident"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
	"github.com/bqflat/bqflat/internal/warehouse/grace"
)

// decision is what a run is to tell people.
type decision struct {
	judgement incident.Judgement
	// warnings are the judgement's, by dataset.
	warnings [][]outcome.Problem
	// news is what the alert is about, in each dataset that has any.
	news []string
	// claimed means that the first dataset's state may hold this run's claim.
	claimed bool
}

// reading is a dataset's state, or why it is not known.
type reading struct {
	incident.Stored
	err error
}

// decide judges a run and claims its news, so that only one of several overlapping runs
// with the same news alerts. A run that cannot read or write the claim alerts.
func (r *Reporter) decide(ctx context.Context, run Run, clock incident.Clock) decision {
	// Without a topic nobody is told, and after SIGTERM there is no time.
	mayClaim := r.settings.Topic != "" && ctx.Err() == nil
	ctx, release := grace.Within(ctx, stateLimit, stateGrace)
	defer release()

	readings := r.readStates(ctx, run.Datasets)
	d := judge(run, readings, clock)
	for range incident.Tries {
		if !mayClaim || len(d.news) == 0 || readings[0].err != nil {
			break
		}
		first := readings[0]
		first.State.Claim(d.news, run.Outcome.RunID, time.Now())
		d.claimed = true // even after an error, which may be a lost reply
		err := r.withWarehouse(ctx, func(bq *warehouse.Client) error { return first.Save(ctx, bq) })
		if !errors.Is(err, incident.ErrStale) {
			break
		}
		readings = r.readStates(ctx, run.Datasets)
		if readings[0].err == nil {
			d = judge(run, readings, clock)
		}
	}
	return d
}

func (r *Reporter) readStates(ctx context.Context, datasets []Dataset) []reading {
	readings := make([]reading, len(datasets))
	var wg sync.WaitGroup
	for i, d := range datasets {
		read := &readings[i]
		wg.Go(func() {
			read.err = r.withWarehouse(ctx, func(bq *warehouse.Client) (err error) {
				read.Stored, err = incident.Read(ctx, bq, d.Target)
				return cmp.Or(err, read.Damage)
			})
		})
	}
	wg.Wait()
	return readings
}

// judge finds the most severe alert. A state that cannot be read counts as
// healthy, so that any failure alerts, and is itself a warning.
func judge(run Run, readings []reading, clock incident.Clock) decision {
	var d decision
	all := &d.judgement
	all.Alert = outcome.AlertNone
	if len(run.Datasets) == 0 {
		all.Alert = outcome.AlertFailure // the config is too broken to name a dataset
	}
	for i, dataset := range run.Datasets {
		state := readings[i].State.Clone()
		j := state.Judge(dataset.Report, clock)
		if j.Alert != outcome.AlertNone && !readings[0].State.IsClaimed(j.News, run.Outcome.RunID, time.Now()) {
			all.Alert = incident.MoreSevere(all.Alert, j.Alert)
			d.news = append(d.news, j.News)
		}
		if err := readings[i].err; err != nil {
			all.Alert = incident.MoreSevere(all.Alert, outcome.AlertWarning)
			j.Warnings = append(j.Warnings, outcome.Problem{
				Kind:    outcome.StateUnreadable,
				Message: fmt.Sprintf("The alert state of %s could not be read: %v", dataset.Target.Dataset, err),
				Fix:     "Until it can be, every run alerts. The account needs roles/bigquery.dataEditor on the dataset.",
			})
		}
		all.Warnings = append(all.Warnings, j.Warnings...)
		all.Tables = append(all.Tables, j.Tables...)
		d.warnings = append(d.warnings, j.Warnings)
	}
	return d
}
