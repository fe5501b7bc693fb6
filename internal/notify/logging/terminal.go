package logging

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"
)

// IsTerminal reports whether a person is reading w as it is written.
func IsTerminal(w io.Writer) bool {
	file, ok := w.(interface{ Fd() uintptr })
	return ok && term.IsTerminal(int(file.Fd()))
}

// NewTerminal returns a logger for a person who waits for a command's result. It
// writes progress, which is at level Debug, and warnings. It leaves out the
// events that are for monitoring, because the result says the same.
func NewTerminal(w io.Writer) *slog.Logger {
	return slog.New(terminal{w: w, mu: &sync.Mutex{}, began: time.Now()})
}

type terminal struct {
	w     io.Writer
	mu    *sync.Mutex
	began time.Time
	attrs []slog.Attr
}

func (terminal) Enabled(context.Context, slog.Level) bool { return true }

func (h terminal) Handle(_ context.Context, record slog.Record) error {
	record = record.Clone()
	record.AddAttrs(h.attrs...)
	line := fmt.Sprintf("[%3.0f s] ", record.Time.Sub(h.began).Seconds())
	if record.Level >= slog.LevelWarn {
		line += "warning: "
	}
	line += record.Message
	var details []string
	for attr := range record.Attrs {
		if attr.Key == "event" {
			return nil
		}
		details = append(details, fmt.Sprintf("%s: %s", attr.Key, attr.Value))
	}
	if details != nil {
		line += " (" + strings.Join(details, ", ") + ")"
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	_, err := fmt.Fprintln(h.w, line)
	return err
}

func (h terminal) WithAttrs(attrs []slog.Attr) slog.Handler {
	h.attrs = slices.Concat(h.attrs, attrs)
	return h
}

func (h terminal) WithGroup(string) slog.Handler { return h }
