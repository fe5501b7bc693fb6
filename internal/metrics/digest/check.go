package digest

import (
	"errors"
	"slices"
	"time"

	"github.com/bqflat/bqflat/internal/bqsql/suggest"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/metrics"
	"github.com/bqflat/bqflat/internal/outcome"
)

// Check compiles the digests and watches of a catalog's merchant. It does no I/O.
func Check(c *config.Config, catalog metrics.Catalog, now time.Time) (mistakes config.Mistakes) {
	add := func(kind string, name config.Text, err error) {
		if p, isWrong := errors.AsType[*outcome.Problem](err); isWrong {
			mistakes.Add(name.Pos, "%s %s: %s. %s", kind, name.Value, p.Message, p.Fix)
		}
	}
	boards := catalog.List().Dashboards
	for _, d := range c.Digests {
		if !d.Only.Includes(catalog.Target) {
			continue
		}
		_, _, err := compile(catalog, d, now)
		add("digest", d.Name, err)
		if d.Dashboard != "" && !slices.Contains(boards, d.Dashboard) {
			mistakes.Add(d.Name.Pos, "digest %s: there is no dashboard %.100q; %s", d.Name.Value, d.Dashboard,
				suggest.Hint(d.Dashboard, boards))
		}
	}
	for _, w := range c.Watches {
		if w.Only.Includes(catalog.Target) {
			_, err := compileWatch(catalog, w, now)
			add("watch", w.Name, err)
		}
	}
	return mistakes
}
