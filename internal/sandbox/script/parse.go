package script

import (
	"errors"
	"strings"

	"github.com/sqlc-dev/zetajones/ast"
	"github.com/sqlc-dev/zetajones/parser"
)

// program is a parsed script or procedure body. Jobs share it, so nothing changes it after parse.
type program struct {
	name       string // project.dataset.procedure; empty for a job's own script
	sql        string
	statements []ast.Node
	// labels maps the start of a labelled block or loop, or of a LEAVE or CONTINUE, to its label.
	labels map[int]string
	// endLabels maps the end of a block or loop to the label written after it.
	endLabels map[int]string
}

// parse also applies the rules that BigQuery checks before a script starts.
func parse(name, sql string, arguments []Argument) (*program, error) {
	p := &program{name: name, sql: sql, labels: map[int]string{}, endLabels: map[int]string{}}
	masked := p.mask()
	tree, err := parser.ParseScript(masked)
	if err != nil {
		tree, err = parser.ParseScript(maskDotStars(p.maskStatements(masked)))
	}
	if syntax, ok := errors.AsType[*parser.Error](err); ok {
		return nil, p.errorAt(syntax.Offset, invalid("%s", syntax.Message))
	} else if err != nil {
		return nil, invalid("%v", err)
	}
	p.statements = tree.Statements.Statements
	if err := p.check(arguments); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *program) text(n ast.Node) string { return p.sql[n.Pos():n.End()] }

func (p *program) position(offset int) (line, column int) {
	return (&parser.Error{SQL: p.sql, Offset: offset}).LineCol()
}

// isScript says whether BigQuery runs the text as a parent job with children.
func (p *program) isScript() bool {
	if len(p.statements) != 1 {
		return true
	}
	switch p.statements[0].(type) {
	case *ast.BeginEndBlock, *ast.IfStatement, *ast.WhileStatement, *ast.VariableDeclaration, *ast.SingleAssignment,
		*ast.AssignmentFromStruct, *ast.CallStatement, *ast.RaiseStatement, *ast.ReturnStatement,
		*ast.BeginStatement, *ast.CommitStatement, *ast.RollbackStatement,
		*ast.RepeatStatement, *ast.ForInStatement, *ast.ExecuteImmediateStatement:
		return true
	}
	return false
}

func key(name *ast.Identifier) string { return strings.ToLower(name.Name) }
