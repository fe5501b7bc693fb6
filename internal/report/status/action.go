package status

import (
	"io"
	"slices"

	"github.com/bqflat/bqflat/internal/outcome"
)

// action is a run of one table that its page offers.
type action struct {
	Mode outcome.Mode
	// Label is on the link and the button, and Effect says what will happen.
	Label, Effect string
}

var actions = []action{
	{outcome.Incremental, "Refresh", "This brings it up to date now, from its inputs as they are."},
	{outcome.Verify, "Verify", "This compares every row with its definition, and changes nothing. " +
		"It reads the whole source and the whole table, so it bills more than a refresh."},
	{outcome.Full, "Reload in full", "This rewrites every row from what the source has now, even if that is far " +
		"fewer rows than before. It reads the whole source, so it bills more than a refresh."},
}

func (r TableReport) actions() []action {
	if r.Kind == "" || r.Kind.IsVirtual() { // nothing fills it
		return nil
	}
	return slices.DeleteFunc(slices.Clone(actions), func(a action) bool {
		return a.Mode.Traits().Verifies && !r.Kind.FillsTables()
	})
}

// leavesOthers reports whether an action writes the table, and not the others in its graph.
func (r TableReport) leavesOthers(a action) bool {
	isOther := func(n Node) bool { return !n.Outside && n.Name != r.Table.Table }
	return a.Mode.Traits().Refreshes && slices.ContainsFunc(r.Graph, isOther)
}

// WritePage writes the table as one self-contained HTML page. If confirm is a mode
// that the page offers, it writes the question that comes before such a run.
func (r TableReport) WritePage(w io.Writer, confirm string) error {
	f := frame{Title: r.State.Words() + " · " + r.Table.Table, Base: oneLevelDown, Trail: trailTo("")}
	if r.hasOthers {
		f.Trail = trailTo(r.Merchant)
	}
	page := struct {
		Frame   frame
		Report  TableReport
		Dataset Dataset
		Actions []action
		Asked   action
		IsAlone bool
	}{Frame: f, Report: r, Dataset: r.dataset, Actions: r.actions()}
	for _, a := range page.Actions {
		if string(a.Mode) == confirm {
			page.Asked = a
			page.IsAlone = r.leavesOthers(a)
			return pages().ExecuteTemplate(w, "confirm.html", page)
		}
	}
	return pages().ExecuteTemplate(w, "table.html", page)
}
