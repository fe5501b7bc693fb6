package config

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

// Settings say where and how bqflat runs.
type Settings struct {
	Project, Location, Topic, Branch string
	// Dataset may hold variables. A Target has the name that results.
	Dataset string
	// Timeout is for a whole run, and MaxBytes for each job.
	Timeout  time.Duration
	MaxBytes int64
	// Remind is the time between alerts about one failure.
	Remind time.Duration
	// RetryWait is the first pause before a failed job is tried again.
	RetryWait time.Duration
	// Parallel is how many merchants are refreshed at once.
	Parallel int
	// URL is where people open the status page. It has no slash at its end.
	URL string
}

// Setting is one setting. Its key in the file, its flag and its variable all
// follow from Key.
type Setting struct {
	Key, Default, Help string
	set                func(*Settings, string) error
}

// Flag is the setting's command-line flag, without dashes in front.
func (s Setting) Flag() string { return strings.ReplaceAll(s.Key, "_", "-") }

// Variable is the setting's environment variable.
func (s Setting) Variable() string { return "BQFLAT_" + strings.ToUpper(s.Key) }

var (
	datasetName  = regexp.MustCompile(`^\w{1,1000}$`)
	locationName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9-]*$`)
	webAddress   = regexp.MustCompile(`^https?://[\w.:\[\]-]+(/[\w.~%/-]*)?$`)
	topicName    = regexp.MustCompile(`^(projects/[^/\s]+/topics/)?[A-Za-z][\w.~+%-]*$`)
)

// AllSettings lists the settings.
var AllSettings = []Setting{
	{"project", "", "the Google Cloud project that holds the flat tables and runs the jobs",
		func(s *Settings, v string) error {
			s.Project = strings.ToLower(v)
			return require(schema.IsProject(v), "a project id such as my-project")
		}},
	{"dataset", "ultracart_flat", "the dataset of the flat tables", func(s *Settings, v string) error {
		s.Dataset = v // checked once its variables are filled in
		return nil
	}},
	{"location", "US", "the dataset's location", func(s *Settings, v string) error {
		s.Location = strings.ToLower(v)
		if !strings.Contains(v, "-") {
			s.Location = strings.ToUpper(v)
		}
		return require(locationName.MatchString(v), "a location such as US or europe-west2")
	}},
	{"topic", "", "the Pub/Sub topic for outcomes, as an id or a full name", func(s *Settings, v string) error {
		s.Topic = v
		return require(topicName.MatchString(v), "a topic id, or projects/P/topics/T")
	}},
	{"branch", "", "write to BRANCH_<dataset>, to try a change", func(s *Settings, v string) error {
		s.Branch = strings.NewReplacer("-", "_", "/", "_", ".", "_").Replace(v)
		return require(datasetName.MatchString(s.Branch), "a name of letters, digits, dashes and underscores")
	}},
	{"timeout", "25m", "the longest that a run may take", func(s *Settings, v string) (err error) {
		s.Timeout, err = positiveDuration(v)
		return err
	}},
	{"max_bytes", "100GiB", "the most bytes that one job may bill, or none", func(s *Settings, v string) (err error) {
		s.MaxBytes, err = parseBytes(v)
		return err
	}},
	{"remind", "24h", "the time between alerts about one failure", func(s *Settings, v string) (err error) {
		s.Remind, err = positiveDuration(v)
		return err
	}},
	{"retry_wait", "2s", "the first pause before a job is tried again; it doubles each time",
		func(s *Settings, v string) (err error) {
			s.RetryWait, err = positiveDuration(v)
			return err
		}},
	{"parallel", "10", "how many merchants are refreshed at once", func(s *Settings, v string) error {
		n, err := strconv.Atoi(v)
		s.Parallel = n
		return require(err == nil && n >= 1 && n <= 50, "a number from 1 to 50")
	}},
	{"url", "", "the address of the status page, for links in alerts", func(s *Settings, v string) error {
		if !strings.Contains(v, "://") {
			v = "https://" + v
		}
		s.URL = strings.TrimRight(v, "/")
		return require(webAddress.MatchString(s.URL), "an address such as https://flat.example.com, without ? or #")
	}},
}

func require(ok bool, want string) error {
	if ok {
		return nil
	}
	return errors.New("write " + want)
}

// Lookup returns a flag or a variable by name, or "" when it is not set.
type Lookup func(name string) string

// settings takes each setting from a flag, else a variable, else the file, else its default. A bad value is
// reported and the default stands in, so that the failure can still be published. It returns what was given.
func (r *reader) settings(flag, env Lookup, file fields) map[string]Text {
	s := &r.config.Settings
	given := map[string]Text{}
	for _, setting := range AllSettings {
		name, text := setting.Key, r.text(file[setting.Key])
		if v := strings.TrimSpace(env(setting.Variable())); v != "" {
			name, text = setting.Variable(), Text{Value: v}
		}
		if v := strings.TrimSpace(flag(setting.Flag())); v != "" {
			name, text = "--"+setting.Flag(), Text{Value: v}
		}
		if setting.Default != "" {
			_ = setting.set(s, setting.Default) // the defaults are valid
		}
		if text.Value == "" {
			continue
		}
		given[setting.Key] = text
		tried := *s
		if err := setting.set(&tried, text.Value); err != nil {
			r.mistakes.Add(text.Pos, "%s is %.100q: %v", name, text.Value, err)
			continue
		}
		*s = tried
	}
	return given
}

const day = 24 * time.Hour

var (
	amount        = regexp.MustCompile(`^(\d+(?:\.\d+)?(?:e\+?\d+)?)([a-z]*)$`)
	durationUnits = map[string]time.Duration{
		"s": time.Second, "sec": time.Second, "second": time.Second,
		"m": time.Minute, "min": time.Minute, "minute": time.Minute,
		"h": time.Hour, "hr": time.Hour, "hour": time.Hour,
		"d": day, "day": day, "w": 7 * day, "week": 7 * day,
	}
	byteUnits = map[string]float64{
		"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12,
		"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
	}
)

func compact(text string) string { return strings.ToLower(strings.Join(strings.Fields(text), "")) }

func splitAmount(text string) (n float64, unit string, ok bool) {
	m := amount.FindStringSubmatch(text)
	if m == nil {
		return 0, "", false
	}
	n, err := strconv.ParseFloat(m[1], 64)
	return n, m[2], err == nil
}

// ParseDuration reads 90s, 1h30m, 3d and "15 minutes". A bare number has no
// unit and is refused rather than guessed at.
func ParseDuration(text string) (time.Duration, error) {
	const longest = 36500 * day
	text = compact(text)
	if d, err := time.ParseDuration(text); err == nil && d >= 0 && d <= longest {
		return d, nil
	}
	n, name, ok := splitAmount(text)
	unit := max(durationUnits[name], durationUnits[strings.TrimSuffix(name, "s")])
	if !ok || unit == 0 || n*float64(unit) > float64(longest) {
		return 0, errors.New("write a time with its unit, such as 90s, 15m, 2h or 3d")
	}
	return time.Duration(n * float64(unit)), nil
}

func positiveDuration(text string) (time.Duration, error) {
	d, err := ParseDuration(text)
	if err == nil && d == 0 {
		err = errors.New("write a time longer than zero")
	}
	return d, err
}

// parseBytes reads 10GB, "1.5 TiB" and 1_000_000. Zero means no limit.
func parseBytes(text string) (int64, error) {
	text = strings.ReplaceAll(compact(text), "_", "")
	if text == "none" {
		return 0, nil
	}
	n, name, ok := splitAmount(text)
	unit, known := byteUnits[name]
	if !ok || !known || n*unit >= math.MaxInt64 {
		return 0, fmt.Errorf("write a size such as 500MB, 100GiB or 1TB, or none")
	}
	return int64(math.Ceil(n * unit)), nil
}
