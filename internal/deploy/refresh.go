package deploy

import (
	"fmt"

	"github.com/bqflat/bqflat/internal/outcome"
)

// addRefresh describes the function or the job, and the schedules that start it.
func (d *Deployment) addRefresh(o Options) {
	function, job := Ref{KindFunction, o.Name + "-refresh"}, Ref{KindJob, o.Name + "-job"}
	d.Refresh = Program{As: o.Runner(), Memory: "512Mi", Timeout: o.Timeout + cloudRunMargin}
	d.Refresh.Variables = o.configVariables(
		Variable{"BQFLAT_TOPIC", o.Topic()}, Variable{"BQFLAT_TIMEOUT", outcome.FormatDuration(o.Timeout)})
	// Messages link only to the pages. A browser sends no token, so the function's own address would answer 403.
	if d.Pages != nil && !o.HasURL {
		d.Refresh.Variables = append(d.Refresh.Variables, Variable{"BQFLAT_URL", d.Pages.URL})
	}

	// Each form removes the other, so that changing form leaves no second schedule.
	d.addSchedules(o)
	if o.Job {
		d.Refresh.Ref, d.Refresh.Args = job, []string{"run"}
		// run.invoker cannot pass the arguments of a repair or a backup.
		d.grant(o.invoker(), "roles/run.jobsExecutorWithOverrides", job)
		d.Unused = append(d.Unused, function)
		return
	}
	d.Refresh.Ref, d.Refresh.EntryPoint = function, "Refresh"
	d.Refresh.MaxInstances, d.Refresh.Concurrency = 3, 8
	d.grant(o.invoker(), "roles/run.invoker", function)
	d.Unused = append(d.Unused, job)
}

func (d *Deployment) addSchedules(o Options) {
	for _, run := range []struct {
		suffix, mode, cron string
		wanted             bool
	}{
		{"refresh", "incremental", o.Schedule.String(), true},
		{"repair", "repair", o.Schedule.repair(), o.Repair && o.HasConfig},
		{"backup", "backup", o.Schedule.backup(), o.Backup},
	} {
		used, unused := functionSchedule(o, run.suffix, run.mode), jobSchedule(o, run.suffix, run.mode)
		if o.Job {
			used, unused = unused, used
		}
		d.Unused = append(d.Unused, Ref{KindSchedule, unused.Name})
		if !run.wanted {
			d.Unused = append(d.Unused, Ref{KindSchedule, used.Name})
			continue
		}
		used.Cron, used.As = run.cron, o.invoker()
		d.Schedules = append(d.Schedules, used)
	}
}

// ScheduleNames names the schedule of the repair or of the backup, in both its forms.
func (o Options) ScheduleNames(mode string) []string {
	return []string{functionSchedule(o, mode, mode).Name, jobSchedule(o, mode, mode).Name}
}

func functionSchedule(o Options, suffix, mode string) Schedule {
	return Schedule{
		Name:     o.Name + "-" + suffix,
		Body:     fmt.Sprintf(`{"mode":%q}`, mode),
		Deadline: o.Timeout + schedulerMargin,
	}
}

func jobSchedule(o Options, suffix, mode string) Schedule {
	s := Schedule{
		Name: o.Name + "-job-" + suffix,
		Body: "{}",
		JobURL: fmt.Sprintf("https://run.googleapis.com/v2/projects/%s/locations/%s/jobs/%s-job:run",
			o.Project, o.Region, o.Name),
	}
	if mode != "incremental" {
		s.Body = fmt.Sprintf(`{"overrides":{"containerOverrides":[{"args":["run","--mode",%q]}]}}`, mode)
	}
	return s
}
