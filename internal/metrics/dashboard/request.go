// Package dashboard asks a dashboard's questions side by side, and draws the answers as one page. The page is
// HTML, CSS and inline SVG, with no script: the same markup is served, saved as a file, and printed.
package dashboard

import (
	"cmp"
	"net/url"
	"slices"

	"github.com/bqflat/bqflat/internal/metrics"
)

// Request is the state of a page. Every state has an address.
type Request struct {
	Name string
	// Period and Compare are the dashboard's own if they are "".
	Period, Compare string
	Where           []metrics.Filter
	// Merchant is kept in links. The engine decides whose figures are shown.
	Merchant string
}

// ParseRequest reads the parameters of a page's address. from and to come from the page's own form.
func ParseRequest(name string, query url.Values) (r Request, err error) {
	r = Request{Name: name, Period: query.Get("period"), Compare: query.Get("compare"), Merchant: query.Get("merchant")}
	if from, to := query.Get("from"), query.Get("to"); from+to != "" {
		r.Period = from + ".." + to
	}
	r.Where, err = metrics.ParseFilters(query["where"])
	return r, err
}

func (r Request) values() url.Values {
	values := url.Values{}
	for name, value := range map[string]string{"period": r.Period, "compare": r.Compare, "merchant": r.Merchant} {
		if value != "" {
			values.Set(name, value)
		}
	}
	for _, f := range r.Where {
		values.Add("where", f.String())
	}
	return values
}

// Address is relative to any dashboard's page, so that it also works behind a proxy's prefix.
func (r Request) Address() string {
	return (&url.URL{Path: cmp.Or(r.Name, "."), RawQuery: r.values().Encode()}).String()
}

// toggled returns the state with only this value of a dimension, or without the filter if it has it already.
func (r Request) toggled(f metrics.Filter) Request {
	had := slices.Contains(r.Where, f)
	r.Where = slices.DeleteFunc(slices.Clone(r.Where), func(other metrics.Filter) bool {
		return other == f || (!had && other.Dimension == f.Dimension)
	})
	if !had {
		r.Where = append(r.Where, f)
	}
	return r
}
