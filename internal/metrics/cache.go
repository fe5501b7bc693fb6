package metrics

import (
	"context"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// The cache holds at most maxCached results of maxCachedBytes each, which is 64 MiB.
const (
	maxCached      = 256
	maxCachedBytes = 256 << 10
	cellOverhead   = 24
)

// Cache keeps results for as long as their tables do not change. BigQuery's own cache also makes
// such a query free, but each hit there is still a job, and takes about a second.
type Cache struct {
	results *lru.Cache[[sha256.Size]byte, warehouse.Grid]
}

// NewCache makes an empty cache, which may serve any number of engines and merchants.
func NewCache() *Cache {
	results, _ := lru.New[[sha256.Size]byte, warehouse.Grid](maxCached) // only a size below 1 is an error
	return &Cache{results}
}

// sizeOf estimates the bytes that a result takes in memory.
func sizeOf(grid warehouse.Grid) (size int) {
	for _, cell := range slices.Concat(grid.Rows...) {
		size += len(cell.Text) + cellOverhead
	}
	return size
}

// version is what an answer depends on in one table, view or function.
type version struct {
	// tag changes whenever the object does. It is "" if the object's rows can change without that.
	tag   string
	reads []schema.Ref
}

var readsClock = regexp.MustCompile(`(?i)\bCURRENT_(DATE|TIME)|\b(RAND|GENERATE_UUID)\b`)

// versionOf reads each object once in the life of an engine.
func (e *Engine) versionOf(ctx context.Context, ref schema.Ref) version {
	read, _ := e.versions.LoadOrStore(ref, sync.OnceValue(func() version {
		object, err := e.BQ.Object(ctx, ref)
		isOpaque := !object.Kind.HoldsRows() && (object.SQL == "" || object.OtherLanguage) // such as a Google Sheet
		if err != nil || isOpaque || object.Streaming || readsClock.MatchString(object.SQL) {
			return version{}
		}
		return version{fmt.Sprint(object.ETag, object.Modified, object.SQL), bqsql.Scan(object.SQL, ref.Project).Reads}
	}))
	return read.(func() version)()
}

// cacheKey names a query and the version of all that it reads, through any views and functions. It is taken before
// the query runs, so a result is never older than its key. What cannot be told from metadata is not cached.
func (e *Engine) cacheKey(ctx context.Context, query Query) (key [sha256.Size]byte, ok bool) {
	if e.Cache == nil || readsClock.MatchString(query.SQL) {
		return key, false
	}
	estimate, err := e.BQ.DryRun(ctx, query.SQL) // it finds the tables behind SQL that our parser cannot read
	if err != nil {
		return key, false
	}
	tags := map[string]string{}
	refs := slices.Concat(estimate.Tables, bqsql.Scan(query.SQL, e.Target.Project).Reads)
	for i := 0; i < len(refs); i++ {
		if tags[refs[i].String()] != "" {
			continue
		}
		v := e.versionOf(ctx, refs[i])
		if v.tag == "" {
			return key, false
		}
		tags[refs[i].String()], refs = v.tag, append(refs, v.reads...)
	}
	return sha256.Sum256(fmt.Append(nil, query.SQL, tags)), true
}
