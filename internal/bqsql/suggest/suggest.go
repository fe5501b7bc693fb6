// Package suggest words the hint that follows an unknown name.
package suggest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// How many valid names a hint lists: beside a suggestion, and without one.
const (
	maxBeside = 12
	maxListed = 40
)

// Nearest returns the valid name that name is most likely a slip for, or "" if
// none is near. Letter case is no slip.
func Nearest(name string, valid []string) string {
	best := ""
	bestCost := 0
	for _, candidate := range valid {
		cost, isNear := distance(strings.ToLower(name), strings.ToLower(candidate))
		if isNear && (best == "" || cost < bestCost) {
			best = candidate
			bestCost = cost
		}
	}
	return best
}

// distance counts the edits between two names. They are near if one letter in
// four is wrong, two have changed places, or the end was left off.
func distance(name, valid string) (edits int, isNear bool) {
	const longest = 300 // no valid name is longer, and the distance is quadratic
	if len(name) > longest || len(valid) > longest {
		return 0, name == valid
	}
	edits = levenshtein.ComputeDistance(name, valid)
	length := max(len(name), len(valid))
	letters := func(word string) []byte { return slices.Sorted(slices.Values([]byte(word))) }
	isSwap := edits == 2 && slices.Equal(letters(name), letters(valid))
	isCut := len(name) >= 3 && strings.HasPrefix(valid, name)
	return edits, isSwap || isCut || (edits < length && edits <= max(1, length/4))
}

// Hint suggests a valid name if one is near, and lists the valid names unless
// the suggestion is one of many. It ends a message.
func Hint(name string, valid []string) string {
	nearest := Nearest(name, valid)
	switch {
	case len(valid) == 0:
		return "there are none to choose from"
	case nearest == "":
		return "write one of: " + Some(valid, maxListed)
	case len(valid) == 1 || len(valid) > maxBeside:
		return fmt.Sprintf("did you mean %q?", nearest)
	default:
		return fmt.Sprintf("did you mean %q? (valid: %s)", nearest, strings.Join(valid, ", "))
	}
}

// Some lists names up to a limit, and counts the rest.
func Some(names []string, most int) string {
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
