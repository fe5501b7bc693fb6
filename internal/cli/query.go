package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bqflat/bqflat/internal/metrics"
	"github.com/bqflat/bqflat/internal/notify/logging"
	"github.com/bqflat/bqflat/internal/outcome"
)

func (a *app) queryCommand() *cobra.Command {
	cmd := command("query [MEASURE...]", "Show figures, or list the measures and dimensions; write nothing",
		"query", "query net_sales orders --by month,order_type --from 2026-01-01 --to 2026-06-30",
		"query net_sales --by product --period 2026-11 --compare previous --format xlsx > november.xlsx",
		"query --sql 'SELECT COUNT(*) FROM {{dataset}}.orders'")
	var q metrics.Question
	flags := cmd.Flags()
	flags.StringSliceVar(&q.By, "by", nil, "group by these `dimensions`, or by day, week, month, quarter or year")
	flags.StringVar(&q.Period, "period", "", metrics.PeriodHelp+" (the default)")
	flags.StringVar(&q.From, "from", "", "the first `day`")
	flags.StringVar(&q.To, "to", "", "the last `day`")
	flags.StringVar(&q.Compare, "compare", "", "compare with the `previous` period, or a day, week or year earlier")
	flags.IntVar(&q.Top, "top", 0, "keep only the largest `n`, by the first measure")
	where := flags.StringArray("where", nil, "a `filter`, as DIMENSION=VALUE or DIMENSION!=VALUE; may be repeated")
	var ofQuestion []string
	flags.VisitAll(func(f *pflag.Flag) { ofQuestion = append(ofQuestion, f.Name) })
	sql := flags.String("sql", "", "run this `SELECT` over {{dataset}}")
	format := flags.String("format", "table", "table, csv, json or xlsx")

	var asks bool
	cmd.PreRunE = func(_ *cobra.Command, args []string) (err error) {
		q.Measures = args
		asks = len(args) > 0 || slices.ContainsFunc(ofQuestion, flags.Changed)
		*format = strings.ToLower(*format)
		if err := a.chooseFormat(*format, asks || *sql != ""); err != nil {
			return err
		}
		if asks && *sql != "" {
			return outcome.Refusal("Put the filters and the period in the SQL, or leave --sql out.",
				"--sql does not go with measures, --%s", strings.Join(ofQuestion, ", --"))
		}
		q.Where, err = metrics.ParseFilters(*where)
		return err
	}
	return a.connected(cmd, func(ctx context.Context, _ []string) (err error) {
		if len(a.targets) > 1 { // their rows are by merchant already
			q.By = slices.DeleteFunc(q.By, func(name string) bool { return name == "merchant" })
		}
		if !asks && *sql == "" {
			engine, err := metrics.Open(ctx, a.bq, a.targets[0], time.Now())
			if err == nil {
				emit(a, engine.List(), engine.List().String())
			}
			return err
		}
		var table metrics.Table
		if asks {
			table, err = metrics.AskEach(ctx, a.reader(), a.targets, q)
		} else {
			table, err = metrics.SelectEach(ctx, a.reader(), a.targets, *sql, metrics.MaxRows)
		}
		if err != nil {
			return err
		}
		return a.printTable(table, *format)
	})
}

// chooseFormat refuses a format that cannot be written, before anything is billed.
func (a *app) chooseFormat(format string, hasRows bool) error {
	isFile := format == "csv" || format == "xlsx"
	switch {
	case !isFile && format != "table" && format != "json":
		return outcome.Refusal("Write --format table, csv, json or xlsx.", "%.100q is not a format", format)
	case isFile && a.json:
		return outcome.Refusal("Keep one.", "both --json and --format %s are given", format)
	case isFile && !hasRows:
		return outcome.Refusal("Name a measure, or leave --format out.", "the list of measures is only a table or JSON")
	case format == "xlsx" && logging.IsTerminal(a.stdout):
		return outcome.Refusal("Send it to a file, as in `> sales.xlsx`.", "a terminal cannot show a spreadsheet")
	}
	a.json = a.json || format == "json"
	return nil
}

func (a *app) printTable(table metrics.Table, format string) error {
	if format != "csv" && format != "xlsx" {
		emit(a, table, table.Text())
		return nil
	}
	if table.Period != nil && table.Period.Unfinished {
		fmt.Fprintln(a.stderr, table.Caption())
	}
	for _, note := range table.Notes {
		fmt.Fprintln(a.stderr, note)
	}
	if format == "csv" {
		return table.WriteCSV(a.stdout)
	}
	return table.WriteXLSX(a.stdout)
}
