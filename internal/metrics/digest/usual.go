package digest

import (
	"math"
	"slices"
)

const (
	// usualDays is how far back `usual` looks, and fewestWeeks how much of that it needs.
	usualDays   = 56
	fewestWeeks = 3
	// A figure is unusual at this many spreads from its usual value, if it is also under half or over double.
	unusualSpreads = 4.8
	unusualFactor  = 2
	// countSpread is the spread of a Poisson count's square root, whatever its mean. No count is steadier.
	countSpread = 0.5
)

// side is where a figure lies in relation to a limit.
type side int

const (
	// unclear neither raises a watch nor ends its incident.
	unclear side = iota
	within
	beyond
)

// direction is 1 for `above`, and -1 for `below`.
type direction int

// usual is what a figure comes to on one weekday. It is judged by its square root, which varies
// about as much in a small store as in a large one.
type usual struct {
	value float64
	// gaps are how far the root of each earlier day lies from the median of its own weekday.
	gaps     []float64
	areWhole bool
}

// usualOf takes the figure for the same hours of each earlier day, from the day before on. NaN is unknown.
func usualOf(earlier []float64) (u usual, isKnown bool) {
	// Zeros before the first figure are from before the store opened, unless they are nearly all that there is.
	opened := len(earlier)
	for opened > 0 && earlier[opened-1] == 0 {
		opened--
	}
	if opened >= 7*fewestWeeks {
		earlier = earlier[:opened]
	}
	var weekdays [7][]float64
	for i, x := range earlier {
		if !math.IsNaN(x) {
			weekdays[(i+1)%7] = append(weekdays[(i+1)%7], x)
		}
	}
	u = usual{value: median(weekdays[0]), areWhole: true}
	for _, figures := range weekdays {
		middle := root(median(figures))
		for _, x := range figures {
			if x != 0 || middle != 0 { // days with nothing say nothing of how large a figure gets
				u.gaps = append(u.gaps, root(x)-middle)
			}
			u.areWhole = u.areWhole && x == math.Trunc(x)
		}
	}
	return u, len(weekdays[0]) >= fewestWeeks
}

// spread is the typical gap in one direction. The largest few are left out, so that a sale or an
// outage does not hide the next one.
func (u usual) spread(d direction) (spread float64) {
	var squares []float64
	for _, gap := range u.gaps {
		if gap*float64(d) >= 0 {
			squares = append(squares, gap*gap)
		}
	}
	slices.Sort(squares)
	squares = squares[:len(squares)-len(squares)/10]
	for _, square := range squares {
		spread += square / float64(len(squares))
	}
	if u.areWhole {
		return max(math.Sqrt(spread), countSpread)
	}
	return math.Sqrt(spread)
}

// judge leaves a band unclear, so that a figure near the limit does not raise and recover by turns.
// Nothing at all is never a recovery from too little, even at an hour when nothing is usual.
func (u usual) judge(x float64, d direction) side {
	gap := (root(x) - root(u.value)) * float64(d)
	limit := unusualSpreads * u.spread(d)
	factor := math.Abs(x / u.value)
	if (x < u.value) == (u.value > 0) {
		factor = 1 / factor
	}
	switch {
	case gap > limit && (factor > unusualFactor || x*u.value <= 0):
		return beyond
	case d < 0 && x == 0:
		return unclear
	case gap <= limit/2 || factor < math.Sqrt(unusualFactor):
		return within
	}
	return unclear
}

func root(x float64) float64 { return math.Copysign(math.Sqrt(math.Abs(x)), x) }

func median(figures []float64) float64 {
	if len(figures) == 0 {
		return math.NaN()
	}
	sorted := slices.Sorted(slices.Values(figures))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}
