// Package routine reads the body of a procedure, whoever wrote it, to find out
// what can be checked without running it.
package routine

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/zetajones/ast"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

// Body is what a procedure's text tells.
type Body struct {
	// Reads are the tables that its queries name with their projects, each once.
	Reads []schema.Ref
	// Copies are those of them that an INSERT or a CREATE TABLE reads.
	Copies []schema.Ref
	// Declarations and Statements are its DECLAREs, and its queries and DML taken
	// out of their branches. BigQuery's dry run stops at the first IF, but goes
	// through a script made of these.
	Declarations, Statements []string
	// Partial is true when Statements stops early, at one whose effects later
	// ones may need, such as making a temporary table.
	Partial bool
}

// Parse reads a procedure's body.
func Parse(p schema.Object) (Body, error) {
	tree, err := bqsql.ScriptTree(p.SQL)
	if err != nil {
		return Body{}, err
	}
	r := &reader{text: p.SQL, declared: map[string]bool{}}
	r.body.Reads = r.tablesIn(tree)
	bqsql.Walk(tree, func(node ast.Node) bool {
		switch node.(type) {
		case *ast.InsertStatement, *ast.CreateTableStatement:
			r.body.Copies = append(r.body.Copies, r.tablesIn(node)...)
		}
		return true
	})
	bqsql.Walk(tree, r.node)
	return r.body, nil
}

type reader struct {
	body     Body
	text     string
	declared map[string]bool
}

// tablesIn lists the tables that a part of a procedure names with their projects.
func (r *reader) tablesIn(node ast.Node) (refs []schema.Ref) {
	for _, use := range bqsql.TablesIn(r.text, node) {
		if ref := use.Ref(""); ref.Name != "" && !use.IsCall && !ref.IsWildcard() && !slices.Contains(refs, ref) {
			refs = append(refs, ref)
		}
	}
	return refs
}

// node takes the statements of every branch. It leaves out exception handlers
// and FOR loops, whose variables exist only inside them.
func (r *reader) node(node ast.Node) bool {
	switch n := node.(type) {
	case *ast.BeginEndBlock:
		r.node(n.Statements)
	case *ast.StatementList:
		for _, statement := range n.Statements {
			r.statement(statement)
		}
	default:
		return true
	}
	return false
}

func (r *reader) statement(node ast.Node) {
	if r.body.Partial {
		return
	}
	text := bqsql.Text(r.text, node)
	switch n := node.(type) {
	case *ast.BeginEndBlock, *ast.IfStatement, *ast.WhileStatement:
		bqsql.Walk(n, r.node)
	case *ast.VariableDeclaration:
		for _, variable := range n.Variables.Identifiers {
			name := strings.ToLower(variable.Name)
			r.body.Partial = r.body.Partial || r.declared[name] // two blocks may each have their own
			r.declared[name] = true
		}
		if !r.body.Partial {
			r.body.Declarations = append(r.body.Declarations, text)
		}
	case *ast.QueryStatement, *ast.InsertStatement, *ast.UpdateStatement, *ast.DeleteStatement, *ast.MergeStatement:
		r.body.Statements = append(r.body.Statements, text)
	case *ast.SingleAssignment, *ast.AssignmentFromStruct:
		if bqsql.Find[*ast.Query](n) != nil {
			r.body.Statements = append(r.body.Statements, text)
		}
	case *ast.BeginStatement, *ast.CommitStatement, *ast.RollbackStatement, *ast.RaiseStatement, *ast.AssertStatement,
		*ast.ReturnStatement, *ast.BreakStatement, *ast.ContinueStatement, *ast.TruncateStatement:
	case *ast.ExecuteImmediateStatement:
		r.body.Partial = bqsql.IsDynamic(text + ";")
	case *ast.CreateTableStatement:
		if n.Query != nil {
			r.body.Statements = append(r.body.Statements, bqsql.Text(r.text, n.Query))
		}
		r.body.Partial = true
	default:
		r.body.Partial = true
	}
}
