package config

import "cmp"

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

// checkDetector refuses the keys of a source that do not go with its detector.
func (r *reader) checkDetector(s Source, f fields) {
	detect, lookback := f.text("detect"), f.text("lookback")
	if s.Detect == Cursor {
		if other := cmp.Or(detect, s.Log, s.Partition); other.Value != "" {
			r.mistakes.Add(other.Pos, "source %s has a `cursor`, so `detect`, `log` and `partition` do not apply: "+
				"remove them", s.Name.Value)
		}
		return
	}
	if s.KeepsDeleted {
		r.mistakes.Add(f.text("deletes").Pos, "`deletes: keep` is for a source with a `cursor`. The tables of %s "+
			"follow its log, deletions too: remove it, and keep their past with `backup:`", s.Name.Value)
	}
	if detect.Value == "watermark" {
		r.mistakes.Add(detect.Pos, "`detect: watermark` is gone, because it cost as much as the default and missed "+
			"late edits: remove the line and any `lookback`, then run `bqflat apply`")
		return
	}
	f.choice("detect")
	if lookback.Value != "" {
		r.mistakes.Add(lookback.Pos, "only a source with a `cursor` takes a `lookback`: remove it")
	}
}
