package deploy_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bqflat/bqflat/internal/e2e/alerttest"
	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/outcome"
)

const (
	config = `merchant: DEMO
backup: {keep: 7d}
viewers: [me@example.com]
tables:
  items: {from: uc_orders.items, columns: [quantity]}
steps:
  units: {file: sql/count units.sql, after: [items]}
`
	step    = "CREATE OR REPLACE TABLE {{dataset}}.units AS SELECT SUM(quantity) AS total FROM {{dataset}}.items"
	release = "v9.8.7"
	topic   = "projects/" + rig.Project + "/topics/bqflat-outcomes"
)

// A platform is a rig, and an upload that has been built as Google builds it.
type platform struct {
	*rig.Rig
	t *testing.T
	// workspace holds source, which is the upload. function and job are the two programs.
	workspace, source, function, job string
	// deploy runs `bqflat deploy` with the config, away from the repository.
	deploy func(args ...string) string
}

func build(t *testing.T) *platform {
	p := &platform{Rig: rig.New(t), t: t, workspace: t.TempDir()}
	p.File("sql/count units.sql", step)
	configFile := p.File("production.yaml", config)
	program := p.Build("-ldflags=-X " + module + "/internal/version.Version=" + release)
	p.Setenv("BQFLAT_CONFIG", configFile)
	p.deploy = func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), program, append([]string{"deploy", "--config", configFile}, args...)...)
		cmd.Dir, cmd.Env = t.TempDir(), []string{}
		return output(t, cmd)
	}

	upload := filepath.Join(t.TempDir(), "upload")
	p.deploy("--stage", upload)
	p.source = filepath.Join(p.workspace, "serverless_function_source_code")
	p.Must(os.Rename(upload, p.source))

	// Without this direct import, the buildpack generates a main that does not compile.
	imports := goTool(t, p.source, "list", "-f", "{{join .Imports ` `}}", ".")
	if !slices.Contains(imports, "github.com/GoogleCloudPlatform/functions-framework-go/functions") {
		t.Errorf("the root package imports only %q", imports)
	}
	// Its `go mod tidy` fails on an import, even a test's, that the upload lacks.
	goTool(t, p.source, "list", "-deps", "-test", "./...")

	generated, err := os.ReadFile("testdata/main.go.txt")
	p.Must(err)
	app := filepath.Join(p.source, "functions.local", "app")
	p.Must(os.MkdirAll(app, 0o755))
	p.Must(os.WriteFile(filepath.Join(app, "main.go"), generated, 0o644))
	bin := t.TempDir()
	goTool(t, p.source, "build", "-o", bin, "./functions.local/app", "./function/cmd/bqflat")
	p.function, p.job = filepath.Join(bin, "app"), filepath.Join(bin, "bqflat")
	p.WantText(output(t, exec.CommandContext(t.Context(), p.job, "version")), release)
	return p
}

// flag returns a flag's value in the line of a dry run that has the command.
func (p *platform) flag(dryRun, command, name string) string {
	p.t.Helper()
	found := regexp.MustCompile(command + ` .*?` + name + `=(?:'([^']*)|(\S*))`).FindStringSubmatch(dryRun)
	if found == nil {
		p.t.Fatalf("no %s with %s in:\n%s", command, name, dryRun)
	}
	return found[1] + found[2]
}

// environment is what a command of the dry run sets, and the way to the sandbox.
func (p *platform) environment(dryRun, command string) []string {
	return append(strings.Split(strings.TrimPrefix(p.flag(dryRun, command, "--set-env-vars"), "^|^"), "|"),
		"BIGQUERY_EMULATOR_HOST="+p.Proxy.Addr(), "PUBSUB_EMULATOR_HOST="+p.Box.PubSubAddr)
}

// A service is a running function.
type service struct {
	*exec.Cmd
	url string
	log *rig.Buffer
}

// start runs the function that a command of the dry run deploys.
func (p *platform) start(dryRun, command string, env ...string) service {
	env = slices.Concat(p.environment(dryRun, command), env, []string{
		"FUNCTION_TARGET=" + p.flag(dryRun, command, "--function"),
		"CLOUD_RUN_TIMEOUT_SECONDS=" + strings.TrimSuffix(p.flag(dryRun, command, "--timeout"), "s"),
	})
	return p.launch(exec.CommandContext(p.t.Context(), p.function), p.workspace, env)
}

// launch starts a server on a free port, and returns once it listens.
func (p *platform) launch(cmd *exec.Cmd, dir string, env []string) service {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	p.Must(err)
	address := free.Addr().(*net.TCPAddr)
	p.Must(free.Close())

	s := service{cmd, "http://" + address.String(), &rig.Buffer{}}
	s.Dir, s.Stdout, s.Stderr = dir, s.log, s.log
	s.Env = append(env, fmt.Sprint("PORT=", address.Port))
	p.Must(s.Start())
	p.t.Cleanup(func() { _ = s.Wait() }) // the end of the test's context kills it
	p.await(s, "start", func() bool {
		conn, err := net.Dial("tcp", address.String())
		return err == nil && conn.Close() == nil
	})
	return s
}

// await polls, as Cloud Run does, because another process gives no signal.
func (p *platform) await(s service, what string, done func() bool) {
	p.t.Helper()
	for limit := time.Now().Add(time.Minute); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(limit) {
			p.t.Fatalf("the function did not %s:\n%s", what, s.log)
		}
	}
}

// schedule calls a function as Cloud Scheduler does. It may be called from any goroutine.
func (p *platform) schedule(s service, body string) (status int, o outcome.Outcome) {
	request, _ := http.NewRequestWithContext(p.t.Context(), http.MethodPost, s.url, strings.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-CloudScheduler", "true")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		p.t.Errorf("%v\n%s", err, s.log)
		return 0, o
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	if err := json.Unmarshal(text, &o); err != nil {
		p.t.Errorf("%v in: %s", err, text)
	}
	return response.StatusCode, o
}

// changeOrders adds a unit to some orders.
func (p *platform) changeOrders() { p.Must(p.Demo.Resave(p.t.Context(), 3, time.Now())) }

func (p *platform) wantUnitsCounted() {
	p.t.Helper()
	p.WantRows("SELECT total FROM "+rig.Dataset+".units",
		p.SQL("SELECT SUM(i.quantity) FROM `"+p.Demo.Orders.View+"`, UNNEST(items) AS i")...)
}

// countsAsSuccess reads a log with the filter of the metric that Cloud Monitoring
// watches. Without a line that matches, it reports that runs have stopped.
func (p *platform) countsAsSuccess(dryRun, log string) bool {
	p.t.Helper()
	filter := p.flag(dryRun, "logging metrics create", "--log-filter")
	terms := regexp.MustCompile(`(NOT )?jsonPayload\.(\w+)(!?=|:\*)(\S*)`).FindAllStringSubmatch(filter, -1)
	if len(terms) == 0 {
		p.t.Fatalf("%s reads no field", filter)
	}
	return slices.ContainsFunc(strings.Split(log, "\n"), func(line string) bool {
		var fields map[string]json.RawMessage
		return json.Unmarshal([]byte(line), &fields) == nil && !slices.ContainsFunc(terms, func(term []string) bool {
			value, operator := fields[term[2]], term[3]
			holds := value != nil && (operator == ":*" || (string(value) == term[4]) == (operator == "="))
			return holds == (term[1] == "NOT ")
		})
	})
}

// runJob runs the job's program, which starts in the upload itself, and returns its log.
func (p *platform) runJob(dryRun string, args ...string) string {
	p.t.Helper()
	job := exec.CommandContext(p.t.Context(), p.job, args...)
	job.Dir, job.Env = p.source, append(p.environment(dryRun, "run jobs deploy"), "CLOUD_RUN_JOB=bqflat-job")
	log, err := job.CombinedOutput()
	if err != nil {
		p.t.Fatalf("the job, with %q: %v\n%s", args, err, log)
	}
	return string(log)
}

// wantPagesClosed starts the image's program as the service of the pages, which nobody has signed in to.
func (p *platform) wantPagesClosed(dryRun string) {
	const command = "run deploy bqflat-pages"
	args := strings.Split(p.flag(dryRun, command, "--args"), ",")
	pages := p.launch(exec.CommandContext(p.t.Context(), p.job, args...), p.source, p.environment(dryRun, command))
	for _, path := range []string{"/", "/alert", "/Refresh"} {
		response, err := http.Post(pages.url+path, "application/json", nil)
		p.Must(err)
		p.Must(response.Body.Close())
		if response.StatusCode != http.StatusUnauthorized {
			p.t.Errorf("the pages answer %s at %s", response.Status, path)
		}
	}
}

func TestTheUploadBuildsAndRunsAsGoogleWouldRunIt(t *testing.T) {
	t.Parallel()
	p := build(t)
	p.Must(p.Box.CreateTopic(topic))
	p.Must(p.Demo.Fill(t.Context(), 10, time.Now()))
	p.Apply()
	p.Apply("--branch", "try")
	dryRun := p.deploy("--dry-run", "--project", rig.Project)
	jobDryRun := p.deploy("--dry-run", "--project", rig.Project, "--job")
	p.Must(os.RemoveAll(p.Dir)) // only the upload's copies of the config and the step are left

	p.changeOrders()
	jobLog := p.runJob(jobDryRun, p.flag(jobDryRun, "run jobs deploy", "--args"))
	p.wantUnitsCounted()
	if !p.countsAsSuccess(jobDryRun, jobLog) {
		t.Errorf("the job's success is not counted:\n%s", jobLog)
	}
	others := [][]string{{"run", "--mode", "verify"}, {"run", "--mode", "backup"}, {"run", "--branch", "try"}}
	for _, args := range others {
		if p.countsAsSuccess(jobDryRun, p.runJob(jobDryRun, args...)) {
			t.Errorf("%q quiets the alarm about stale tables", args)
		}
	}

	p.wantPagesClosed(dryRun)

	slack := alerttest.NewSlack()
	defer slack.Close()
	alert := p.start(dryRun, "run deploy bqflat-alert", "SLACK_WEBHOOK_URL="+slack.URL)
	const subscribe = "subscriptions create bqflat-alerts"
	path := strings.TrimPrefix(p.flag(dryRun, subscribe, "--push-endpoint"),
		p.flag(dryRun, subscribe, "--push-auth-token-audience"))
	p.Must(p.Box.Push(topic, alert.url+path, p.flag(dryRun, subscribe, "--message-filter")))

	refresh := p.start(dryRun, "run deploy bqflat-refresh")
	modes := map[string]outcome.Mode{"bqflat-refresh": outcome.Incremental, "bqflat-repair": outcome.Repair}
	for schedule, mode := range modes {
		p.changeOrders()
		status, o := p.schedule(refresh, p.flag(dryRun, "create http "+schedule, "--message-body"))
		p.WantStatuses(o, "items refreshed", "units refreshed")
		// A step whose file was not found would bring a warning.
		if status != http.StatusOK || o.Mode != mode || o.Trigger != outcome.Scheduler || o.Alert != outcome.AlertNone {
			t.Errorf("%s: status %d, %+v", schedule, status, o)
		}
		p.wantUnitsCounted()
	}

	status, o := p.schedule(refresh, p.flag(dryRun, "create http bqflat-backup", "--message-body"))
	if status != http.StatusOK || o.Mode != outcome.Backup || !strings.HasPrefix(o.URL, "https://bqflat-pages-") {
		t.Errorf("the backup: status %d, %+v", status, o)
	}

	// Cloud Run stops an instance in the middle of a run, and Slack hears of it.
	p.changeOrders()
	held, _ := p.Hold("COMMIT")
	go func() {
		<-held
		_ = refresh.Process.Signal(syscall.SIGTERM) // the outcome shows whether it arrived
	}()
	_, o = p.schedule(refresh, "")
	p.WantStatuses(o, "items failed:cancelled", "units skipped")
	p.Must(refresh.Wait())
	if !p.countsAsSuccess(dryRun, refresh.log.String()) {
		t.Errorf("the function's success is not counted:\n%s", refresh.log)
	}
	p.await(alert, "tell Slack", func() bool { return len(slack.Messages()) > 0 })
	p.WantText(slack.Messages()[0].Body, "items", "cancelled")
	if published := p.Box.Messages(topic); len(published) != 5+len(others) {
		t.Errorf("%d runs published %d outcomes", 5+len(others), len(published))
	}
}
