package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bqflat/bqflat/internal/outcome"
)

// hour is one mark of a table's timeline: the worst result of that hour's runs.
type hour struct {
	Start  time.Time
	Status outcome.TableStatus
}

// timeline ends with the present hour.
func timeline(now time.Time, d Dataset, t Table) []hour {
	first := now.Truncate(time.Hour).Add((1 - timelineHours) * time.Hour)
	hours := make([]hour, timelineHours)
	for i := range hours {
		hours[i].Start = first.Add(time.Duration(i) * time.Hour)
	}
	for _, run := range d.Runs {
		status := run.Tables[t.Table]
		if len(run.Tables) == 0 && run.Error != nil {
			status = outcome.TableFailed // it never got as far as a table
		}
		if run.StartedAt.Before(first) {
			break
		}
		h := &hours[min(int(run.StartedAt.Sub(first)/time.Hour), timelineHours-1)]
		if severity(status) > severity(h.Status) {
			h.Status = status
		}
	}
	return hours
}

// peak is the most that a day billed.
func (c Cost) peak() int64 {
	return slices.MaxFunc(c.Days, func(a, b Day) int { return cmp.Compare(a.BytesBilled, b.BytesBilled) }).BytesBilled
}

// height is a day's bar, as a percentage of the peak. Whatever was billed shows.
func (d Day) height(peak int64) float64 {
	if d.BytesBilled == 0 {
		return 0
	}
	return max(100*float64(d.BytesBilled)/float64(peak), 1)
}

// summarize puts a timeline into words, for those who cannot see it.
func summarize(hours []hour) string {
	counts := map[outcome.TableStatus]int64{}
	var order []outcome.TableStatus
	for _, h := range hours {
		if counts[h.Status] == 0 && h.Status != "" {
			order = append(order, h.Status)
		}
		counts[h.Status]++
	}
	var parts []string
	for _, status := range order {
		parts = append(parts, fmt.Sprintf("%s in %s", words(status), plural(counts[status], "hour")))
	}
	return strings.Join(append(parts, "no run in "+plural(counts[""], "hour")), ", ")
}

// diagram draws a graph with one node in each row, so that it fits any width.
// A node that others read has a lane, down which its edges run.
type diagram struct {
	Width, Height int
	Points        []point
	// Edges are SVG paths.
	Edges []string
}

type point struct {
	Node Node
	X, Y int
}

// rowHeight is also in the style sheet.
const rowHeight = 32

func draw(nodes []Node) diagram {
	const (
		margin     = 8
		widestLane = 22
		widest     = 120
		bend       = 8
	)
	isRead := map[string]bool{}
	for _, n := range nodes {
		for _, read := range n.Reads {
			isRead[read] = true
		}
	}
	laneWidth := max(min(widestLane, widest/max(len(isRead), 1)), 1)
	d := diagram{Width: 2*margin + len(isRead)*laneWidth, Height: len(nodes) * rowHeight}
	x := margin
	for i, n := range nodes {
		to := point{n, x, i*rowHeight + rowHeight/2}
		for _, from := range d.Points {
			if slices.Contains(n.Reads, from.Node.Name) {
				d.Edges = append(d.Edges, fmt.Sprintf("M%d %d V%d q0 %d %d %[4]d H%[6]d",
					from.X, from.Y, to.Y-bend, bend, min(bend, laneWidth), to.X))
			}
		}
		d.Points = append(d.Points, to)
		if isRead[n.Name] {
			x += laneWidth
		}
	}
	return d
}
