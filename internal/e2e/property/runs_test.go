package property

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/outcome"
)

// result is what a run says of each table that it set out to refresh: nil, errDrift, or why it failed.
type result map[string]error

// errDrift stands for a refresh that warned of its view.
var errDrift = errors.New("the view disagrees with its log")

// A way runs the named tables and models.
type way func(ctx context.Context, names []string) result

// anyWay is the runner, which skips models by their metadata, or CALLs from the console.
func (p *player) anyWay() way {
	if p.consoleOnly || p.random.IntN(2) == 0 {
		return p.console
	}
	return p.runner
}

// run runs the named tables and models, and compares. They may fail only with one of the excuses.
func (p *player) run(how way, names []string, excuses ...string) error {
	if p.beforeRun != "" {
		p.exec(p.beforeRun)
	}
	want := expectations{}
	for name, err := range how(p.rig.T.Context(), names) {
		switch {
		case err == nil && slices.Contains(bothTables, name) && p.history.mustBeTold():
			return fmt.Errorf("%w: %s is said to be ok", errInexact, name)
		case err == nil, errors.Is(err, errDrift) && p.history.isFaulty():
			want[name] = fresh
		case p.history.isFaulty() && mentions(err, string(outcome.RowGuard)):
			want[name] = untouched
		case mentions(err, excuses...):
			want[name] = whole
		default:
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	p.note("  expected: %v", want)
	return p.compare(want)
}

func mentions(err error, texts ...string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(err.Error(), text) })
}

// console calls the procedures in order, and stops at the first that fails.
func (p *player) console(ctx context.Context, names []string) result {
	p.note("  CALL %v", names)
	return p.call(ctx, names)
}

// call is console for any goroutine.
func (p *player) call(ctx context.Context, names []string) result {
	r := result{}
	for len(names) > 0 {
		served, sql := names[:1], "CALL ultracart_flat.refresh_"+names[0]+"(FALSE)"
		if len(names) > 1 && names[0] == "heads" && names[1] == "lines" {
			served, sql = names[:2], "CALL ultracart_flat.bqflat_refresh_things(['heads', 'lines'], FALSE, ARRAY<STRING>[])"
		}
		report, err := p.rig.TrySQL(ctx, sql)
		for _, name := range served {
			r[name] = err
			if strings.Contains(strings.Join(report, ""), "by its change log") {
				r[name] = errDrift
			}
		}
		if err != nil {
			break
		}
		names = names[len(served):]
	}
	return r
}

// runner is `bqflat run`.
func (p *player) runner(ctx context.Context, names []string) result {
	if slices.Equal(names, p.stored()) {
		return p.command(ctx, names)
	}
	return p.command(ctx, names, names...)
}

// command is `bqflat run` with arguments that select the named tables and models.
func (p *player) command(ctx context.Context, names []string, args ...string) result {
	p.note("  bqflat run %v", args)
	ended := p.rig.CLIContext(ctx, append([]string{"run", "--json"}, args...)...)
	var o outcome.Outcome
	if err := json.Unmarshal([]byte(ended.Stdout), &o); err != nil {
		p.rig.T.Fatalf("%v in: %+v", err, ended)
	}
	r := result{}
	for _, name := range names {
		r[name] = fmt.Errorf("the outcome does not have it: %w", o.Error)
	}
	for _, t := range o.Tables {
		switch {
		case t.Error != nil:
			r[t.Table] = errors.New(string(t.Error.Kind) + ": " + t.Error.Message)
		case t.Status == outcome.Skipped && o.Status == outcome.Failed:
			delete(r, t.Table)
		case slices.ContainsFunc(t.Warnings, func(w outcome.Problem) bool { return w.Kind == outcome.RowGuard }):
			r[t.Table] = errDrift
		case !p.wasEdited && slices.ContainsFunc(t.Warnings, func(w outcome.Problem) bool { return w.Kind != outcome.EmptySource }):
			r[t.Table] = fmt.Errorf("a false alarm: %+v", t.Warnings)
		case t.Status != outcome.Skipped && slices.Contains(names, t.Table):
			r[t.Table] = nil
		}
	}
	if len(args) == 0 && o.Status == outcome.OK {
		p.wasEdited = false
	}
	return r
}
