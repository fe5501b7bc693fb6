package config

import (
	"errors"
	"regexp"
	"strings"
	"time"
)

// DefaultKeep is how long a backup lasts unless the config says otherwise.
const DefaultKeep = 30 * day

// Backup says how backups are made.
type Backup struct {
	// Scheduled is true when the file has `backup:`. A deployment then makes one each day.
	Scheduled bool
	Keep      time.Duration
	// Export is a folder in Cloud Storage, as gs://bucket/path without a final slash, or "".
	Export string
	// ExportRestricted says whether to export tables with row access policies or policy tags. It is nil if not given.
	ExportRestricted *bool
}

// Bucket is the bucket of Export, or "".
func (b Backup) Bucket() string {
	bucket, _, _ := strings.Cut(strings.TrimPrefix(b.Export, "gs://"), "/")
	return bucket
}

// Backups is the dataset that holds the target's backups.
func (t Target) Backups() Target { return t.inDataset(t.Dataset + "_backups") }

// Restored is the dataset that a restore fills unless it is in place.
func (t Target) Restored() Target { return t.inDataset("restored_" + t.Dataset) }

func (t Target) inDataset(name string) Target {
	t.Dataset = name
	return t
}

var exportFolder = regexp.MustCompile(`^gs://[a-z0-9][a-z0-9._-]{1,220}[a-z0-9](/[\w-][\w.=-]*)*$`)

// ParseExport reads the address of a folder in Cloud Storage.
func ParseExport(text string) (string, error) {
	folder := strings.TrimRight(strings.TrimSpace(text), "/")
	if !exportFolder.MatchString(folder) {
		return "", errors.New("write a folder such as gs://acme-backups/bqflat, in letters, digits, dots, dashes " +
			"and underscores. A bucket's name is in lower case, and has at least 3 characters")
	}
	return folder, nil
}

func (b *Backup) keys() Keys {
	restricted := scalar.readBy(func(r *reader, d Datum) {
		if r.text(d).Value != "" {
			b.ExportRestricted = new(r.isOn(d))
		}
	})
	return Keys{
		{"keep", parsed(&b.Keep, parseKeep), "How long a backup lasts, such as 30d"},
		{"export", parsed(&b.Export, ParseExport), "A folder in Cloud Storage for Parquet copies, as gs://bucket/path"},
		{"export_restricted", restricted, "true also exports tables with row access policies or policy tags, without those"},
	}
}

var backupSection = Key{
	"backup", Shape{Scalar: true, Keys: new(Backup).keys(), read: (*reader).backup}, "Makes a deployment back up each day",
}

// backup reads the top level's `backup:`. With nothing after it, it asks for the defaults.
func (r *reader) backup(d Datum) {
	r.config.Backup = Backup{Scheduled: d.Name.Value != "" && !d.isFalse(), Keep: DefaultKeep}
	if !d.isBool() {
		r.read(d, r.config.Backup.keys())
	}
	r.config.checkBackupDatasets(r.mistakes)
}

// parseKeep refuses a time that would leave a daily schedule without a backup, such as 3m meant as months.
func parseKeep(text string) (time.Duration, error) {
	const shortest, longest = 2 * day, 900 * day // BigQuery allows a table 1,000 clones
	keep, err := ParseDuration(text)
	if err != nil || keep < shortest || keep > longest {
		return DefaultKeep, errors.New("write a time from 2d to 900d, such as 30d or 12w")
	}
	return keep, nil
}

// checkBackupDatasets refuses a merchant whose dataset is where another's backups or restores go.
func (c *Config) checkBackupDatasets(ms *Mistakes) {
	for _, t := range c.Targets {
		for _, other := range c.Targets {
			if other.Dataset == t.Backups().Dataset || other.Dataset == t.Restored().Dataset {
				ms.Add(Pos{File: c.File}, "the dataset %s of %s is kept for backups and restores of %s: "+
					"choose another name", other.Dataset, other.Merchant, t.Dataset)
			}
		}
	}
}
