package incident

import (
	"cmp"
	"context"
	"fmt"
	"sort"
	"time"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// journal holds the state of a dataset while the dataset does not exist. Each version is a note in the job
// history, numbered within its week. BigQuery refuses a job id that is taken, which serves as an ETag.
type journal struct {
	// idPrefix starts the ids of this week's notes, of which there are length.
	idPrefix string
	length   int
	// text is the newest version, which may be last week's. An empty state ends the journal.
	text string
}

const (
	journalWeek = 7 * 24 * time.Hour
	maxNotes    = 1 << 12
)

// readJournal finds a dataset's journal, as far back as since, and to last week at most.
func readJournal(ctx context.Context, c *warehouse.Client, ref schema.Ref, since time.Time) (journal, error) {
	start := time.Now().UTC().Truncate(journalWeek)
	j, err := readWeek(ctx, c, ref, start)
	if err == nil && j.length == 0 && since.Before(start) {
		var earlier journal
		earlier, err = readWeek(ctx, c, ref, start.Add(-journalWeek))
		j.text = earlier.text
	}
	return j, err
}

func readWeek(ctx context.Context, c *warehouse.Client, ref schema.Ref, start time.Time) (j journal, err error) {
	j.idPrefix = fmt.Sprintf("bqflat_alerts_%s_%s_", config.Hash(ref.String()), start.Format("20060102"))
	isFree := func(number int) bool {
		text, found, noteErr := c.JobNote(ctx, fmt.Sprint(j.idPrefix, number))
		err = cmp.Or(err, noteErr)
		if found {
			j.text = text // each note that the search finds is later than the one before
		}
		return !found
	}
	if !isFree(0) {
		j.length = sort.Search(maxNotes, isFree)
	}
	return j, err
}

func (j journal) isOpen() bool { return j.text != "" && j.text != (State{}).Encode() }

func (j journal) append(ctx context.Context, c *warehouse.Client, state State) error {
	text := state.Encode()
	if (text == j.text && j.length > 0) || (!j.isOpen() && text == (State{}).Encode()) {
		return nil
	}
	added, err := c.AddJobNote(ctx, fmt.Sprint(j.idPrefix, j.length), text)
	if err == nil && !added {
		return ErrStale
	}
	return err
}
