package store

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/sandbox"
	"github.com/bqflat/bqflat/internal/sandbox/sample"
)

var (
	codeBlock = regexp.MustCompile("(?s)```(\\w+)\n(.*?)```")
	prompt    = regexp.MustCompile(`(?m)^\$ `)
	// A command ends with the first line break that is outside single quotes.
	commandAndOutput = regexp.MustCompile(`(?s)^((?:[^'\n]|'[^']*')*)\n(.*)$`)
)

// reader is someone who follows docs/getting-started.md in a shell.
type reader struct {
	t   *testing.T
	dir string
	env []string
}

// newReader does the page's first step, on free ports.
func newReader(t *testing.T) *reader {
	t.Helper()
	r := &rig.Rig{T: t}
	box, err := sandbox.Start(sandbox.Options{})
	r.Must(err)
	t.Cleanup(func() { r.Must(box.Close()) })
	r.Box = box
	warehouse := r.Warehouse(sample.Options{Merchant: "DEMO", Store: true})
	r.Must(warehouse.FillStore(t.Context(), 1000, time.Date(2026, time.June, 1, 12, 0, 0, 0, time.UTC)))
	return &reader{t: t, dir: t.TempDir(), env: []string{
		"PATH=" + filepath.Dir(r.Build()) + string(os.PathListSeparator) + os.Getenv("PATH"),
		"BIGQUERY_EMULATOR_HOST=" + box.BigQueryAddr,
		"PUBSUB_EMULATOR_HOST=" + box.PubSubAddr,
	}}
}

// run checks that a command prints what is shown, where "…" stands for any text, or alone for any lines.
func (r *reader) run(command, shown string) {
	r.t.Helper()
	shell := exec.CommandContext(r.t.Context(), "sh", "-c", command)
	shell.Dir = r.dir
	shell.Env = r.env
	output, err := shell.CombinedOutput()
	if err != nil {
		r.t.Fatalf("%s: %v\n%s", command, err, output)
	}
	pattern := strings.ReplaceAll("\n"+regexp.QuoteMeta(shown), "\n…", "(?:\n.*)*")
	pattern = strings.ReplaceAll(pattern, "…", ".*")
	if !regexp.MustCompile("^" + pattern + "$").MatchString("\n" + string(output)) {
		r.t.Errorf("%s printed:\n%s\nbut the page shows:\n%s", command, output, shown)
	}
}

func TestGettingStartedShowsWhatItsCommandsPrint(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile(filepath.Join(rig.Root(), "docs", "getting-started.md"))
	if err != nil {
		t.Fatal(err)
	}
	_, steps, found := strings.Cut(string(page), "\n## 2. ")
	if !found || !prompt.MatchString(steps) {
		t.Fatal("the page has no commands after its first step")
	}
	r := newReader(t)
	for _, block := range codeBlock.FindAllStringSubmatch(steps, -1) {
		switch language, text := block[1], block[2]; language {
		case "yaml":
			r.run("cat >> bqflat.yaml <<'END'\n"+text+"END", "")
		case "console":
			for _, exchange := range prompt.Split(text, -1)[1:] {
				parts := commandAndOutput.FindStringSubmatch(exchange)
				r.run(parts[1], parts[2])
			}
		default:
			t.Fatalf("cannot follow a block of %s", language)
		}
	}
}
