package notify

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/bqflat/bqflat/internal/notify/incident"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
	"github.com/bqflat/bqflat/internal/warehouse/grace"
)

// maxDigests is the size of the digests' JSON in one message. Those beyond it wait for the next run.
const maxDigests = 8_000_000

// claimFigures leaves each dataset with the digests and watches that this run alone is to publish.
// Unlike an alert, a figure that cannot be claimed is not sent: it would be sent again by every run.
func (r *Reporter) claimFigures(ctx context.Context, run Run, clock incident.Clock) {
	ctx, release := grace.Within(ctx, stateLimit, stateGrace)
	defer release()
	room := maxDigests
	var wg sync.WaitGroup
	for i := range run.Datasets {
		d := &run.Datasets[i]
		if d.Figures.IsEmpty() {
			continue
		}
		wanted := d.Figures
		wanted.Digests = slices.DeleteFunc(wanted.Digests, func(digest outcome.Digest) bool {
			text, _ := json.Marshal(digest) // plain values cannot fail
			room -= len(text)
			return room < 0
		})
		wg.Go(func() {
			err := r.withWarehouse(ctx, func(bq *warehouse.Client) error {
				return incident.Update(ctx, bq, d.Target, func(s *incident.State) {
					d.Figures = s.ClaimFigures(s.Untold(d.Target.Project, wanted, clock), run.Outcome.RunID, time.Now())
				})
			})
			if err != nil {
				d.Figures = outcome.Figures{FiguresBytesBilled: wanted.FiguresBytesBilled}
				d.Report.Warnings = append(d.Report.Warnings, incident.Condition{Problem: &outcome.Problem{
					Kind: outcome.FiguresFailed,
					Message: fmt.Sprintf("The digests and watches of %s wait, because its alert state could not "+
						"be saved: %v", d.Target.Dataset, err),
					Fix: "The next run tries again. The account needs roles/bigquery.dataEditor on the dataset.",
				}})
			}
		})
	}
	wg.Wait()
}

// withFigures adds the datasets' figures to an outcome. They raise its alert from none, so that a
// subscription which filters on the alert still gets them.
func withFigures(o outcome.Outcome, datasets []Dataset) outcome.Outcome {
	for _, d := range datasets {
		o.Digests = append(o.Digests, d.Figures.Digests...)
		o.Watches = append(o.Watches, d.Figures.Watches...)
		o.FiguresBytesBilled += d.Figures.FiguresBytesBilled
	}
	o.BytesBilled += o.FiguresBytesBilled
	switch {
	case o.Alert != outcome.AlertNone:
	case len(o.Watches) > 0:
		o.Alert = outcome.AlertWatch
	case len(o.Digests) > 0:
		o.Alert = outcome.AlertDigest
	}
	return o
}

// withoutFigures is for the log, which more people can read than the figures are meant for.
func withoutFigures(o outcome.Outcome) outcome.Outcome {
	o.Digests, o.Watches = nil, nil
	return o
}
