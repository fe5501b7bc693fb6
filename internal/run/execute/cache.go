package execute

import (
	"context"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/manifest/discover"
)

// Cache keeps what one run has read of a dataset's metadata, until it starts
// another job there. The zero value is empty. It is for one goroutine at a time.
type Cache struct {
	rows   manifest.State
	tables map[string]schema.Table
	// toRewrite lists the models that FindEdits chose. No job changes that.
	toRewrite []string
}

func (c *Cache) forget() {
	if c != nil {
		*c = Cache{toRewrite: c.toRewrite}
	}
}

func (c *Cache) state(ctx context.Context, e Executor) (manifest.State, error) {
	var err error
	if c.rows == nil {
		c.rows, err = discover.State(ctx, e.BQ, e.Target)
	}
	return c.rows, err
}

func (c *Cache) table(ctx context.Context, e Executor, name string) (schema.Table, error) {
	if table, isKnown := c.tables[name]; isKnown {
		return table, nil
	}
	table, err := e.BQ.Table(ctx, e.Target.Ref(name))
	if err != nil {
		return schema.Table{}, err
	}
	if c.tables == nil {
		c.tables = map[string]schema.Table{}
	}
	c.tables[name] = table
	return table, nil
}
