package metrics

import (
	"context"
	"crypto/sha256"
	"fmt"
	"regexp"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

// The cache holds at most maxCached results of maxCachedBytes each, which is 64 MiB.
const (
	maxCached      = 256
	maxCachedBytes = 256 << 10
	cellOverhead   = 16
)

// Cache keeps results for as long as their tables do not change. BigQuery's own cache also makes
// such a query free, but each hit there is still a job, and takes about a second.
type Cache struct {
	results *lru.Cache[[sha256.Size]byte, [][]string]
}

// NewCache makes an empty cache, which may serve any number of engines and merchants.
func NewCache() *Cache {
	results, _ := lru.New[[sha256.Size]byte, [][]string](maxCached) // only a size below 1 is an error
	return &Cache{results}
}

// versions remembers each table's metadata for the life of an engine.
type versions struct{ reads sync.Map }

func (e *Engine) describe(ctx context.Context, ref schema.Ref) (schema.Object, error) {
	read, _ := e.versions.reads.LoadOrStore(ref, sync.OnceValues(func() (schema.Object, error) {
		return e.BQ.Table(ctx, ref)
	}))
	return read.(func() (schema.Object, error))()
}

var readsClock = regexp.MustCompile(`(?i)\bCURRENT_(DATE|TIME)|\bRAND\b`)

// cacheKey names a query and the state of all that it reads. It is taken before the query runs, so a
// result is never older than its key. What cannot be told from metadata is not cached.
func (e *Engine) cacheKey(ctx context.Context, query Query) (key [sha256.Size]byte, ok bool) {
	if e.Cache == nil || readsClock.MatchString(query.SQL) {
		return key, false
	}
	estimate, err := e.BQ.DryRun(ctx, query.SQL) // it sees through views and subqueries
	if err != nil {
		return key, false
	}
	refs := estimate.Tables
	for _, name := range query.Tables {
		refs = append(refs, e.Target.Ref(name))
	}
	states := map[string]string{}
	for _, ref := range refs {
		table, err := e.describe(ctx, ref)
		if err != nil || table.Streaming || (table.IsView() && table.SQL == "") {
			return key, false
		}
		states[ref.String()] = table.ETag + table.Modified.String()
		if table.IsView() { // a view may read the clock, or another view that has been replaced
			states["hour"] = e.Now.Truncate(time.Hour).UTC().String()
		}
	}
	return sha256.Sum256(fmt.Append(nil, query.SQL, states)), true
}
