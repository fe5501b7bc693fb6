package backup

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// Backups are listed newest first.
type Backups []Backup

// List returns the backups in BigQuery. It runs no job.
func (s *Store) List(ctx context.Context) (Backups, error) {
	names, err := s.bq.Tables(ctx, s.target.Backups().Ref(""))
	if err != nil && !warehouse.IsNotFound(err) {
		return nil, err
	}
	isOther := func(name string) bool { return !strings.HasPrefix(name, manifestPrefix) }
	manifests := slices.DeleteFunc(slices.Clone(names), isOther)
	summaries := make([]string, len(manifests))
	errs := warehouse.Each(manifests, func(i int, name string) error {
		table, err := s.bq.Table(ctx, s.target.Backups().Ref(name))
		if warehouse.IsNotFound(err) {
			return nil // expired since it was listed
		}
		summaries[i] = table.Description
		return err
	})
	backups := parseSummaries(summaries)
	for i, b := range backups {
		for _, name := range names {
			if table, isClone := strings.CutSuffix(name, "__"+b.ID); isClone {
				backups[i].clones = append(backups[i].clones, table)
			}
		}
	}
	return backups, errors.Join(errs...)
}

// parseSummaries leaves out a text that is no backup's, such as the description of someone's own table.
func parseSummaries(summaries []string) Backups {
	backups := Backups{}
	for _, summary := range summaries {
		var b Backup
		if json.Unmarshal([]byte(summary), &b) == nil && b.ID != "" {
			backups = append(backups, b)
		}
	}
	slices.SortFunc(backups, func(a, b Backup) int { return cmp.Or(b.AsOf.Compare(a.AsOf), cmp.Compare(b.ID, a.ID)) })
	return backups
}

// Latest returns the newest whole backup of the whole dataset.
func (bs Backups) Latest() (Backup, bool) { return bs.first(Backup.IsOfEverything) }

// nameOf is what to call a backup in a command.
func (bs Backups) nameOf(b Backup) string {
	if latest, _ := bs.Latest(); latest.ID == b.ID {
		return "latest"
	}
	return b.ID
}

func (bs Backups) first(matches func(Backup) bool) (Backup, bool) {
	if at := slices.IndexFunc(bs, matches); at >= 0 {
		return bs[at], true
	}
	return Backup{}, false
}

// isMeantBy reports whether "latest", or a day, can mean the backup.
func (b Backup) isMeantBy(wanted string) bool {
	return wanted == "latest" || wanted == b.AsOf.Format(time.DateOnly)
}

// choose finds the backup that the user means: by its id, as "latest", or as the last of a day in UTC.
func (s *Store) choose(all Backups, wanted string, fromExport bool) (Backup, error) {
	choices := all.choices(s.WhereElse(fromExport))
	// Projects may share a folder of exports. Another project's are for a project that has none of its own.
	own := slices.DeleteFunc(slices.Clone(all), func(b Backup) bool { return b.Project != s.target.Project })
	if len(own) == 0 {
		own = all
	}
	b, found := all.first(func(b Backup) bool { return b.ID == wanted })
	if !found {
		b, found = own.first(func(b Backup) bool { return b.IsOfEverything() && b.isMeantBy(wanted) })
	}
	switch {
	case !found && wanted == "":
		return b, outcome.Refusal(choices, "say which backup of %s, with --backup", s.target.Dataset)
	case !found:
		return b, outcome.Refusal(choices, "%s has no backup %.100q", s.target.Dataset, wanted)
	case b.Status == Unfinished:
		return b, outcome.Refusal(choices, "the backup %s was cut short, or is still being made", b.ID)
	case b.Version > formatVersion:
		return b, outcome.Refusal("Restore it with that release.", "a later bqflat made the backup %s", b.ID)
	case b.Dataset != s.target.Dataset:
		return b, outcome.Refusal("Check --dataset and --branch.",
			"the backup %s is of %s, and not of %s", b.ID, b.Dataset, s.target.Dataset)
	}
	return b, nil
}

// WhereElse says what to try when no backup was found.
func (s *Store) WhereElse(fromExport bool) string {
	switch export := s.config.Backup.Export; {
	case fromExport:
		return fmt.Sprintf("Check the folder, --dataset and --branch: bqflat looked for %s.", s.files("index", ""))
	case export != "":
		return "Pass --from-export for those in " + export + ", or make one with `bqflat run --mode backup`."
	}
	return "Check --dataset and --branch, or make one with `bqflat run --mode backup`."
}

// choices lists the backups that can be restored.
func (bs Backups) choices(ifNone string) string {
	const most = 10
	var ids []string
	if _, found := bs.Latest(); found {
		ids = append(ids, "latest")
	}
	for _, b := range bs {
		if b.Status != Unfinished && len(ids) < most {
			ids = append(ids, b.ID)
		}
	}
	if ids == nil {
		return "There are none. " + ifNone
	}
	return fmt.Sprintf("Use one of: %s. `bqflat backups` lists them all.", strings.Join(ids, ", "))
}
