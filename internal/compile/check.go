package compile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sqlc-dev/zetajones/ast"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/bqsql/suggest"
	"github.com/bqflat/bqflat/internal/config"
)

// Check is a test of a table's rows. It has FailIf or Query, both SQL, or else Unique or NotNull.
type Check struct {
	Name, FailIf, Query string
	// Alias is what FailIf calls the table.
	Alias           string
	Unique, NotNull []string
	// Message is the user's own advice, which follows the count of offending rows.
	Message string
	Warn    bool
	Pos     config.Pos
	// Reads are the tables that FailIf or Query names, as the SQL spells them.
	Reads []string
	// Volatile is true if the same tables can give another result, as with a check that reads the clock.
	Volatile bool
	// Mentions has every name in that SQL, in lower case.
	Mentions []string
}

// resolveChecks resolves the checks on a table. Its columns are nil if they are not known, as a step's are not.
func resolveChecks(
	declared []config.Check, table string, columns schema.Fields, vars bqsql.Vars, ms *config.Mistakes,
) []Check {
	var checks []Check
	for _, c := range declared {
		check := Check{
			Name: c.Name.Value, Message: c.Message, Warn: c.Warn, Alias: table, Pos: cmp.Or(c.FailIf, c.Query).Pos,
		}
		var err error
		switch {
		case c.FailIf.Value != "":
			err = check.setCondition(c.FailIf.Value, columns, vars)
		case c.Query.Value != "":
			err = check.setQuery(c.Query.Value, vars)
		default:
			err = check.setColumns(c, columns)
		}
		if err != nil {
			ms.Add(check.Pos, "check %q: %v", check.Name, err)
			continue
		}
		check.findReads()
		checks = append(checks, check)
	}
	return checks
}

// findReads records what the check's own SQL depends on.
func (c *Check) findReads() {
	query, err := bqsql.ParseSelect(cmp.Or(c.Query, "SELECT ("+c.FailIf+") FROM "+bqsql.Name(c.Alias)))
	if err != nil {
		c.Volatile = c.FailIf+c.Query != "" // SQL that cannot be read may depend on anything
		return
	}
	c.Volatile = volatileCall(query.Tree) != ""
	for _, use := range query.Tables {
		c.Reads = append(c.Reads, use.Name)
	}
	for _, name := range bqsql.Find[*ast.Identifier](query.Tree) {
		c.Mentions = append(c.Mentions, strings.ToLower(name.Name))
	}
}

// RunsWhenIdle reports whether the check's result can change while its table is not written. A write to
// any of the watched tables, which start with the check's own, always leads to a write of that table.
func (c Check) RunsWhenIdle(watched []schema.Ref) bool {
	return c.Volatile || slices.ContainsFunc(c.Reads, func(name string) bool {
		ref, _ := schema.ParseRef(name, schema.Ref{Project: watched[0].Project})
		return !slices.Contains(watched, ref)
	})
}

// TakesWholeRow reports whether the check may look at columns without naming them.
func (c Check) TakesWholeRow() bool { return c.Uses("to_json") || c.Uses("to_json_string") }

// Uses reports whether the check names a column.
func (c Check) Uses(column string) bool {
	return slices.ContainsFunc(slices.Concat(c.Unique, c.NotNull, c.Mentions), func(name string) bool {
		return strings.EqualFold(name, column)
	})
}

// setColumns reads a check that lists columns.
func (c *Check) setColumns(declared config.Check, columns schema.Fields) error {
	listed := slices.Concat(declared.Unique, declared.NotNull)
	c.Alias = rowAlias
	c.Pos = listed[0].Pos
	var names []string
	for _, text := range listed {
		name := strings.Trim(text.Value, "`")
		f, found := columns.Find(name)
		switch {
		case columns != nil && !found:
			return fmt.Errorf("there is no column %.100q; %s", name, suggest.Hint(name, columns.Names()))
		case declared.Unique != nil && (!f.IsScalar() || f.Type == "JSON" || f.Type == "GEOGRAPHY"):
			return fmt.Errorf("BigQuery cannot tell the values of %s apart: list plain columns", name)
		}
		names = append(names, name)
	}
	if declared.Unique != nil {
		c.Unique = names
	} else {
		c.NotNull = names
	}
	return nil
}

func (c *Check) setQuery(query string, vars bqsql.Vars) error {
	filled, err := bqsql.Fill(query, vars)
	if err == nil {
		c.Query, err = bqsql.ParseQuery(filled)
	}
	return err
}

// rowAlias stands for a checked table whose own name may be a column's too. No column can have it.
const rowAlias = "bqflat_row"

// setCondition reads a fail_if. In SQL a table's alias hides a column of the same
// name, so where the name may mean a column, the table is called something else.
func (c *Check) setCondition(condition string, columns schema.Fields, vars bqsql.Vars) error {
	parsed, err := parseFilled(condition, vars)
	if err != nil {
		return err
	}
	c.FailIf = parsed.Text

	_, isColumn := columns.Find(c.Alias)
	var edits []bqsql.Edit
	bqsql.Walk(parsed.Tree, func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.FunctionCall:
			return isColumn || !takesWholeRow(n)
		case *ast.TablePathExpression:
			return n.Path == nil
		case *ast.PathExpression:
			first := n.Names[0]
			switch {
			case !strings.EqualFold(first.Name, c.Alias):
			case len(n.Names) > 1:
				edits = append(edits, bqsql.Edit{Start: first.Pos(), End: first.End(), Text: rowAlias})
			case columns == nil:
				isColumn = true
			}
		}
		return true
	})
	if isColumn {
		c.Alias = rowAlias
		c.FailIf = bqsql.Apply(parsed.Text, edits)
	}
	return nil
}

func takesWholeRow(call *ast.FunctionCall) bool {
	return strings.HasPrefix(strings.ToUpper(call.Function.Names[0].Name), "TO_JSON")
}
