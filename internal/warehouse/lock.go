package warehouse

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"cloud.google.com/go/bigquery"
	"github.com/googleapis/gax-go/v2"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

const (
	// lockRenewal stays within BigQuery's five changes to a table in ten seconds.
	lockRenewal = 2500 * time.Millisecond
	// lockLapse is how long a lock must go unrenewed for its holder to count as dead.
	lockLapse = 3 * lockRenewal
)

// ErrLocked means that a process which is still at work holds a lock.
var ErrLocked = errors.New("another process holds the lock")

// Lock takes a lock, which is an empty table that its holder keeps changing. Making a table is atomic, free and
// no job. The context ends, with ErrLocked as its cause, if another process takes the lock for abandoned.
func (c *Client) Lock(ctx context.Context, ref schema.Ref) (held context.Context, release func(), err error) {
	holder := "A lock that bqflat removes when it is done. Holder " + rand.Text()
	if err := c.takeLock(ctx, ref, holder); err != nil {
		return nil, nil, err
	}
	held, end := context.WithCancelCause(ctx)
	renewing := make(chan struct{})
	go func() {
		defer close(renewing)
		for sleep(held, lockRenewal) {
			if md, err := c.metadata(held, ref); IsNotFound(err) || (err == nil && md.Description != holder) {
				end(ErrLocked)
			} else if err == nil {
				_ = c.renewLock(held, ref, holder, md) // the next round tries again, or finds the lock lost
			}
		}
	}()
	return held, func() {
		end(nil)
		<-renewing
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lockRenewal)
		defer cancel()
		if md, err := c.metadata(ctx, ref); err == nil && md.Description == holder {
			_ = do(ctx, func(ctx context.Context) error { return c.table(ref).Delete(ctx) }) // or else it lapses
		}
	}, nil
}

func (c *Client) takeLock(ctx context.Context, ref schema.Ref, holder string) error {
	var seen string // the ETag that the lock has had since
	var since time.Time
	for {
		lock := &bigquery.TableMetadata{
			Schema:      bigquery.Schema{{Name: "unused", Type: bigquery.StringFieldType}},
			Description: holder,
		}
		err := do(ctx, func(ctx context.Context) error { return c.table(ref).Create(ctx, lock) })
		if !IsDuplicate(err) {
			return err
		}
		md, err := c.metadata(ctx, ref)
		switch {
		case IsNotFound(err):
			continue
		case err != nil, md.Description == holder: // a retry may meet the table that its first try made
			return err
		case seen == "":
			seen, since = md.ETag, time.Now()
		case seen != md.ETag:
			return ErrLocked
		case time.Since(since) > lockLapse:
			if err = c.renewLock(ctx, ref, holder, md); IsStale(err) {
				return ErrLocked
			}
			return err
		}
		if !sleep(ctx, lockRenewal/4) {
			return context.Cause(ctx)
		}
	}
}

// renewLock also makes a lock expire if it is left behind. This machine's clock may be slower than BigQuery's.
func (c *Client) renewLock(ctx context.Context, ref schema.Ref, holder string, seen *bigquery.TableMetadata) error {
	now := time.Now()
	if seen.LastModifiedTime.After(now) {
		now = seen.LastModifiedTime
	}
	update := bigquery.TableMetadataToUpdate{Description: holder, ExpirationTime: now.Add(time.Hour)}
	return c.update(ctx, ref, update, seen.ETag)
}

// sleep reports false if the context ends first.
func sleep(ctx context.Context, d time.Duration) bool { return gax.Sleep(ctx, d) == nil }
