package incident

import (
	"context"
	"errors"
	"fmt"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// Table holds no rows: the state is in its descriptions. Metadata is free to read
// and write, has an ETag, and needs no job, so it still works when the failure
// is that no job can run.
const Table = manifest.AlertTable

// Stored is a dataset's state as it was read.
type Stored struct {
	ref    schema.Ref
	table  schema.Table
	exists bool
}

// Read fetches a dataset's state.
func Read(ctx context.Context, c *warehouse.Client, target config.Target) (Stored, error) {
	ref := target.Ref(Table)
	table, err := c.Table(ctx, ref)
	if warehouse.IsNotFound(err) && !warehouse.IsMissingDataset(err) {
		return Stored{ref: ref}, nil
	}
	return Stored{ref: ref, table: table, exists: true}, err
}

// State decodes it.
func (s Stored) State() (State, error) {
	text, err := unpack(s.table)
	if err != nil {
		return State{}, err
	}
	return Decode(text)
}

// ErrStale means that nothing was saved, and that the state has to be read again.
var ErrStale = errors.New(Table + " has changed since it was read")

// Replace saves a state in place of the one that was read.
func (s Stored) Replace(ctx context.Context, c *warehouse.Client, state State) error {
	if !s.exists {
		type row struct {
			Unused string `bigquery:"unused"`
		}
		if err := warehouse.Create[row](ctx, c, s.ref, "", ""); err != nil {
			return err
		}
		return ErrStale // another run may have made it first
	}
	text := state.Encode()
	if old, _ := unpack(s.table); text == old {
		return nil
	}
	description, columns := pack(text)
	err := c.SetDescriptions(ctx, s.ref, description, columns, s.table.ETag)
	if warehouse.IsStale(err) {
		return ErrStale
	}
	return err
}

// Tries is how often a run starts again from what another run has saved.
const Tries = 5

// Update applies change to a dataset's state and saves the result.
func Update(ctx context.Context, c *warehouse.Client, target config.Target, change func(*State)) error {
	for range Tries {
		old, err := Read(ctx, c, target)
		if err != nil {
			return err
		}
		state, _ := old.State() // text that is not a state has been reported, and is replaced
		change(&state)
		if err := old.Replace(ctx, c, state); !errors.Is(err, ErrStale) {
			return err
		}
	}
	return fmt.Errorf("%s changed each of the %d times that it was read", Table, Tries)
}
