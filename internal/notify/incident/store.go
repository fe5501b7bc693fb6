package incident

import (
	"cmp"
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
	// State is healthy if there is Damage: text that is not a state.
	State  State
	Damage error

	ref                  schema.Ref
	table                schema.Object
	hasTable, hasDataset bool
	journal              journal
}

// Read fetches a dataset's state.
func Read(ctx context.Context, c *warehouse.Client, target config.Target) (Stored, error) {
	ref := target.Ref(Table)
	table, err := c.Table(ctx, ref)
	if err != nil && !warehouse.IsNotFound(err) {
		return Stored{}, err
	}
	s := Stored{ref: ref, table: table, hasTable: err == nil, hasDataset: !warehouse.IsMissingDataset(err)}
	text, unpackErr := unpack(table)
	s.State, err = Decode(text)
	s.Damage = cmp.Or(unpackErr, err)
	journal, err := readJournal(ctx, c, ref, s.State.LastSuccess())
	switch {
	case err != nil && !s.hasDataset:
		return Stored{}, err
	case err != nil:
		return s, nil // all that is lost is the news of a recovery
	}
	s.journal = journal
	whileMissing, _ := Decode(journal.text) // only bqflat writes it
	if !s.hasDataset {
		s.State = whileMissing
	}
	for key, r := range whileMissing.records { // they are newer than what the dataset holds
		s.State.set(key, r)
	}
	return s, nil
}

// ErrStale means that nothing was saved, and that the state has to be read again.
var ErrStale = errors.New(Table + " has changed since it was read")

// Save stores s.State in place of the one that was read.
func (s Stored) Save(ctx context.Context, c *warehouse.Client) error {
	if !s.hasDataset {
		return s.journal.append(ctx, c, s.State)
	}
	if err := s.replaceTable(ctx, c, s.State.Encode()); err != nil {
		return err
	}
	if err := s.journal.append(ctx, c, State{}); !errors.Is(err, ErrStale) { // or another run has ended it
		return err
	}
	return nil
}

func (s Stored) replaceTable(ctx context.Context, c *warehouse.Client, text string) error {
	if old, _ := unpack(s.table); text == cmp.Or(old, State{}.Encode()) {
		return nil
	}
	if !s.hasTable {
		type row struct {
			Unused string `bigquery:"unused"`
		}
		if err := warehouse.Create[row](ctx, c, s.ref, "", ""); err != nil {
			return err
		}
		return ErrStale // another run may have made it first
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
		stored, err := Read(ctx, c, target)
		if err != nil {
			return err
		}
		change(&stored.State) // text that is not a state has been reported, and is replaced
		if err := stored.Save(ctx, c); !errors.Is(err, ErrStale) {
			return err
		}
	}
	return fmt.Errorf("%s changed each of the %d times that it was read", Table, Tries)
}
