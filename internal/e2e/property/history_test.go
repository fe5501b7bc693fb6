package property

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// noon is a RecordTime well in the past.
var noon = time.Date(2024, time.April, 1, 12, 0, 0, 0, time.UTC)

// shape is a kind of source. UltraCart's views are not published, so both
// readings of "each key's newest row" are played.
type shape struct {
	partitionType string
	// byPartition keeps a key's newest row in each partition.
	byPartition bool
	// hasOldKeys adds some keys that never change, as a store has old orders. Only then can a refresh tell that
	// the view's arrays have been emptied.
	hasOldKeys bool
	// filters leaves one old key and one other out of the view for good.
	filters bool
}

// version is a row of the change log. Partition 0 is NULL.
type version struct {
	seq, id, partition, lines int
	// second is its RecordTime, from noon.
	second int
	marker bool
}

// history is a random change log.
type history struct {
	shape  shape
	random *rand.Rand
	log    []version
	seq    int
	view   viewState
}

// create returns the script that makes the source, with only its old keys.
func (h *history) create() string {
	script := fmt.Sprintf(`CREATE SCHEMA raw;
		CREATE TABLE raw.log (seq INT64, id INT64, part %s, lines ARRAY<INT64>, RecordTime DATETIME, IsDelete BOOL);
		CREATE TABLE raw.faults (id INT64, fault STRING); %s`, h.shape.partitionType, h.defineView())
	if !h.shape.hasOldKeys {
		return script
	}
	for id := keys; id < keys+oldKeys; id++ {
		h.log = append(h.log, version{seq: -id, id: id, partition: partitions, lines: 6})
	}
	return script + "; " + h.insert(h.log)
}

func (h *history) rivals(a, b version) bool {
	return a.id == b.id && (!h.shape.byPartition || a.partition == b.partition)
}

// newest is the version that the view picks in the place of v. The later arrival wins a tie.
func (h *history) newest(v version) version {
	for _, other := range h.log {
		if h.rivals(v, other) && cmp.Or(other.second-v.second, other.seq-v.seq) > 0 {
			v = other
		}
	}
	return v
}

func (h *history) partitionText(v version) string {
	switch {
	case v.partition == 0:
		return "NULL"
	case h.shape.partitionType == "DATE":
		return noon.AddDate(0, 0, -7*v.partition).Format(time.DateOnly)
	}
	return fmt.Sprint(v.partition - 2)
}

// advance makes a few things happen, and returns the script that does the same to raw.log.
func (h *history) advance() string {
	before := len(h.log)
	for range 1 + h.random.IntN(3) {
		h.log = append(h.log, h.next())
	}
	script := h.insert(h.log[before:])
	if h.random.IntN(4) == 0 {
		script += "; DELETE FROM raw.log WHERE seq IN (" + h.cleanUp() + ")"
	}
	return script
}

func (h *history) insert(versions []version) string {
	var values []string
	for _, v := range versions {
		partition := h.partitionText(v)
		if h.shape.partitionType == "DATE" && v.partition != 0 {
			partition = "'" + partition + "'"
		}
		stamp := noon.Add(time.Duration(v.second) * time.Second).Format(time.DateTime)
		values = append(values, fmt.Sprintf("(%d, %d, %s, GENERATE_ARRAY(%d, 1, -1), '%s', %t)",
			v.seq, v.id, partition, v.lines, stamp, v.marker))
	}
	return "INSERT INTO raw.log VALUES " + strings.Join(values, ", ")
}

// The keys that change are spread over the partitions. The old keys follow them, in one more.
const keys, oldKeys, partitions = 6, 5, 6

// step is the seconds between ordinary stamps. The others fall between them.
const step = 1000

// next is an edit, delete, move or new row, with an ordinary, late, future or tied stamp.
func (h *history) next() version {
	const century = 100 * 365 * 24 * 3600
	h.seq++
	v := version{
		seq: h.seq, id: h.random.IntN(keys), partition: h.random.IntN(partitions), lines: h.random.IntN(4),
		second: h.seq * step, marker: h.random.IntN(5) == 0,
	}
	stamp := h.random.IntN(20)
	switch {
	case stamp < 3:
		v.second -= step*h.random.IntN(12) + h.seq
	case stamp == 3:
		v.second += century
	}
	if i := slices.IndexFunc(h.log, func(old version) bool { return old.id == v.id }); i >= 0 {
		old := h.newest(h.log[i])
		if h.random.IntN(3) > 0 {
			v.partition = old.partition
		}
		// Only a tie or another future stamp can change a row from the future.
		if stamp > 15 {
			v.second = old.second
		} else if stamp > 9 && old.second > century/2 {
			v.second += century
		}
	}
	return v
}

// visitOldKeys adds a key to the partition of the old keys, deletes one that it has added, or both.
func (h *history) visitOldKeys() string {
	before := len(h.log)
	write := func(id int, marker bool) {
		h.seq++
		h.log = append(h.log, version{
			seq: h.seq, id: id, partition: partitions, lines: 4 + h.random.IntN(8), second: h.seq * step, marker: marker,
		})
	}
	added := slices.IndexFunc(h.log, func(v version) bool { return v.id >= keys+oldKeys && h.isVisible(v) })
	if added >= 0 && h.random.IntN(3) > 0 {
		write(h.log[added].id, true)
	}
	if len(h.log) == before || h.random.IntN(2) == 0 {
		write(keys+oldKeys+h.seq, false)
	}
	return h.insert(h.log[before:])
}

// cleanUp drops superseded versions, and markers with all that they hide. It returns their numbers.
func (h *history) cleanUp() string {
	dropped := []string{"0"}
	var kept []version
	for _, v := range h.log {
		if newest := h.newest(v); newest.marker || newest.second > v.second {
			dropped = append(dropped, fmt.Sprint(v.seq))
		} else {
			kept = append(kept, v)
		}
	}
	h.log = kept
	return strings.Join(dropped, ", ")
}
