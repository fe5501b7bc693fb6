package deploy

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

func describe(t *testing.T, line string, timeout time.Duration) (d Deployment, silence Policy, warnings string) {
	t.Helper()
	schedule, err := ParseCron(line)
	if err != nil {
		t.Fatal(err)
	}
	o := Options{Name: "bqflat", Schedule: schedule, Timeout: timeout, HasConfig: true, Repair: true, Backup: true}
	d = Describe(o, Facts{})
	if at := slices.IndexFunc(d.Policies, func(p Policy) bool { return p.Key == "silence" }); at >= 0 {
		silence = d.Policies[at]
	}
	return d, silence, fmt.Sprint(o.Warnings())
}

func TestTheScheduleSetsTheRepairTheBackupAndTheSilence(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		line, repair, backup string
		silence              int
		warns                bool
	}{
		{"0 * * * *", "30 0 * * 0", "45 0 * * *", 150, false},
		{" 45  *  * * 0-6 ", "15 1 * * 0", "30 1 * * *", 150, false},
		{"0 * * * 1-7", "30 0 * * 0", "45 0 * * *", 150, false},
		{"0 * * * sun-SAT", "30 0 * * 0", "45 0 * * *", 150, false},
		{"*/20 * * * *", "10 0 * * 0", "15 0 * * *", 150, false},
		{"08 */3 * * *", "38 1 * * 0", "23 2 * * *", 230, false},
		{"0 */4 * * *", "0 2 * * 0", "0 3 * * *", 290, true},
		{"0,30 8-18 * * *", "15 1 * * 0", "37 4 * * *", 860, true},
		{"0 5 * * *", "0 17 * * 0", "0 23 * * *", 1490, true},
		{"0 * * * MON-FRI", "30 0 * * 0", "45 0 * * *", 0, true},
		{"0 * * * 7", "30 0 * * 0", "45 0 * * *", 0, true},
		{"0 * 1-30 * *", "30 0 * * 0", "45 0 * * *", 0, true},
		{"0 6 29 2 *", "0 18 * * 0", "0 0 * * *", 0, true},
	} {
		d, silence, warnings := describe(t, c.line, DefaultTimeout)
		if d.Schedules[1].Cron != c.repair || d.Schedules[2].Cron != c.backup {
			t.Errorf("%q: repairs at %q and backs up at %q", c.line, d.Schedules[1].Cron, d.Schedules[2].Cron)
		}
		if got := silenceMinutes(t, silence); got != c.silence {
			t.Errorf("%q: alerts after %d minutes, want %d", c.line, got, c.silence)
		}
		if strings.Contains(warnings, "over three hours") != c.warns {
			t.Errorf("%q: warns %s", c.line, warnings)
		}
	}
}

// silenceMinutes adds the query's window to the retest, and checks Cloud Monitoring's limit on that.
func silenceMinutes(t *testing.T, p Policy) int {
	t.Helper()
	if p.Conditions == nil {
		return 0
	}
	c := p.Conditions[0].ConditionPrometheusQueryLanguage
	window, err := time.ParseDuration(c.Query[strings.Index(c.Query, "[")+1 : strings.Index(c.Query, "]")])
	retest, retestErr := time.ParseDuration(c.Duration)
	if err != nil || retestErr != nil || retest > 24*time.Hour {
		t.Errorf("the retest is %s: %v", c.Duration, err)
	}
	return int((window + retest).Minutes())
}

func TestTheSilenceAllowsForTheTimeout(t *testing.T) {
	t.Parallel()
	for hours, want := range map[time.Duration]int{1: 150, 6: 445, 24: 1500} {
		_, silence, warnings := describe(t, DefaultSchedule, hours*time.Hour)
		if got := silenceMinutes(t, silence); got != want {
			t.Errorf("%d hours: alerts after %d minutes, want %d", hours, got, want)
		}
		if strings.Contains(warnings, "longer than the schedule's pause") != (hours > 1) {
			t.Errorf("%d hours: warns %s", hours, warnings)
		}
	}
}

func TestBadCronLinesAreRefused(t *testing.T) {
	t.Parallel()
	for _, line := range []string{
		"hourly", "@hourly", "0 * * *", "0 0 * * * *", "60 * * * *", "*/0 * * * *", "0 24 * * *", "0 * 32 * *",
		"0 * * 13 *", "0 * * * 8", "0 * * * MOND", "0 0 31 2 *", "0 * ? * *",
		"TZ=UTC * * * *", ", * * * *", "0 5-1 * * *", "0, * * * *", "0 1,,2 * * *",
	} {
		if _, err := ParseCron(line); err == nil {
			t.Errorf("%q was accepted", line)
		}
	}
}
