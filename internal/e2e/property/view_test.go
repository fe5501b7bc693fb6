package property

import (
	"fmt"
	"slices"
)

// fault is what the view does to some keys for a while. Its SQL stays the same.
type fault string

const (
	lacks   fault = "lacks"
	doubles fault = "doubles"
	// empties takes the lines from a key.
	empties fault = "empties"
)

// viewState is how the view departs from each key's newest row.
type viewState struct {
	fault  fault
	faulty []int
	// added is what its present SQL adds to seq.
	added int
}

// leftOut are the keys that a view which filters never shows.
var leftOut = []int{0, keys}

// defineView returns the statement that makes the view. It breaks ties as newest does.
func (h *history) defineView() string {
	window, filter := "id", ""
	if h.shape.byPartition {
		window += ", part"
	}
	if h.shape.filters {
		filter = fmt.Sprintf(" AND id NOT IN (%d, %d)", leftOut[0], leftOut[1])
	}
	return fmt.Sprintf(`CREATE OR REPLACE VIEW raw.things AS
		SELECT seq + %d AS seq, id, part, IF(fault = 'empties', [], lines) AS lines
		FROM your-project.raw.log LEFT JOIN your-project.raw.faults USING (id)
		CROSS JOIN UNNEST(IF(fault = 'doubles', [1, 2], [1])) AS copy
		WHERE fault IS DISTINCT FROM 'lacks'%s
		QUALIFY ROW_NUMBER() OVER (PARTITION BY %s, copy ORDER BY RecordTime DESC, seq DESC) = 1 AND NOT IsDelete`,
		h.view.added, filter, window)
}

func (h *history) isFaulty() bool { return h.view.faulty != nil }

func (h *history) suffers(f fault, id int) bool {
	return h.view.fault == f && slices.Contains(h.view.faulty, id)
}

// misbehave gives the view a fault in all its keys, some or none, and returns the script that does the same.
func (h *history) misbehave() string {
	f := []fault{lacks, lacks, doubles, empties}[h.random.IntN(4)]
	share := []int{0, 0, 0, 20, 20, 100}[h.random.IntN(6)]
	if f == empties && !h.shape.hasOldKeys {
		f = doubles
	}
	var faulty []int
	for id := range keys + oldKeys {
		if h.random.IntN(100) < share || (f == empties && share > 0) {
			faulty = append(faulty, id)
		}
	}
	return h.setFault(f, faulty)
}

func (h *history) setFault(f fault, faulty []int) string {
	h.view.fault, h.view.faulty = f, faulty
	list := "-1"
	for _, id := range faulty {
		list += fmt.Sprint(", ", id)
	}
	return fmt.Sprintf("CREATE OR REPLACE TABLE raw.faults AS SELECT id, '%s' AS fault FROM UNNEST([%s]) AS id", f, list)
}

func (h *history) isVisible(v version) bool {
	return h.newest(v) == v && !v.marker && (!h.shape.filters || !slices.Contains(leftOut, v.id))
}

// shown is the rows that a table may hold after a refresh. It may follow a view that lacks or doubles keys, with a
// warning. It must never follow one that empties them.
func (h *history) shown() (rows []version) {
	for _, v := range h.log {
		if !h.isVisible(v) || h.suffers(lacks, v.id) {
			continue
		}
		v.seq += h.view.added
		rows = append(rows, v)
		if h.suffers(doubles, v.id) {
			rows = append(rows, v)
		}
	}
	return rows
}

// mustBeTold reports whether a refresh now has to warn or fail. A view that filters may leave out an edited key.
func (h *history) mustBeTold() bool {
	return slices.ContainsFunc(h.log, func(v version) bool {
		isLive := !slices.ContainsFunc(h.log, func(other version) bool {
			return other.id == v.id && (other.second > v.second || (other.second == v.second && other.marker))
		})
		isMissed := h.suffers(lacks, v.id) && isLive && (!h.shape.filters || v.id >= keys)
		return h.isVisible(v) && (isMissed || h.suffers(doubles, v.id))
	})
}
