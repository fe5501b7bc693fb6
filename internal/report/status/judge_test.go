package status

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/notify/history"
	"github.com/bqflat/bqflat/internal/notify/incident"
	"github.com/bqflat/bqflat/internal/outcome"
)

// runs makes the scheduled runs of table t from "age mode status[:kind]...", the
// oldest first. Several statuses are those of several companies.
func runs(t *testing.T, specs ...string) (all []history.Entry) {
	t.Helper()
	for _, spec := range slices.Backward(specs) {
		words := strings.Fields(spec)
		age, err := time.ParseDuration(words[0])
		if err != nil {
			t.Fatal(err)
		}
		run := outcome.Outcome{RunID: spec, StartedAt: now.Add(-age), Mode: outcome.Mode(words[1]), Trigger: "scheduler"}
		for _, word := range words[2:] {
			status, kind, failed := strings.Cut(word, ":")
			result := outcome.Table{Table: "t", Status: outcome.TableStatus(status)}
			if len(words) > 3 {
				result.Company = "acme"
			}
			if failed {
				result.Error = failure(outcome.Kind(kind), "why", "how")
			}
			if run.Mode == "repair" && kind == "row_guard" {
				result.Comparison = &outcome.Comparison{Differing: 1}
			}
			if status == "reloaded" {
				result.Status = "refreshed"
				result.Reloaded = true
			}
			run.Tables = append(run.Tables, result)
		}
		all = append(all, history.Entry{Outcome: run})
	}
	return all
}

func TestTheStateFollowsFromTheRuns(t *testing.T) {
	for name, c := range map[string]struct {
		want State
		runs []string
	}{
		"an idle run is a success":       {OK, []string{"9h incremental refreshed", "1h incremental unchanged"}},
		"an hourly schedule has stopped": {Late, []string{"5h incremental refreshed", "4h incremental refreshed"}},
		"a daily schedule is not late":   {OK, []string{"44h incremental refreshed", "20h incremental refreshed"}},
		"a daily schedule has stopped":   {Late, []string{"74h incremental refreshed", "50h incremental refreshed"}},
		"verifying is not refreshing":    {Late, []string{"9h incremental refreshed", "1h verify matches"}},
		"a match ends no failure":        {Failing, []string{"2h incremental failed:timeout", "1h verify matches"}},
		"a refresh ends no difference": {Differs,
			[]string{"2h verify differs:mismatch", "1h incremental refreshed"}},
		"a full load ends a difference": {OK, []string{"2h verify differs:mismatch", "1h full refreshed"}},
		"a refused repair leaves one": {Differs,
			[]string{"2h repair failed:row_guard", "1h incremental unchanged"}},
		"one company fails the whole step": {Failing, []string{"1h incremental refreshed failed:aborted refreshed"}},
		"an ordinary run that rewrites all ends a difference": {OK,
			[]string{"2h verify differs:mismatch", "1h incremental reloaded"}},
		"a verify that compared nothing ends none": {Differs,
			[]string{"3h verify differs:mismatch", "2h incremental unchanged", "1h verify pending"}},
		"two runs five days apart, then a week of none": {Late,
			[]string{"288h incremental refreshed", "168h incremental refreshed"}},
		"a doubled delivery is no schedule": {OK, []string{"44h incremental refreshed", "44h incremental unchanged",
			"20h incremental refreshed", "20h incremental unchanged"}},
		"a failed verify is no bad refresh": {Warning, []string{"2h incremental refreshed", "1h verify failed:timeout"}},
	} {
		if got := (Facts{Tables: []TableFacts{{Name: "t"}}, Runs: runs(t, c.runs...)}).Judge(now); got.State != c.want {
			t.Errorf("%s: got %s, want %s", name, got.State, c.want)
		}
	}
}

func TestABackupNeitherFailsTheTablesNorEndsTheirFailure(t *testing.T) {
	for failed, want := range []State{Warning, Failing} {
		f := Facts{
			Tables: []TableFacts{{Name: "t"}},
			Runs:   runs(t, "2h incremental refreshed", "1h incremental", "45m backup"),
		}
		f.Runs[failed].Error = failure(outcome.AccessDenied, "why", "how")
		d := f.Judge(now)
		if ns := d.notices(); d.State != want || len(ns) != 1 || ns[0].RunID != f.Runs[failed].RunID {
			t.Errorf("when %q fails, the dataset is %s with %+v", f.Runs[failed].RunID, d.State, ns)
		}
	}
}

func TestALoadOutsideTheHistoryEndsAnEarlierFailure(t *testing.T) {
	f := Facts{Tables: []TableFacts{{Name: "t"}}, Runs: runs(t, "2h incremental failed:schema_changed")}
	for age, want := range map[time.Duration]State{time.Hour: OK, 150 * time.Minute: Failing} {
		f.State = manifest.State{{Table: "t", Watermark: manifest.Epoch, UpdatedAt: now.Add(-age)}}
		if got := f.Judge(now).State; got != want {
			t.Errorf("loaded %s ago: got %s, want %s", age, got, want)
		}
	}
}

func TestARunThatReachedNoTableShowsOnEach(t *testing.T) {
	f := Facts{Tables: []TableFacts{{Name: "t"}}, Runs: runs(t, "2h incremental refreshed", "1m incremental")}
	f.Runs[0].Error = failure(outcome.BadConfig, "why", "how")
	s := statusOf(f)
	hours := timeline(now, s.Datasets[0], s.Datasets[0].Tables[0])
	got := []outcome.TableStatus{hours[45].Status, hours[46].Status, hours[47].Status}
	if !slices.Equal(got, []outcome.TableStatus{outcome.Refreshed, "", outcome.TableFailed}) || s.State != Failing {
		t.Errorf("got the state %s and the hours %q", s.State, got)
	}
}

func TestEveryStateHasACauseAndANextStep(t *testing.T) {
	loaded := manifest.State{{Table: "t", Watermark: manifest.Epoch, UpdatedAt: now.Add(-time.Hour), Ours: true}}
	byHand := runs(t, "9h incremental refreshed")
	byHand[0].Trigger = "cli"
	skipped := runs(t, "1h incremental skipped")
	skipped[0].Tables[0].Reason = "it runs after orders, which failed"
	refused := runs(t, "9h incremental refreshed", "1h incremental")
	refused[0].Error = failure(outcome.BadConfig, "a slip", "Correct the slip")

	for _, c := range []struct {
		table      TableFacts
		facts      Facts
		state      State
		cause, fix string
	}{
		{TableFacts{Generated: true, Missing: true}, Facts{Missing: true}, NotLoaded, "does not exist", "apply"},
		{TableFacts{Generated: true, Missing: true}, Facts{}, NotLoaded, "has not been made", "apply"},
		{TableFacts{Generated: true, Missing: true, Behind: &Behind{}}, Facts{State: loaded},
			NotLoaded, "dropped", "apply"},
		{TableFacts{Generated: true}, Facts{}, NotLoaded, "waiting for a full load", "apply"},
		{TableFacts{}, Facts{}, NotLoaded, "No run of it", "bqflat run"},
		{TableFacts{}, Facts{NoHistory: true}, Unknown, "could not be read", "look again"},
		{TableFacts{Retired: true}, Facts{State: loaded}, Stale, "left the config", "--drop-tables"},
		{TableFacts{}, Facts{Runs: skipped}, Skipped, "after orders, which failed", "next run"},
		{TableFacts{}, Facts{Runs: byHand}, Late, "No schedule", "bqflat deploy"},
		{TableFacts{}, Facts{Runs: runs(t, "9h incremental refreshed")}, Late, "last run was 9 h ago", "Scheduler"},
		{TableFacts{}, Facts{Runs: refused}, Late, "a slip", "Correct the slip"},
		{TableFacts{}, Facts{Runs: runs(t, "9h incremental refreshed", "1h incremental")},
			Late, "leaves it out", "Deploy"},
	} {
		c.table.Name = "t"
		c.facts.Tables = []TableFacts{c.table}
		got := c.facts.Judge(now).Tables[0]
		if got.State != c.state || got.Behind != nil || got.Cause == nil ||
			!strings.Contains(got.Cause.Message, c.cause) || !strings.Contains(got.Cause.Fix, c.fix) {
			t.Errorf("got %s (%+v, behind %v), want %s with %q and %q",
				got.State, got.Cause, got.Behind, c.state, c.cause, c.fix)
		}
	}
}

func TestAChecksWarningShowsWhileItsRowsAreThere(t *testing.T) {
	const message = `The check "c" on t found offending rows: 1.`
	offended := TableFacts{Offended: []outcome.Problem{offendingRows("t", message)}}
	for name, c := range map[string]struct {
		table    TableFacts
		runs     []string
		warnings int
		runID    string
	}{
		"the last run found them":     {offended, []string{"1h full refreshed"}, 1, "1h full refreshed"},
		"days of other rows followed": {offended, []string{"99h full refreshed", "1h incremental refreshed"}, 1, ""},
		"the check has been changed":  {TableFacts{Passed: []string{"c"}}, []string{"1h full refreshed"}, 0, ""},
		"it could not be tried again": {TableFacts{}, []string{"1h full refreshed"}, 1, "1h full refreshed"},
	} {
		c.table.Name = "t"
		f := Facts{Tables: []TableFacts{c.table}, Runs: runs(t, c.runs...)}
		f.Runs[len(c.runs)-1].Tables[0].Warnings = []outcome.Problem{{Kind: outcome.CheckFailed, Message: message}}
		got := f.Judge(now).Tables[0]
		if len(got.Warnings) != c.warnings || (got.State == Warning) != (c.warnings > 0) || got.RunID != c.runID {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestABackupHasAnAgeAndIsNoRefresh(t *testing.T) {
	for _, c := range []struct {
		runs  []string
		state State
		age   string
	}{
		{[]string{"1h incremental refreshed"}, OK, "none in the last 14 days"},
		{[]string{"9h incremental refreshed", "5h backup backed_up"}, Late, "5 h ago"},
		{[]string{"30h backup backed_up", "6h backup failed:timeout", "1h incremental refreshed"}, Warning, "30 h ago"},
	} {
		s := statusOf(Facts{Tables: []TableFacts{{Name: "t"}}, WantsBackups: true, Runs: runs(t, c.runs...)})
		if last := s.Datasets[0].LastRefresh; !last.Equal(s.Datasets[0].Tables[0].LastSuccess) {
			t.Errorf("after %q: the last refresh is at %s", c.runs, last)
		}
		if s.State != c.state || !strings.Contains(s.String(), "Last backup: "+c.age) {
			t.Errorf("after %q: want %s and %q, got %s:\n%s", c.runs, c.state, c.age, s.State, s)
		}
	}
}

func TestADailyBackupThatHasStoppedIsAWarning(t *testing.T) {
	const fresh = "1h incremental refreshed"
	for _, c := range []struct {
		runs        []string
		isScheduled bool
		pause       string
	}{
		{[]string{"35h backup backed_up", fresh}, true, ""},
		{[]string{"37h backup backed_up", fresh}, true, "37 h"},
		{[]string{"37h backup backed_up", fresh}, false, ""},
		{[]string{"35h incremental refreshed", fresh}, true, ""},
		{[]string{"72h incremental refreshed", fresh}, true, "3 days"},
	} {
		s := statusOf(Facts{Tables: []TableFacts{{Name: "t"}}, WantsBackups: c.isScheduled, Runs: runs(t, c.runs...)})
		says := strings.Contains(s.String(), "none has been made for "+c.pause)
		if warns := c.pause != ""; says != warns || (s.State == Warning) != warns {
			t.Errorf("%+v: got %s:\n%s", c, s.State, s)
		}
	}
}

func TestAModelIsStaleOnceARunHasLeftItBehindItsInput(t *testing.T) {
	built := now.Add(-2 * time.Hour)
	row := func(name string, at time.Time, inputs ...manifest.Input) manifest.StateRow {
		return manifest.StateRow{Table: name, Ours: true, UpdatedAt: at, WrittenAt: at, Inputs: inputs}
	}
	for name, c := range map[string]struct {
		written time.Duration
		run     string
		want    State
	}{
		"its input is as it was":        {2 * time.Hour, "1m incremental", OK},
		"the run is still going":        {time.Minute, "1h incremental", OK},
		"the run ended without it":      {2 * time.Minute, "1m incremental", Stale},
		"the run was killed, or a CALL": {time.Hour, "2h incremental", Stale},
	} {
		f := Facts{
			Tables: []TableFacts{{Name: "daily", Generated: true}, {Name: "monthly", Generated: true, Inputs: []string{"daily"}}},
			Runs:   runs(t, c.run),
			State: manifest.State{
				row("orders", now.Add(-c.written)),
				row("daily", built, manifest.Input{Table: "orders", WrittenAt: built}),
				row("monthly", built, manifest.Input{Table: "daily", WrittenAt: built}),
			},
		}
		for _, got := range f.Judge(now).Tables {
			if got.State != c.want || (c.want == Stale && !strings.Contains(got.Cause.Fix, "run orders --downstream")) {
				t.Errorf("%s: %s is %s (%+v), want %s", name, got.Table, got.State, got.Cause, c.want)
			}
		}
	}
}

func TestWhatReadsAnUntrustedTableIsBehindAndSaysWhy(t *testing.T) {
	for spec, want := range map[string]string{
		"1h incremental failed:timeout": "its input t is failing",
		"1h verify differs:mismatch":    "its input t differs from its source",
		"9h incremental refreshed":      "its input t is late",
	} {
		f := Facts{
			Tables: []TableFacts{
				{Name: "t"}, {Name: "report", Generated: true, Inputs: []string{"t"}},
				{Name: "view", MadeByApply: true, Inputs: []string{"report"}},
			},
			Runs:  runs(t, spec),
			State: manifest.State{{Table: "report", Ours: true, UpdatedAt: now}},
		}
		for _, got := range f.Judge(now).Tables[1:] {
			if got.State != Stale || !strings.Contains(got.Cause.Message, "It is behind, because "+want) {
				t.Errorf("after %q, %s is %s: %+v", spec, got.Table, got.State, got.Cause)
			}
		}
		if fresh := f.freshness(now); fresh.State.IsTrusted() || fresh.Problems[0].Table != "t" || !fresh.AsOf.Before(now) {
			t.Errorf("after %q, the figures are %+v", spec, fresh)
		}
	}
}

func TestADifferenceOutlastsTheHistoryThatIsRead(t *testing.T) {
	f := Facts{Tables: []TableFacts{{Name: "t"}}, Runs: runs(t, "1h incremental refreshed")}
	differing := outcome.Table{Table: "t", Status: outcome.Differs, Error: failure(outcome.Mismatch, "why", "how")}
	f.Alerts.Judge(incident.Report{Mode: outcome.Verify, Tables: []outcome.Table{differing}},
		incident.Clock{Now: now.AddDate(0, 0, -20)})
	if got := f.Judge(now).State; got != Differs {
		t.Errorf("got %s", got)
	}
}

func TestADifferenceStandsThoughItsRunWasNotRecorded(t *testing.T) {
	differing := outcome.Table{Table: "t", Status: outcome.Differs, Error: failure(outcome.Mismatch, "why", "how")}
	for reload, want := range map[string]State{"3h full refreshed": Differs, "90m full refreshed": OK} {
		f := Facts{Tables: []TableFacts{{Name: "t"}}, Runs: runs(t, reload, "1h incremental refreshed")}
		f.Alerts.NoteDifferences(incident.Report{Mode: outcome.Verify, Tables: []outcome.Table{differing}}, now.Add(-2*time.Hour))
		if got := f.Judge(now).State; got != want {
			t.Errorf("with %q: got %s, want %s", reload, got, want)
		}
	}
}

func TestASeedWithAWarningIsNeverLate(t *testing.T) {
	f := Facts{Tables: []TableFacts{{Name: "t", MadeByApply: true}}, Runs: runs(t, "30h full refreshed")}
	f.Runs[0].Trigger = outcome.Apply
	f.Runs[0].Tables[0].Warnings = []outcome.Problem{*failure(outcome.CheckFailed, "why", "how")}
	if got := f.Judge(now).Tables[0].State; got != Warning {
		t.Errorf("got %s", got)
	}
}
