package report

import (
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/bqflat/bqflat/internal/cli"
	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/sandbox/faults"
)

// screen is a buffer with the descriptor of a terminal.
type screen struct {
	rig.Buffer
	terminal *os.File
}

func (s *screen) Fd() uintptr { return s.terminal.Fd() }

func TestOnATerminalARunPrintsProgressAndNoJSON(t *testing.T) {
	r := withOrders(t)
	apply(r, itemsConfig)
	deny(r, faults.Match{Method: http.MethodPost, Path: "/insertAll"}, "your-project.ultracart_flat.refresh_runs")
	terminal, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
	r.Must(err)
	defer terminal.Close()
	s := screen{terminal: terminal}
	cli.Main(t.Context(), []string{"run"}, r.Getenv, &s, &s)
	want := regexp.MustCompile(`^\[ *\d+ s\] ultracart_flat: working on items
\[ *\d+ s\] warning: could not save the history \(dataset: ultracart_flat, error: Access Denied.*\)
ultracart_flat.items +unchanged.*
ok: incremental run, .* billed
$`)
	if !want.MatchString(s.String()) {
		t.Errorf("it printed:\n%s", s.String())
	}
	if log := r.CLI("run").Stderr; !strings.Contains(log, `"event":"outcome"`) || strings.Contains(log, "working on") {
		t.Errorf("elsewhere it logged:\n%s", log)
	}
}
