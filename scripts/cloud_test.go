// Package scripts_test runs `bqflat deploy` and the smoke test against the stand-ins for gcloud
// and bq in testdata/bin.
package scripts_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

// program builds bqflat once, into a folder that TestMain makes.
var program func() (string, error)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "bqflat-scripts-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	program = sync.OnceValues(func() (string, error) {
		output, err := exec.Command("go", "build", "-o", dir, "../function/cmd/bqflat").CombinedOutput()
		if err != nil {
			return "", fmt.Errorf("%w: %s", err, output)
		}
		return filepath.Join(dir, "bqflat"), nil
	})
	m.Run()
}

// A cloud is an empty project, and a user with a clone that holds only the scripts.
type cloud struct {
	t *testing.T
	// state is the fake gcloud's folder, and repo the clone.
	state, repo string
	program     string
	env         []string
}

// A result is one run of a script.
type result struct {
	code           int
	stdout, stderr string
	// commands are the gcloud and bq commands that ran, one to a line.
	commands string
}

func newCloud(t *testing.T) *cloud {
	t.Helper()
	c := &cloud{t: t, state: t.TempDir(), repo: filepath.Join(t.TempDir(), "my clone")}
	must(t, os.CopyFS(filepath.Join(c.repo, "scripts"), os.DirFS(".")))
	tools := filepath.Join(c.repo, "scripts/testdata/bin")
	for _, tool := range []string{"gcloud", "bq"} {
		// Were one not executable, the real tool would be run.
		must(t, os.Chmod(filepath.Join(tools, tool), 0o755))
	}
	// These APIs accept everything and keep nothing.
	apis := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") }))
	t.Cleanup(apis.Close)
	bqflat, err := program()
	must(t, err)
	c.program = bqflat
	c.env = []string{
		"PATH=" + tools + string(os.PathListSeparator) + os.Getenv("PATH"),
		"FAKE_CLOUD=" + c.state,
		"BQFLAT_BIN=" + bqflat,
		"CLOUDSDK_API_ENDPOINT_OVERRIDES_MONITORING=" + apis.URL + "/",
		"CLOUDSDK_API_ENDPOINT_OVERRIDES_SERVICEUSAGE=" + apis.URL + "/",
	}
	return c
}

func (c *cloud) write(name, text string) {
	c.t.Helper()
	path := filepath.Join(c.repo, name)
	must(c.t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(c.t, os.WriteFile(path, []byte(text), 0o644))
}

// try runs a script, or else a command of the program. Leading arguments of the form NAME=value are variables.
func (c *cloud) try(script string, args ...string) result {
	c.t.Helper()
	flags := max(0, slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") }))
	log := filepath.Join(c.state, "log")
	must(c.t, os.WriteFile(log, nil, 0o644))

	var stdout, stderr strings.Builder
	runner := "bash"
	if !strings.HasSuffix(script, ".sh") {
		runner = c.program
	}
	cmd := exec.CommandContext(c.t.Context(), runner, append([]string{script}, args[flags:]...)...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = c.repo, slices.Concat(c.env, args[:flags]), &stdout, &stderr
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		c.t.Fatal(err)
	}
	return result{
		code:     cmd.ProcessState.ExitCode(),
		stdout:   stdout.String(),
		stderr:   stderr.String(),
		commands: read(c.t, log),
	}
}

func (c *cloud) tryDeploy(args ...string) result {
	c.t.Helper()
	flags := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") })
	if flags < 0 {
		flags = len(args)
	}
	return c.try("deploy", slices.Insert(slices.Clone(args), flags, "--project", "Acme")...)
}

func (c *cloud) deploy(args ...string) result {
	c.t.Helper()
	r := c.tryDeploy(args...)
	if r.code != 0 {
		c.t.Fatalf("deploy %q exited with %d:\n%s", args, r.code, r.stderr)
	}
	return r
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func has(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%s", part, text)
		}
	}
}
