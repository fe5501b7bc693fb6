package config

// Detector is how a source's changes are found.
type Detector struct {
	// Name is part of each table's definition, so it may never change.
	Name string
	// ReadsLog finds changed partitions in a change log. Otherwise the source
	// itself is read by its cursor, and changed keys are replaced.
	ReadsLog bool
}

// The detectors.
var (
	Digest = Detector{Name: "digest", ReadsLog: true}
	Cursor = Detector{Name: "cursor"}
)

// checkDetect reads `detect` and `lookback` for a source with a log, which needs neither.
func (r *reader) checkDetect(detect, lookback Text) {
	if detect.Value == "watermark" {
		r.mistakes.Add(detect.Pos, "`detect: watermark` is gone, because it cost as much as the default and missed "+
			"late edits: remove the line and any `lookback`, then run `bqflat apply`")
		return
	}
	r.choice("detect", detect, Digest.Name)
	if lookback.Value != "" {
		r.mistakes.Add(lookback.Pos, "only a source with a `cursor` takes a `lookback`: remove it")
	}
}
