package incident_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/bqflat/bqflat/internal/notify/incident"
	"github.com/bqflat/bqflat/internal/outcome"
)

var start = time.Unix(1_800_000_000, 0).UTC()

func at(d time.Duration) incident.Clock {
	return incident.Clock{Now: start.Add(d), Remind: 24 * time.Hour}
}

// memory keeps only the stored text between runs, as a cold start does.
type memory struct {
	*testing.T
	text string
}

func (m *memory) open() incident.State {
	m.Helper()
	s, err := incident.Decode(m.text)
	if err != nil {
		m.Fatal(err)
	}
	return s
}

func (m *memory) want(alert outcome.Alert, after time.Duration, r incident.Report) incident.Judgement {
	m.Helper()
	s := m.open()
	judgement := s.Judge(r, at(after))
	if got := judgement.Alert; got != alert {
		m.Errorf("after %s: the alert is %s, want %s; the state was %.300s", after, got, alert, m.text)
	}
	m.text = s.Encode()
	return judgement
}

func fresh(name string) outcome.Table { return outcome.Table{Table: name, Status: outcome.Refreshed} }

func failed(name string, kind outcome.Kind) outcome.Table {
	return outcome.Table{Table: name, Status: outcome.TableFailed, Error: &outcome.Problem{Kind: kind}}
}

func refresh(tables ...outcome.Table) incident.Report {
	return incident.Report{Dataset: "flat", Mode: outcome.Incremental, AllTablesRequested: true, Tables: tables}
}

func verify(partial bool, t outcome.Table) incident.Report {
	t.Comparison = &outcome.Comparison{}
	return incident.Report{Mode: outcome.Verify, Narrowed: partial, Tables: []outcome.Table{t}}
}

const (
	hour = time.Hour
	day  = 24 * hour
	gib  = 1 << 30
)

func TestRemindersComeDailyAndTogether(t *testing.T) {
	m := memory{T: t}
	a := failed("a", outcome.Timeout)
	b := failed("b", outcome.Timeout)
	m.want("failure", 0, refresh(a, fresh("b")))
	m.want("none", hour, refresh(a, fresh("b")))
	m.want("failure", 5*hour, refresh(a, b))
	m.want("none", day, refresh(a, b))
	m.want("none", day+4*hour, refresh(a, b))
	m.want("reminder", day+5*hour-time.Second, refresh(a, b))
	m.want("none", day+6*hour, refresh(a, outcome.Table{Table: "b", Status: outcome.Skipped}))
	m.want("recovery", day+7*hour, refresh(a, fresh("b")))
	m.want("failure", day+8*hour, refresh(failed("a", outcome.ByteCap), fresh("b")))
}

func TestANarrowedVerifyEndsAnErrorButNotADifference(t *testing.T) {
	m := memory{T: t}
	matches := outcome.Table{Table: "a", Status: outcome.Matches}
	m.want("failure", 0, verify(true, failed("a", outcome.AccessDenied)))
	m.want("none", hour, refresh(fresh("a")))
	m.want("recovery", 2*hour, verify(true, matches))
	m.want("failure", 3*hour, verify(true, failed("a", outcome.Mismatch)))
	m.want("none", 4*hour, verify(true, matches))
	m.want("recovery", 5*hour, verify(false, matches))
}

func TestCompaniesFailApart(t *testing.T) {
	m := memory{T: t}
	north := failed("scores", outcome.QueryFailed)
	south := fresh("scores")
	north.Company = "north"
	south.Company = "south"
	m.want("failure", 0, refresh(failed("scores", outcome.NotFound)))
	m.want("recovery", hour, refresh(south))
	m.want("failure", 2*hour, refresh(north, south))
	m.want("none", 3*hour, refresh(north, south))
}

func TestAWarningRepeatsDailyExceptARepair(t *testing.T) {
	m := memory{T: t}
	warned := func(kind outcome.Kind) incident.Report {
		table := fresh("a")
		table.Warnings = []outcome.Problem{{Kind: kind}}
		return refresh(table)
	}
	m.want("warning", 0, warned(outcome.ConfigAhead))
	m.want("none", hour, warned(outcome.ConfigAhead))
	m.want("warning", day, warned(outcome.ConfigAhead))
	m.want("warning", day, warned(outcome.Repaired))
	m.want("warning", day, warned(outcome.Repaired))
}

func bill(bytes int64) incident.Report {
	table := fresh("a")
	table.BytesBilled = bytes
	return refresh(table)
}

func TestHighCost(t *testing.T) {
	full := bill(100 * gib)
	some := bill(100 * gib)
	full.Mode = outcome.Full
	some.AllTablesRequested = false
	for name, c := range map[string]struct {
		usual   []int64
		run     incident.Report
		warning string
	}{
		"far more than usual": {[]int64{gib, gib, gib}, bill(6 * gib),
			"billed 6.0 GiB, and a busy run usually bills 1.0 GiB"},
		"after one dear run":          {[]int64{50 * gib, gib, gib}, bill(6 * gib), "usually bills 1.0 GiB"},
		"five times":                  {[]int64{gib, gib, gib}, bill(5 * gib), ""},
		"many times next to nothing":  {[]int64{40 << 20, 40 << 20, 40 << 20}, bill(gib), ""},
		"too early to know":           {[]int64{gib, gib}, bill(100 * gib), ""},
		"a full reload":               {[]int64{gib, gib, gib}, full, ""},
		"a run of some of the tables": {[]int64{gib, gib, gib}, some, ""},
	} {
		t.Run(name, func(t *testing.T) {
			m := memory{T: t}
			for _, bytes := range c.usual {
				m.want("none", 0, bill(bytes))
			}
			if c.warning == "" {
				m.want("none", hour, c.run)
				return
			}
			w := m.want("warning", hour, c.run).Warnings
			if len(w) != 1 || w[0].Kind != outcome.HighCost || !strings.Contains(w[0].Message, c.warning) {
				t.Errorf("got %+v, want %q", w, c.warning)
			}
			m.want("none", 2*hour, c.run)
		})
	}
}

// Datasets hold this text. Every later release has to read it.
const version1 = `{"version":1,"groups":[` +
	`{"track":"refresh","kind":"access_denied","since":1799996400,"alerted":1799996400,"succeeded":1799992800,` +
	`"names":["items","orders"]},` +
	`{"track":"verify","kind":"mismatch","since":1799990000,"alerted":1799990000,"names":["items"]},` +
	`{"track":"warning:high_cost","alerted":1799990000,"names":[""]}],"billed":[10,20,30]}`

func TestAVersion1StateStillOpens(t *testing.T) {
	m := memory{t, version1}
	if diff := cmp.Diff(version1, m.open().Encode()); diff != "" {
		t.Errorf("written back (-want +got):\n%s", diff)
	}
	r := refresh(failed("items", outcome.AccessDenied), failed("orders", outcome.AccessDenied))
	got := m.want("none", 0, r).Tables[1]
	if !got.FailingSince.Equal(start.Add(-hour)) || !got.LastSuccess.Equal(start.Add(-2*hour)) {
		t.Errorf("failing since %s, last success %s", got.FailingSince, got.LastSuccess)
	}
	m.want("none", 0, verify(false, failed("items", outcome.Mismatch)))
	if warnings := m.want("none", 0, bill(2*gib)).Warnings; len(warnings) != 1 {
		t.Errorf("the usual cost was lost: %+v", warnings)
	}
	m.want("recovery", 0, refresh(fresh("orders")))
}

func TestCommitKeepsOnlyWhatPeopleWereTold(t *testing.T) {
	failing := refresh(failed("a", outcome.Timeout))
	var unheard incident.State
	if unheard.Commit(failing, at(0), outcome.AlertNone) {
		t.Error("a new failure may be saved, although its outcome went out quietly")
	}

	// Another dataset's failure carried this one along, so their reminders now come together.
	m := memory{T: t}
	m.want("failure", 0, failing)
	s := m.open()
	if !s.Commit(failing, at(5*hour), outcome.AlertFailure) {
		t.Error("a failure that was published may not be saved")
	}
	m.text = s.Encode()
	m.want("none", day, failing)
	m.want("reminder", day+5*hour, failing)
}

func checkProblem(name string, rows int) outcome.Problem {
	message := fmt.Sprintf(`The check "%s" on a found offending rows: %d.`, name, rows)
	return outcome.Problem{Kind: outcome.CheckFailed, Message: message}
}

func TestEachCheckAlertsByItself(t *testing.T) {
	warned := func(warnings ...outcome.Problem) incident.Report {
		table := fresh("a")
		table.Warnings = warnings
		return refresh(table)
	}
	m := memory{T: t}
	m.want("warning", 0, warned(checkProblem("rule 1", 1)))
	m.want("none", hour, warned(checkProblem("rule 1", 7)))
	m.want("warning", 2*hour, warned(checkProblem("rule 1", 7), checkProblem("rule 2", 1)))
	m.want("none", 3*hour, warned(checkProblem("rule 2", 3)))

	stopped := func(p outcome.Problem) incident.Report {
		return refresh(outcome.Table{Table: "a", Status: outcome.TableFailed, Error: &p})
	}
	m.want("failure", 4*hour, stopped(checkProblem("rule 3", 1)))
	m.want("none", 5*hour, stopped(checkProblem("rule 3", 2)))
	m.want("failure", 6*hour, stopped(checkProblem("rule 4", 2)))
}

func TestAFullLoadEndsADifferenceButNotAnErrorOfVerify(t *testing.T) {
	reload := refresh(fresh("a"))
	reload.Mode = outcome.Full
	m := memory{T: t}
	m.want("failure", 0, verify(false, failed("a", outcome.Mismatch)))
	m.want("recovery", hour, reload)
	m.want("failure", 2*hour, verify(false, failed("a", outcome.Mismatch)))
	m.want("failure", 3*hour, verify(false, failed("a", outcome.ByteCap)))
	m.want("none", 4*hour, reload)
}

func TestATableThatComesBackDiffersAnew(t *testing.T) {
	m := memory{T: t}
	m.want("none", 0, refresh(fresh("a")))
	m.want("failure", 0, verify(false, failed("a", outcome.Mismatch)))
	without := refresh(fresh("b"))
	without.AllTablesKnown = true
	m.want("warning", hour, without)
	m.want("failure", 2*hour, verify(false, failed("a", outcome.Mismatch)))
}

func TestAClaimHoldsOnlyOtherRunsAndLapses(t *testing.T) {
	var s incident.State
	s.Claim([]string{"news"}, "first", start)
	m := memory{t, s.Encode()}
	s = m.open()
	got := []bool{
		s.IsClaimed("news", "second", start),
		s.IsClaimed("news", "first", start),
		s.IsClaimed("other news", "second", start),
		s.IsClaimed("news", "second", start.Add(time.Minute)),
	}
	if diff := cmp.Diff([]bool{true, false, false, false}, got); diff != "" {
		t.Error(diff)
	}
}

func TestATableThatLeftIsForgotten(t *testing.T) {
	m := memory{T: t}
	m.want("failure", 0, refresh(failed("gone", outcome.Timeout)))
	m.want("none", 91*day, refresh(fresh("a")))
	if strings.Contains(m.text, "gone") {
		t.Errorf("the state is still %s", m.text)
	}
}

func TestAnUntoldDifferenceNeverLapsesAndIsStillNews(t *testing.T) {
	differing := verify(false, outcome.Table{Table: "a", Status: outcome.Differs, Error: &outcome.Problem{Kind: outcome.Mismatch}})
	var s incident.State
	s.NoteDifferences(differing, start)
	m := memory{t, s.Encode()}
	m.want("none", 100*day, refresh(fresh("a")))
	m.want("failure", 101*day, verify(false, failed("a", outcome.Timeout)))
	m.want("failure", 102*day, differing)
	m.want("none", 300*day, refresh(fresh("a")))
	if s = m.open(); !s.DiffersSince("a").Equal(start) {
		t.Errorf("it differs since %s, want %s", s.DiffersSince("a"), start)
	}

	s.NoteDifferences(verify(false, outcome.Table{Table: "a", Status: outcome.Matches}), start.Add(301*day))
	if !s.DiffersSince("a").IsZero() {
		t.Error("an untold match ended no difference")
	}
}
