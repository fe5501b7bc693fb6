package manifest

import "github.com/bqflat/bqflat/internal/config"

// Metrics are one merchant's figures and dashboards, with the variables filled in.
type Metrics struct {
	// TimeZone is where the merchant's days begin and end.
	TimeZone string `json:"time_zone,omitempty"`
	// Currency is that of the sets which have no column for it, or "" if it is not known.
	Currency   string             `json:"currency,omitempty"`
	Sets       []config.MetricSet `json:"sets,omitempty"`
	Dashboards []config.Dashboard `json:"dashboards,omitempty"`
}
