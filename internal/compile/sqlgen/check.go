package sqlgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
)

// check is a compile.Check and the table that it is on.
type check struct {
	compile.Check
	Table string
	// Number is its place among the table's checks, from 1.
	Number int
	// From is where its rows are read. Filter picks those that a condition is tried on, or is "" for all.
	From   schema.Ref
	Filter string
}

// checkList is some checks of one table.
type checkList []check

func checksOn(table schema.Ref, checks []compile.Check) checkList {
	list := make(checkList, len(checks))
	for i, c := range checks {
		list[i] = check{Check: c, Table: table.Name, Number: i + 1, From: table}
	}
	return list
}

// Offends is true of a row that fails the check. For Unique it is a window function.
func (c check) Offends() string {
	if c.Unique != nil {
		return "COUNT(*) OVER (PARTITION BY " + strings.Join(quoteAll(c.Unique), ", ") + ") > 1"
	}
	if c.NotNull != nil {
		return "(" + strings.Join(quoteAll(c.NotNull), " IS NULL OR ") + " IS NULL)"
	}
	return "(" + c.FailIf + ")"
}

// Count is a query, on one line, of how many rows fail the check.
func (c check) Count() string {
	from := quoteRef(c.From) + " AS " + bqsql.Name(c.Alias)
	switch {
	case c.Query != "":
		return "SELECT COUNT(*) FROM (" + c.Query + ")"
	case c.Unique != nil: // GROUP BY takes a FLOAT64, which a window does not
		return "SELECT IFNULL(SUM(bqflat_copies), 0) FROM (SELECT COUNT(*) AS bqflat_copies FROM " + from +
			" GROUP BY " + strings.Join(quoteAll(c.Unique), ", ") + ") WHERE bqflat_copies > 1"
	case c.Filter != "":
		return "SELECT COUNT(*) FROM " + from + " WHERE (" + c.Filter + ") AND " + c.Offends()
	}
	return "SELECT COUNT(*) FROM " + from + " WHERE " + c.Offends()
}

// Report is the expression that tells of a count of offending rows.
func (c check) Report(count string) string {
	escape := strings.NewReplacer("%", "%%").Replace
	format := fmt.Sprintf(`The check "%s" on %s found offending rows: %%d. %s`,
		escape(c.Name), escape(c.Table), escape(c.Message))
	if !c.Warn {
		format = "bqflat[check_failed] " + format
	}
	return "FORMAT(" + bqsql.Value(strings.TrimSpace(format)) + ", " + count + ")"
}

// Statements run the checks on the table as it is. They need the variable bqflat_warnings.
func (l checkList) Statements(indentBy int) string { return indent(render("run_checks", l), indentBy) }

// Where tries the conditions only on the rows that pass a filter.
func (l checkList) Where(filter string) checkList {
	l = slices.Clone(l)
	for i := range l {
		l[i].Filter = filter
	}
	return l
}

// checkPlan has a table's checks, by when they run.
type checkPlan struct {
	// InWrite are tried on the rows in the statement that writes them, which costs nothing more.
	InWrite checkList
	// AfterWrite run whenever the table has been written, and EveryRun also when it has not.
	AfterWrite, EveryRun checkList

	columns []string
}

// planChecks sorts a table's checks. A write replaces all the rows that share their values of the
// columns replacedBy; nil means the whole table. A write to any of writtenWith leads to one of this table.
func planChecks(t compile.Table, replacedBy []string, writtenWith []schema.Ref) checkPlan {
	plan := checkPlan{columns: t.Fields().Names()}
	for _, c := range checksOn(t.Ref, t.Checks) {
		switch {
		case c.RunsWhenIdle(append([]schema.Ref{t.Ref}, writtenWith...)):
			plan.EveryRun = append(plan.EveryRun, c)
		case c.canRunInWrite(t.Fields(), replacedBy) && plan.InWrite.acceptsAlias(c):
			plan.InWrite = append(plan.InWrite, c)
		default:
			plan.AfterWrite = append(plan.AfterWrite, c)
		}
	}
	return plan
}

// canRunInWrite reports whether the rows that are being written give the same result as the table would.
func (c check) canRunInWrite(columns schema.Fields, replacedBy []string) bool {
	if c.Warn || c.Query != "" || c.Reads != nil {
		return false
	}
	// A table stores a NULL array as an empty one, and -0 as 0. A window cannot be partitioned by a FLOAT64.
	changesWhenStored := func(f schema.Field) bool {
		return (c.TakesWholeRow() || c.Uses(f.Name)) && (!f.IsScalar() || (f.Type == schema.Float64 && c.NotNull == nil))
	}
	mayMatchOldRows := c.Unique != nil && slices.ContainsFunc(replacedBy, func(name string) bool { return !c.Uses(name) })
	return !slices.ContainsFunc(columns, changesWhenStored) && !mayMatchOldRows
}

// alias is what the list's conditions call the table.
func (l checkList) alias() string {
	for _, c := range l {
		if c.FailIf != "" {
			return c.Alias
		}
	}
	return "bqflat_row"
}

func (l checkList) acceptsAlias(c check) bool {
	return c.FailIf == "" || append(slices.Clip(l), c).alias() == c.Alias
}

// Checked is a SELECT of all the table's columns, made to fail if a row offends one of InWrite.
// The given SELECT is not indented, since a string in it may span lines.
func (p checkPlan) Checked(rows string) string {
	if p.InWrite == nil {
		return rows
	}
	return render("checked_rows", struct {
		Rows, Alias string
		Columns     []string
		Checks      checkList
	}{rows, p.InWrite.alias(), p.columns, p.InWrite})
}

// FindOffending is a query, on one line, of the rows that fail a check. The rows that failed were rolled back,
// so the given SELECTs stand in for their tables. It is "" if the check cannot be rewritten.
func FindOffending(table schema.Ref, c compile.Check, selects map[schema.Ref]string) string {
	sql := c.Query
	from := "SELECT * FROM " + quoteRef(table) + " AS " + bqsql.Name(c.Alias) + " WHERE "
	switch {
	case c.Unique != nil:
		key := "TO_JSON_STRING(STRUCT(" + strings.Join(quoteAll(c.Unique), ", ") + "))"
		sql = from + "TRUE QUALIFY COUNT(*) OVER (PARTITION BY " + key + ") > 1"
	case c.Query == "":
		sql = from + check{Check: c}.Offends()
	}
	uses, _ := bqsql.Tables(sql)
	var edits []bqsql.Edit
	for _, use := range uses {
		ref, _ := schema.ParseRef(use.Name, schema.Ref{Project: table.Project})
		if rows, isGiven := selects[ref]; isGiven && !use.ReadsHistory {
			edits = append(edits, use.Replace(rows+"\n"))
		}
	}
	sql, _ = bqsql.ParseQuery(bqsql.Apply(sql, edits))
	return sql
}
