package config

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bqflat/bqflat/internal/bqsql"
)

// Step is the user's own SQL: a file, or a call.
type Step struct {
	Entry
	File, Call, ForEach Text
	// WindowDays is 0 for a step without a window.
	WindowDays int
	Timeout    time.Duration
	// Transaction is whether bqflat runs it in one.
	Transaction Transaction
	// Path is where File is on disk, and SQL what it holds. If it could not be
	// read, Unreadable says why; that fails this step alone.
	Path, SQL  string
	Unreadable error
}

// HasCompanies reports whether the step's SQL is made at each run, from that day's for_each rows.
func (s Step) HasCompanies() bool { return s.ForEach.Value != "" && s.Unreadable == nil }

// Transaction is the value of a step's `transaction`.
type Transaction string

// The values of `transaction`.
const (
	WherePossible Transaction = ""
	Always        Transaction = "true"
	Never         Transaction = "false"
)

// Line is the place of a line of the step's SQL.
func (s Step) Line(line int) Pos {
	if s.Path == "" {
		return s.Name.Pos
	}
	return Pos{File: s.Path, Line: line}
}

func (s *Step) keys() Keys {
	return s.keysBeside(Keys{
		{"file", asText(&s.File).defining(), "A file of SQL statements, relative to the config"},
		{"call", asSQL(&s.Call).defining(), "A procedure to call, in place of a file"},
		{"after", asNames(&s.after), "Tables, models and steps to run after"},
		{"window", parsed(&s.WindowDays, parseWindow), "The days from start_date to end_date, such as 3d"},
		{"timeout", parsed(&s.Timeout, positiveDuration), "The longest that the step may take"},
		{"for_each", asText(&s.ForEach), "A table of companies, to run the step once for each"},
		{"transaction", scalar, "true insists on a transaction, and false runs the step without one"},
	}, "description", "labels", "renamed_from")
}

var stepsSection = Key{"steps", named(new(Step).keys(), (*reader).step), "Your own scripts and procedures, by name"}

func (r *reader) step(e Datum) {
	s := Step{Entry: r.entry(e)}
	f := r.read(e, s.keys())
	s.Transaction = Transaction(r.choice(f["transaction"], string(Always), string(Never)))
	switch {
	case (s.File.Value == "") == (s.Call.Value == ""):
		r.mistakes.Add(e.Pos, "step %s needs either `file:` or `call:`", e.Name.Value)
		return
	case s.ForEach.Value != "" && s.File.Value == "":
		r.mistakes.Add(s.ForEach.Pos, "`for_each` fills in a SQL file: give step %s a `file:` in place of `call:`",
			e.Name.Value)
		return
	case s.File.Value != "":
		sql, err := r.sqlFile(&s.File)
		s.Path, s.SQL, s.Unreadable = sql.Pos.File, sql.Value, err
	}
	r.config.addUnit(StepKind, s.Entry, Declaration{Step: s})
}

func parseWindow(text string) (days int, err error) {
	span, err := positiveDuration(text)
	if span%day != 0 {
		err = errors.New("it gives dates, so write whole days, such as 3d")
	}
	return int(span / day), err
}

// locateFile spells a file's name with slashes, and returns where it is on disk.
func (r *reader) locateFile(file *Text) string {
	file.Value = strings.ReplaceAll(file.Value, `\`, "/")
	path := filepath.FromSlash(file.Value)
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(r.config.File), path)
}

// UsesCompanyTables reports whether a for_each step has a "source" or a "target" table, which only its rows name.
func (s Step) UsesCompanyTables(role string) bool {
	hasRole := func(variable string) bool { return strings.HasPrefix(variable, role+".") }
	return s.HasCompanies() && slices.ContainsFunc(bqsql.Mentioned(s.SQL), hasRole)
}

// sql is the step's file, or its call as a statement.
func (s Step) sql() Text {
	if s.Call.Value == "" {
		return Text{s.SQL, s.Line(1)}
	}
	procedure, _, _ := strings.Cut(s.Call.Value, "(")
	if words := strings.Fields(procedure); len(words) > 0 && strings.EqualFold(words[0], "CALL") {
		return s.Call
	}
	return Text{"CALL " + s.Call.Value, s.Call.Pos}
}
