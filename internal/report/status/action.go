package status

import (
	"io"
	"slices"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/outcome"
)

// action is a run that a table's page offers.
type action struct {
	Mode outcome.Mode
	// Label is on the link and the button, and Effect says what will happen.
	Label, Effect string
	// Tables and Downstream are the run's parameters. Others lists what they take in besides the page's table.
	Tables, Others []string
	Downstream     bool
}

// actionsFor lists the runs that can be asked of a node.
func actionsFor(n manifest.Node, nodes manifest.Nodes) []action {
	if n.Kind == "" || n.Kind.IsMadeByApply() { // no run fills it
		return nil
	}
	g := nodes.Graph()
	feeders := nodes.Where(func(other manifest.Node) bool {
		return other.Name == n.Name || (len(other.Inputs) == 0 && slices.Contains(g.Upstream(n.Name), other.Name))
	})
	// The tables of a source fail together, so they are refreshed together.
	withSources := nodes.Where(func(other manifest.Node) bool {
		sharesSource := func(feeder manifest.Node) bool { return feeder.Source.Name == other.Source.Name }
		return feeders.Has(other.Name) || (other.Kind == config.FlatTable && slices.ContainsFunc(feeders, sharesSource))
	}).Names()
	const billsMore = " It reads the whole source, so it bills more than a refresh."
	alone := []string{n.Name}
	actions := []action{
		{Mode: outcome.Incremental, Label: "Refresh", Tables: withSources, Downstream: true,
			Effect: "This brings it up to date now."},
		{Mode: outcome.Verify, Label: "Verify", Tables: alone,
			Effect: "This compares every row with its definition, and changes nothing." + billsMore},
		{Mode: outcome.Repair, Label: "Repair", Tables: alone, Downstream: true,
			Effect: "This compares every row with its definition, and rewrites what differs." + billsMore},
		{Mode: outcome.Full, Label: "Reload in full", Tables: alone,
			Effect: "This rewrites every row from what the source has now, even if that is far fewer rows." + billsMore},
	}
	for i, a := range actions {
		taken := slices.Clone(a.Tables)
		for _, table := range a.Tables {
			taken = append(taken, g.Downstream(table)...)
		}
		actions[i].Others = nodes.Where(func(other manifest.Node) bool {
			return a.Downstream && other.Name != n.Name && slices.Contains(taken, other.Name)
		}).Names()
	}
	return slices.DeleteFunc(actions, func(a action) bool { return a.Mode.Traits().Verifies && !n.Kind.FillsTables() })
}

// WritePage writes the table as one self-contained HTML page. If confirm is a mode
// that the page offers, it writes the question that comes before such a run.
func (r TableReport) WritePage(w io.Writer, confirm string) error {
	f := frame{Title: title(r.State.Words(), r.Table.Table, r.Merchant), Base: oneLevelDown}
	if r.hasOthers {
		f.Merchant = r.Merchant
	}
	page := struct {
		Frame   frame
		Report  TableReport
		Dataset Dataset
		Actions []action
		Asked   action
	}{Frame: f, Report: r, Dataset: r.dataset, Actions: r.actions}
	for _, a := range page.Actions {
		if string(a.Mode) == confirm {
			page.Asked = a
			return pages().ExecuteTemplate(w, "confirm.html", page)
		}
	}
	return pages().ExecuteTemplate(w, "table.html", page)
}
