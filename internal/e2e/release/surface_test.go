package release

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/bigquery"
	"google.golang.org/api/iterator"

	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/migrate"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/report/doctor"
	"github.com/bqflat/bqflat/internal/report/status"
)

// wantAll checks that today's list has everything that the release's had.
func wantAll(t testing.TB, today, released []string) {
	t.Helper()
	for _, item := range released {
		if !slices.Contains(today, item) {
			t.Errorf("the release had %q, which is not among %q", item, today)
		}
	}
}

// fieldsOf lists the values in a JSON document by path and type, as in "tables[].status string".
func fieldsOf(t testing.TB, document string) []string {
	t.Helper()
	var fields []string
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch v := value.(type) {
		case map[string]any:
			for key, member := range v {
				walk(strings.TrimPrefix(path+"."+key, "."), member)
			}
		case []any:
			for _, element := range v {
				walk(path+"[]", element)
			}
		case string:
			fields = append(fields, path+" string")
		case float64:
			fields = append(fields, path+" number")
		case bool:
			fields = append(fields, path+" boolean")
		}
	}
	walk("", decode[any](t, document))
	return slices.Compact(slices.Sorted(slices.Values(fields)))
}

// command is a command line, and how the release answered it.
type command struct {
	// SQL runs first.
	SQL  string
	Env  map[string]string
	Args string

	Exit         int
	Says, Fields []string
}

func (c command) check(r *rig.Rig) {
	if c.SQL != "" {
		r.SQL(c.SQL)
	}
	expand := strings.NewReplacer("$DIR", r.Dir).Replace
	for name, value := range c.Env {
		defer r.Setenv(name, r.Getenv(name))
		r.Setenv(name, expand(value))
	}
	args := strings.Fields(c.Args)
	for i := range args {
		args[i] = expand(args[i])
	}
	ctx, cancel := context.WithTimeout(r.T.Context(), 5*time.Minute) // ends a `serve` that should have refused
	defer cancel()
	result := r.CLIContext(ctx, args...)
	if result.Code != c.Exit {
		r.T.Fatalf("bqflat %s: exit code %d, want %d\n%s%s", c.Args, result.Code, c.Exit, result.Stdout, result.Stderr)
	}
	r.WantText(result.Stdout+result.Stderr, c.Says...)
	if c.Fields != nil {
		wantAll(r.T, fieldsOf(r.T, result.Stdout), c.Fields)
	}
}

func TestCommandsKeepTheirVariablesKeysExitCodesAndFields(t *testing.T) {
	eachRelease(t, func(t *testing.T, v Release) {
		r := v.Restore(t)
		if v == Store {
			AddBackups(r)
			r.Must(os.Mkdir(filepath.Join(r.Dir, "new"), 0o755))
		}
		for _, c := range decode[[]command](t, v.Read(t, "surface/commands.json")) {
			t.Logf("bqflat %s %v", c.Args, c.Env)
			c.check(r)
		}
	})
}

func TestCommandsKeepTheirFlags(t *testing.T) {
	eachRelease(t, func(t *testing.T, v Release) {
		r := rig.New(t)
		global := v.lines(t, "surface/global-flags.txt")
		for _, line := range v.lines(t, "surface/flags.txt") {
			r.WantExit(0, slices.Concat(strings.Fields(line), global, []string{"--help"})...)
		}
		// --help stops a command from running, but does not excuse what is unknown.
		r.WantExit(2, "run", "--nonsense", "--help")
		r.WantExit(2, "nonsense", "--help")
	})
}

// request is an HTTP request, and how the release answered it.
type request struct {
	// SQL runs first.
	SQL                  string
	Method, Target, Body string
	Headers              map[string]string

	Status       int
	Says, Fields []string
}

func (q request) check(r *rig.Rig, url string) {
	if q.SQL != "" {
		r.SQL(q.SQL)
	}
	if id, isRun := strings.CutPrefix(q.Target, "/runs/"); isRun && q.Status == http.StatusOK {
		// The time in a stored run's id has moved with the run.
		random := id[strings.LastIndex(id, "_"):]
		q.Target = "/runs/" + r.SQL("SELECT run_id FROM ultracart_flat.refresh_runs WHERE ENDS_WITH(run_id, '" + random + "')")[0]
	}
	sent, err := http.NewRequestWithContext(r.T.Context(), q.Method, url+q.Target, strings.NewReader(q.Body))
	r.Must(err)
	for name, value := range q.Headers {
		sent.Header.Set(name, value)
	}
	response, err := http.DefaultClient.Do(sent)
	r.Must(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	r.Must(err)
	if response.StatusCode != q.Status {
		r.T.Fatalf("%s %s: status %d, want %d\n%s", q.Method, q.Target, response.StatusCode, q.Status, body)
	}
	r.WantText(string(body), q.Says...)
	if q.Fields != nil {
		wantAll(r.T, fieldsOf(r.T, string(body)), q.Fields)
	}
}

func TestRoutesKeepTheirParametersAndStatuses(t *testing.T) {
	t.Parallel()
	program := rig.New(t).Build()
	for v := range checksums {
		t.Run(string(v), func(t *testing.T) {
			r := v.Restore(t)
			server := r.StartServer(program)
			for _, q := range decode[[]request](t, v.Read(t, "surface/requests.json")) {
				q.check(r, server.URL)
			}
		})
	}
}

// wantKept checks that today's type reads and writes every field of a released document.
func wantKept[T any](t *testing.T, released string) {
	t.Helper()
	today, err := json.Marshal(decode[T](t, released))
	if err != nil {
		t.Fatal(err)
	}
	wantAll(t, fieldsOf(t, string(today)), fieldsOf(t, released))
}

func TestTheOutcomeKeepsItsFields(t *testing.T) {
	wantKept[outcome.Outcome](t, Flat.Read(t, "surface/outcome.json"))
}

// The release's types had these fields too. None of the recorded commands shows them.
func TestReportsKeepTheirRareFields(t *testing.T) {
	const problem = `"kind": "not_found", "message": "m", "fix": "f"`
	const cost = `{"monthly": {"bytes_billed": 1, "usd": 0.5}}`
	wantKept[status.Status](t, `{"cost": `+cost+`, "datasets": [{
		"cost": `+cost+`,
		"error": {`+problem+`},
		"unread": [{"part": "history", `+problem+`}],
		"runs": [{"tables": {"orders": "refreshed"}}]
	}]}`)
	wantKept[doctor.Report](t, `{"notes": [{"dataset": "d", "message": "m"}]}`)
	wantKept[migrate.Dataset](t, `{
		"error": {`+problem+`},
		"changes": [{"save_as": "saved"}],
		"failed": [{"table": "s", "status": "failed", "error": {`+problem+`}}]
	}`)
}

func TestANewDatasetGetsTheSameProcedures(t *testing.T) {
	t.Parallel()
	r := Flat.WithSources(t)
	r.Apply()
	handWritten := func(signature string) bool { return strings.HasPrefix(signature, "refresh_order_count(") }
	wantAll(t, signatures(r), slices.DeleteFunc(Flat.lines(t, "surface/procedures.txt"), handWritten))
}

// signatures lists the dataset's procedures. A CALL is positional, so parameters' names are left out.
func signatures(r *rig.Rig) []string {
	var all []string
	routines := r.BQ.Dataset(rig.Dataset).Routines(r.T.Context())
	for {
		routine, err := routines.Next()
		if errors.Is(err, iterator.Done) {
			return all
		}
		r.Must(err)
		stored, err := routine.Metadata(r.T.Context())
		r.Must(err)
		var types []string
		for _, argument := range stored.Arguments {
			types = append(types, typeName(argument.DataType))
		}
		all = append(all, fmt.Sprintf("%s(%s)", routine.RoutineID, strings.Join(types, ", ")))
	}
}

func typeName(t *bigquery.StandardSQLDataType) string {
	if t.ArrayElementType != nil {
		return "ARRAY<" + typeName(t.ArrayElementType) + ">"
	}
	return t.TypeKind
}
