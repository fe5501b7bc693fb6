package config

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"github.com/bqflat/bqflat/internal/bqsql"
)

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

var stepsSection = section{Key{"steps", named(stepKeys), "Your own scripts and procedures, by name"}, (*reader).steps}

func (r *reader) steps(c *Config, n ast.Node) {
	for _, e := range r.entries(n) {
		f := r.fields(e.value, stepKeys)
		window := r.text(f["window"])
		span := r.duration("window", window, positiveDuration)
		s := Step{
			Name: e.key, File: r.text(f["file"]), Call: r.sql(f["call"]), ForEach: r.text(f["for_each"]),
			After: r.names(f["after"]), WindowDays: int(span / day),
			Timeout: r.duration("timeout", r.text(f["timeout"]), positiveDuration), Checks: r.checks(f["checks"]),
		}
		s.Only = r.only(f["only"])
		s.CrossMerchant = r.isOn("cross_merchant", f["cross_merchant"])
		s.DenyPersonalData = r.personalData(f["personal_data"], r.denyPersonalData)
		s.Transaction = Transaction(r.choice("transaction", r.text(f["transaction"]), string(Always), string(Never)))
		if span%day != 0 {
			r.mistakes.Add(window.Pos, "window is %q: it gives dates, so write whole days, such as 3d", window.Value)
		}
		switch {
		case (s.File.Value == "") == (s.Call.Value == ""):
			r.mistakes.Add(e.key.Pos, "step %s needs either `file:` or `call:`", e.key.Value)
			continue
		case s.ForEach.Value != "" && s.File.Value == "":
			r.mistakes.Add(s.ForEach.Pos, "`for_each` fills in a SQL file: give step %s a `file:` in place of `call:`",
				e.key.Value)
			continue
		case s.File.Value != "":
			sql, err := r.sqlFile(&s.File)
			s.Path, s.SQL, s.Unreadable = sql.Pos.File, sql.Value, err
		}
		c.addUnit(StepKind, s.Name, s.Checks, s.Only, Declaration{Step: s})
	}
}

// locateFile spells a file's name with slashes, and returns where it is on disk.
func (r *reader) locateFile(file *Text) string {
	file.Value = strings.ReplaceAll(file.Value, `\`, "/")
	path := filepath.FromSlash(file.Value)
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(r.file), path)
}

// ReadsCompanyTables reports whether a for_each step reads tables that only its rows name.
func (s Step) ReadsCompanyTables() bool {
	isSource := func(variable string) bool { return strings.HasPrefix(variable, "source.") }
	return s.HasCompanies() && slices.ContainsFunc(bqsql.Mentioned(s.SQL), isSource)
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
