package jobs_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/outcome"
)

type logLine struct {
	Time                             time.Time
	Severity, Message, Event, Status string
	Trace                            string            `json:"logging.googleapis.com/trace"`
	Labels                           map[string]string `json:"logging.googleapis.com/labels"`
	Outcome                          *outcome.Outcome
}

// logLines reads a log, each line of which Cloud Logging must understand.
func (w world) logLines(log string) []logLine {
	w.T.Helper()
	var lines []logLine
	for text := range strings.Lines(log) {
		var line logLine
		err := json.Unmarshal([]byte(text), &line)
		known := line.Severity == "INFO" || line.Severity == "WARNING" || line.Severity == "ERROR"
		if err != nil || !known || line.Message == "" || line.Time.IsZero() {
			w.T.Fatalf("not a line for Cloud Logging (%v): %s", err, text)
		}
		lines = append(lines, line)
	}
	if len(lines) == 0 {
		w.T.Fatal("the log is empty")
	}
	return lines
}

func TestExitCodesAndJSON(t *testing.T) {
	w := stocked(t)
	w.Config(itemsConfig)
	w.Apply()
	w.procedure("broken", "SELECT ERROR('no luck')")
	w.SQL(unseenEdit)
	for _, c := range []struct {
		args      string
		code      int
		published int
		text      string
	}{
		{"items", 0, 1, "unchanged"},
		{"broken", 1, 1, "no luck"},
		{"itmes", 2, 0, `did you mean "items"`},
		{"--mode sideways", 2, 0, "incremental, full"},
		{"--timeout soon", 2, 0, "--timeout"},
		{"--mode verify", 3, 1, "--mode repair"},
	} {
		args, before := strings.Fields("run "+c.args), len(w.Published())
		text, asJSON := w.CLI(args...), w.CLI(append(args, "--json")...)
		equal(t, c.args+": exit codes", []int{c.code, c.code}, []int{text.Code, asJSON.Code})
		equal(t, c.args+": published", 2*c.published, len(w.Published())-before)
		w.WantText(text.Stdout, c.text)
		var o outcome.Outcome
		w.Must(json.Unmarshal([]byte(asJSON.Stdout), &o))
		equal(t, c.args+": ok", c.code == 0, o.Status == outcome.OK)
		equal(t, c.args+": trigger", outcome.CLI, o.Trigger)
		w.logLines(asJSON.Stderr)
	}
}

func TestACloudRunJobPublishesItsRefusals(t *testing.T) {
	w := empty(t)
	w.procedure("sales", "SELECT 1")
	w.WantExit(2, "run", "--moed", "full")
	w.wantAlerts()

	w.Setenv("CLOUD_RUN_JOB", "nightly")
	w.WantExit(2, "run", "--moed", "full")
	w.WantExit(2, "run", "sails")
	w.WantExit(0, "run", "sales")
	w.wantAlerts("failure", "failure", "recovery")
	equal(t, "trigger", outcome.Job, w.Published()[0].Trigger)
}

// serve starts `bqflat serve` and returns when it answers.
func (w world) serve(program string) (*rig.Process, *rig.Instance) {
	w.T.Helper()
	p := w.StartServer(program)
	client := w.Serve() // only its Post is used
	client.URL = p.URL
	return p, client
}

func (w world) wantCancelled(o outcome.Outcome) {
	w.T.Helper()
	w.WantText(w.problem(o, outcome.Cancelled).Message, "told to stop", "was cancelled")
	equal(w.T, "published", []outcome.Outcome{o}, w.Published())
	job, err := w.BQ.JobFromID(w.T.Context(), o.Tables[0].JobID)
	w.Must(err)
	if status := job.LastStatus(); !status.Done() || status.Err() == nil {
		w.T.Errorf("the job was not cancelled: %+v", status)
	}
	w.WantRows(linesSQL)
}

func TestTheRealProgram(t *testing.T) {
	program := empty(t).Build()

	t.Run("run cancels and publishes at SIGTERM", func(t *testing.T) {
		w := handwritten(t)
		reached, _ := w.Hold(commit)
		p := w.Start(program, "run", "--mode", "full", "--json")
		w.await(reached, "the commit")
		equal(t, "exit code", 1, p.Terminate())
		var o outcome.Outcome
		w.Must(json.Unmarshal([]byte(p.Stdout.String()), &o))
		w.wantCancelled(o)
	})

	t.Run("serve cancels, publishes and replies at SIGTERM", func(t *testing.T) {
		w := handwritten(t)
		reached, _ := w.Hold(commit)
		w.Setenv("FUNCTION_TARGET", "Refresh") // left over from trying the function, it changes no route
		p, client := w.serve(program)
		const trace = "0123456789abcdef0123456789abcdef"
		running := w.start(client, http.StatusServiceUnavailable, "mode=full", "X-Cloud-Trace-Context", trace+"/1;o=1", "Function-Execution-Id", "abc123")
		w.await(reached, "the commit")
		equal(t, "exit code", 0, p.Terminate())
		o := running()
		w.wantCancelled(o)

		lines := w.logLines(p.Stderr.String())
		last := lines[len(lines)-1]
		equal(t, "last log line", logLine{
			Time: last.Time, Severity: "ERROR", Message: "full run failed", Event: "run_finished", Status: "failed",
			Trace: "projects/your-project/traces/" + trace, Labels: map[string]string{"execution_id": "abc123"},
		}, last)
		equal(t, "the outcome in the log", &o, lines[len(lines)-2].Outcome)
	})

	t.Run("a run ends before the platform's deadline", func(t *testing.T) {
		t.Parallel()
		var w world
		var o outcome.Outcome
		var platform time.Duration
		rig.ExpireWhileHeld(t, func(limit time.Duration) <-chan struct{} {
			w, platform = another(t), 8*limit
			w.procedure("sales", "SELECT 'slow'")
			reached, _ := w.Hold("'slow'")
			w.Setenv("CLOUD_RUN_TIMEOUT_SECONDS", fmt.Sprint(platform.Seconds()))
			_, client := w.serve(program)
			o = w.post(client, http.StatusGatewayTimeout, "", "")
			return reached
		})
		w.WantText(w.problem(o, outcome.Timeout).Message, "the function's own timeout", "was cancelled")
		sent := time.Duration(w.sent()[0].Configuration.JobTimeoutMs) * time.Millisecond
		if sent > max(platform/2, platform-20*time.Second)+time.Second {
			t.Errorf("the job may run for %s of the platform's %s", sent, platform)
		}
		w.wantAlerts("failure")
	})

	t.Run("a failure and its recovery reach Slack and email", func(t *testing.T) { failAndRecover(tally(t), program) })
}
