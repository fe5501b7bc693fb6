//go:build unix

package cli_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/bqflat/bqflat/internal/cli"
)

func TestASignalStopsACommandThatIsStillReadingTheConfig(t *testing.T) {
	t.Parallel()
	endless := filepath.Join(t.TempDir(), "bqflat.yaml")
	if err := syscall.Mkfifo(endless, 0o600); err != nil {
		t.Fatal(err)
	}
	writer, err := os.OpenFile(endless, os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	ctx, stop := context.WithCancel(t.Context())
	stop()
	var stderr strings.Builder
	code := cli.Main(ctx, []string{"files", "--config", endless}, func(string) string { return "" }, io.Discard, &stderr)
	if code == 0 || !strings.Contains(stderr.String(), "Stopped") {
		t.Errorf("exit code %d: %s", code, &stderr)
	}
}
