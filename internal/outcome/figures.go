package outcome

import (
	"encoding/json"
	"time"
)

// Figures are the digests and the news of watches that a run sends. They name no recipient:
// the subscriber takes those from its own config.
type Figures struct {
	Digests []Digest `json:"digests,omitempty"`
	Watches []Watch  `json:"watches,omitempty"`
	// FiguresBytesBilled is what asking for them billed, also when there was no news.
	FiguresBytesBilled int64 `json:"figures_bytes_billed,omitempty"`
}

// IsEmpty reports whether there is nothing to send.
func (f Figures) IsEmpty() bool { return len(f.Digests)+len(f.Watches) == 0 }

// Subject says what a digest or a watch is about.
type Subject struct {
	// ID is the same for each copy of one message, whichever run published it.
	ID       string `json:"id"`
	Name     string `json:"name"`
	Dataset  string `json:"dataset"`
	Merchant string `json:"merchant,omitempty"`
	// Period is in words, and in the merchant's time zone.
	Period string `json:"period"`
	// URL is a dashboard, if the pages' address is known.
	URL string `json:"url,omitempty"`
}

// Digest is one merchant's figures for one time of a schedule.
type Digest struct {
	Subject
	// Due is that time on the merchant's wall clock, laid out as DueLayout.
	Due    string        `json:"due,omitempty"`
	Groups []FigureGroup `json:"groups"`
	// Notes say what limits the figures, and AsOf when their stalest table was refreshed.
	Notes []string  `json:"notes,omitempty"`
	AsOf  time.Time `json:"as_of,omitzero"`
	// DashboardGzip is the dashboard's HTML file. Only the Pub/Sub message has it.
	DashboardGzip []byte `json:"dashboard_gzip,omitempty"`
}

// DueLayout is the layout of a digest's Due.
const DueLayout = "2006-01-02T15:04"

// FigureGroup is a part of a digest, such as the month so far.
type FigureGroup struct {
	Title string `json:"title"`
	// Against is the earlier period, in words.
	Against string   `json:"against,omitempty"`
	Figures []Figure `json:"figures"`
}

// Figure is one number, and the number that it is compared with. Each comes exact, and as people read it.
type Figure struct {
	Measure     string      `json:"measure"`
	Label       string      `json:"label"`
	Value       json.Number `json:"value,omitempty"`
	Text        string      `json:"text"`
	Earlier     json.Number `json:"earlier,omitempty"`
	EarlierText string      `json:"earlier_text,omitempty"`
	// Change is as in +12.5%, or +1.5 pts for a percentage.
	// Trend is "better" or "worse", if the measure says which way is good.
	Change string `json:"change,omitempty"`
	Trend  string `json:"trend,omitempty"`
}

// WatchState is which side of its limit a figure has moved to.
type WatchState string

// The states of a watch.
const (
	Raised    WatchState = "raised"
	Recovered WatchState = "recovered"
)

// Watch is the news that a figure has passed its limit, or has come back.
type Watch struct {
	Subject
	State WatchState `json:"state"`
	// Figure has what is usual as its Earlier.
	Figure Figure `json:"figure"`
	// Limit is what was passed, as in "below usual". It and Message are absent from a recovery.
	Limit   string `json:"limit,omitempty"`
	Message string `json:"message,omitempty"`
	// RaisedAt is when the incident that a recovery ends began.
	RaisedAt time.Time `json:"raised_at,omitzero"`
}
