package run

import (
	"strings"
	"testing"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/run/execute"
	"github.com/bqflat/bqflat/internal/run/request"
)

// sampleRun is a request over two flat tables, a view, a model of that view, a step and a hand-written procedure.
func sampleRun(req request.Request) (*run, *dataset) {
	target := config.Target{Project: "p", Dataset: "flat"}
	c := &config.Config{File: "bqflat.yaml", Targets: []config.Target{target}}
	source := manifest.Source{Name: "uc_orders"}
	d := &dataset{target: target, request: req, executor: execute.Executor{Config: c, Target: target}}
	d.nodes = manifest.Nodes{
		{Name: "orders", Kind: config.FlatTable, Source: source},
		{Name: "items", Kind: config.FlatTable, Source: source},
		{Name: "paid", Kind: config.ViewModel, Inputs: []string{"orders"}},
		{Name: "daily", Kind: config.TableModel, Inputs: []string{"paid"}},
		{Name: "email", Kind: config.StepKind, Inputs: []string{"daily"}},
		{Name: "coupons", Kind: config.ProcedureKind},
	}
	return &run{runner: &Runner{config: c}, request: req, datasets: []*dataset{d}}, d
}

func TestARequestSelectsNodes(t *testing.T) {
	for want, req := range map[string]request.Request{
		"orders items paid daily email coupons": {Mode: outcome.Incremental},
		"orders items daily":                    {Mode: outcome.Verify},
		"items coupons":                         {Mode: outcome.Full, Tables: []string{"refresh_coupons", "`p.flat.ITEMS`"}},
		"paid daily email":                      {Mode: outcome.Incremental, Tables: []string{"paid"}, Downstream: true},
		"":                                      {Mode: outcome.Incremental, Tables: []string{"other.orders"}},
	} {
		_, d := sampleRun(req)
		if got := strings.Join(d.wanted(d.nodes).Names(), " "); got != want {
			t.Errorf("%+v selects %q, want %q", req, got, want)
		}
	}
}

func TestAnUnknownNameIsRefusedWithTheNearest(t *testing.T) {
	r, _ := sampleRun(request.Request{Mode: outcome.Incremental, Tables: []string{"orders", "itmes"}})
	problem := r.checkSelection(r.datasets)
	if problem == nil || problem.Kind != outcome.UnknownTable || !strings.Contains(problem.Message, `did you mean "items"`) {
		t.Errorf("got %+v", problem)
	}
}

func TestAFailureBlocksOnlyWhatIsDownstreamOfIt(t *testing.T) {
	r, d := sampleRun(request.Request{Mode: outcome.Incremental})
	d.results = []outcome.Table{{Table: "orders", Status: outcome.TableFailed}}
	blocked := d.nodes.Where(func(n manifest.Node) bool {
		_, isBlocked := r.blocker(d, n)
		return isBlocked
	})
	if got := strings.Join(blocked.Names(), " "); got != "paid daily email" {
		t.Errorf("blocked: %s", got)
	}
}

func TestAVerifyGoesOnPastWhatItSkipped(t *testing.T) {
	r, d := sampleRun(request.Request{Mode: outcome.Verify})
	d.results = []outcome.Table{{Table: "paid", Status: outcome.Skipped}}
	daily, _ := d.nodes.Find("daily")
	if input, isBlocked := r.blocker(d, daily); isBlocked {
		t.Errorf("daily is blocked by %s", input.Table)
	}
}
