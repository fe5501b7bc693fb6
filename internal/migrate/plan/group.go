package plan

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/config/ultracart"
	"github.com/bqflat/bqflat/internal/outcome"
)

// Text is several datasets' plans as a terminal shows them. Those that have the
// same changes are shown once, as the first of them has them.
func Text(plans []Plan, verbose bool) string {
	var groups [][]Plan
	index := map[string]int{}
	for _, p := range plans {
		shape := p.shape()
		if _, seen := index[shape]; !seen {
			index[shape] = len(groups)
			groups = append(groups, nil)
		}
		groups[index[shape]] = append(groups[index[shape]], p)
	}

	var b strings.Builder
	for _, group := range groups {
		b.WriteString(group[0].Text(verbose))
		if len(group) == 1 {
			continue
		}
		var datasets []string
		bytes := group[0].Bytes
		for _, p := range group[1:] {
			datasets = append(datasets, p.Dataset)
			bytes += p.Bytes
		}
		fmt.Fprintf(&b, "  The same for: %s.", strings.Join(datasets, ", "))
		if bytes > 0 {
			fmt.Fprintf(&b, " All %d are estimated to bill %s.", len(group), outcome.FormatBytes(bytes))
		}
		b.WriteString("\n")
	}
	return b.String()
}

// figure is a count of rows, the time in the name of an old copy, or the hash in a function's.
var figure = regexp.MustCompile(`the \d+ rows|__bqflat_old_\d+|_[0-9a-f]{8,16}\b`)

// shape is a plan's text without what is bound to differ between merchants.
func (p Plan) shape() string {
	p.Bytes = 0
	p.Changes = slices.Clone(p.Changes)
	for i := range p.Changes {
		p.Changes[i].Bytes = 0
	}
	own := strings.NewReplacer(p.Project+"."+p.Dataset, "", " "+p.Dataset+":", "", ultracart.Project(p.Merchant), "")
	return figure.ReplaceAllString(own.Replace(p.Text(true)), "")
}
