package bqsql

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sqlc-dev/zetajones/ast"
	"github.com/sqlc-dev/zetajones/lexer"
	"github.com/sqlc-dev/zetajones/parser"
	"github.com/sqlc-dev/zetajones/token"
)

// Script is a user's SQL file, and what can be told about it without running it.
type Script struct {
	// Transactional is true when it is known to do in a transaction what it does alone.
	Transactional bool
	// Forbidden is the first thing in it that BigQuery forbids in a transaction, or "".
	Forbidden string
	// HasHandler is true when it has an EXCEPTION clause.
	HasHandler bool
	// Writes are the permanent objects that it changes, as dotted names.
	Writes []string
	// Opaque is the first statement whose writes cannot be seen, or "".
	Opaque string
	// Unparsed is why the parser gave up on SQL that BigQuery may yet accept, or nil.
	Unparsed *Error
	// Tree is nil if it is Unparsed.
	Tree *ast.Script

	text       string
	tokens     lexed
	statements []ast.Node // at every depth, without the blocks around them
	writeLines []int      // one for each of Writes
}

// ScriptTree parses statements as BigQuery accepts them.
func ScriptTree(sql string) (*ast.Script, error) { return parseWith(parser.ParseScript, sql) }

// ParseScript reads a file of statements. BigQuery has syntax that the parser
// lacks, so only a certain mistake is an error: see Unparsed.
func ParseScript(sql string) (*Script, error) {
	tokens, err := lexer.Lex(sql)
	if err != nil {
		return nil, located(sql, err)
	}
	if !slices.ContainsFunc(tokens[:len(tokens)-1], func(t token.Token) bool { return t.Kind != token.SEMICOLON }) {
		return nil, errorAt(sql, 0, "there is no SQL statement in it")
	}
	s := &Script{text: sql, tokens: tokens}
	tree, err := ScriptTree(sql)
	if err != nil {
		return s, s.giveUp(err)
	}
	s.Tree, s.Transactional = tree, true
	s.classifyAll(tree)
	for _, call := range Find[*ast.TVF](tree) {
		if ReadsChanges(call) {
			s.forbid(strings.ToUpper(Dotted(call.Name)))
		}
	}
	for _, n := range Find[*ast.ExceptionHandler](tree) {
		s.HasHandler = true
		// A rollback would take with it what the handler wrote, such as a log of the error.
		handler := Script{text: sql}
		handler.classifyAll(n)
		s.Transactional = s.Transactional && (handler.Writes == nil || !s.raises())
	}
	return s, nil
}

// Text is the script as it was written.
func (s *Script) Text() string { return s.text }

func (s *Script) giveUp(reason error) error {
	if mistake := s.tokens.certainMistake(s.text); mistake != nil {
		return mistake
	}
	unparsed, isLocated := errors.AsType[*Error](reason)
	if !isLocated || unparsed.isCertain {
		return reason
	}
	s.Unparsed = unparsed
	s.Opaque = fmt.Sprintf("line %d", unparsed.Line)
	return nil
}

// CheckTransaction refuses a script that begins a transaction and has no way to end it.
func (s *Script) CheckTransaction() error {
	line := s.findTransaction("BEGIN")
	if line == 0 || s.findTransaction("COMMIT", "ROLLBACK") > 0 {
		return nil
	}
	return &Error{Line: line, Message: "this transaction is never committed, so BigQuery would discard its writes: " +
		"add COMMIT TRANSACTION, or remove this statement and bqflat gives the step a transaction"}
}

func (s *Script) forbid(what string) {
	s.Transactional = false
	s.Forbidden = cmp.Or(s.Forbidden, what)
}

// raises reports whether the script can fail on purpose.
func (s *Script) raises() bool {
	for i := range s.tokens {
		if s.tokens.starts(i, "RAISE", "ASSERT") || (s.tokens.is(i, "ERROR") && s.tokens.is(i+1, "(")) {
			return true
		}
	}
	return false
}

// IsIdle reports whether the script neither writes, nor tests anything by
// failing or by setting a variable.
func (s *Script) IsIdle(variable string) bool {
	return s.Writes == nil && s.Opaque == "" && !s.raises() && !s.tokens.mentions(variable)
}

// Arguments returns those of a script that is one CALL, each as it is written.
func (s *Script) Arguments() (arguments []string, isCall bool) {
	if len(s.statements) != 1 {
		return nil, false
	}
	call, isCall := s.statements[0].(*ast.CallStatement)
	if !isCall {
		return nil, false
	}
	for _, argument := range call.Args {
		arguments = append(arguments, Text(s.text, argument))
	}
	return arguments, true
}

// classifyAll reads the statements below a node. Blocks, IFs and loops count only by the statements in them.
func (s *Script) classifyAll(tree ast.Node) {
	for _, list := range Find[*ast.StatementList](tree) {
		for _, statement := range list.Statements {
			_, isProcedure := statement.(*ast.CreateProcedureStatement)
			if isProcedure || Find[*ast.StatementList](statement) == nil {
				s.statements = append(s.statements, statement)
				s.classify(statement)
			}
		}
	}
}

func (s *Script) classify(statement ast.Node) {
	switch n := statement.(type) {
	case *ast.QueryStatement, *ast.VariableDeclaration, *ast.SingleAssignment, *ast.AssignmentFromStruct,
		*ast.RaiseStatement, *ast.AssertStatement, *ast.ReturnStatement, *ast.BreakStatement, *ast.ContinueStatement:
	case *ast.InsertStatement, *ast.UpdateStatement, *ast.DeleteStatement, *ast.MergeStatement, *ast.TruncateStatement:
		s.write(targetOf(n))
	case *ast.CreateTableStatement:
		s.define(n.Name)
		// BigQuery lists CREATE TEMP TABLE among what a transaction allows, and is silent on OR REPLACE.
		s.Transactional = s.Transactional && !n.IsOrReplace
	case *ast.CreateViewStatement:
		s.define(n.Name)
	case *ast.CreateFunctionStatement:
		s.define(n.Declaration.Name)
	case *ast.DropStatement:
		s.change(n, n.Path)
	case *ast.AlterStatement:
		s.change(n, n.Path)
		s.forbid("ALTER") // even of a temporary table
		for _, rename := range Find[*ast.RenameToClause](n) {
			if old := Dotted(n.Path); strings.Contains(old, ".") { // the new name stays in the old one's dataset
				s.record(strings.TrimSuffix(old, LastPart(old))+LastPart(Dotted(rename.NewName)), n)
			}
		}
	case *ast.BeginStatement, *ast.CommitStatement, *ast.RollbackStatement:
		s.forbid("a transaction of its own")
	default:
		s.markOpaque(n)
	}
}

func targetOf(dml ast.Node) ast.Node { return dml.Children()[0] }

// write records a target. A name without a dataset can only be temporary,
// because bqflat's jobs have no default dataset.
func (s *Script) write(target ast.Node) (permanent bool) {
	path, ok := target.(*ast.PathExpression)
	if !ok {
		s.markOpaque(target)
		return true
	}
	name := strings.TrimPrefix(Dotted(path), "_SESSION.")
	permanent = strings.Contains(name, ".")
	if permanent {
		s.record(name, path)
	}
	return permanent
}

func (s *Script) record(written string, at ast.Node) {
	s.Writes = append(s.Writes, written)
	s.writeLines = append(s.writeLines, lineAt(s.text, at.Pos()))
}

func (s *Script) define(name *ast.PathExpression) {
	if s.write(name) {
		s.forbid("DDL on a permanent object")
	}
}

// change records a DROP or an ALTER. A dataset is the one permanent object
// whose name looks like a temporary table's.
func (s *Script) change(statement ast.Node, name *ast.PathExpression) {
	if name == nil || strings.Contains(strings.ToUpper(s.text[statement.Pos():name.Pos()]), "SCHEMA") {
		s.markOpaque(statement)
		return
	}
	s.define(name)
}

func (s *Script) markOpaque(statement ast.Node) {
	s.Transactional = false
	if s.Opaque == "" {
		words := strings.Fields(Text(s.text, statement))
		s.Opaque = strings.Join(words[:min(len(words), 2)], " ")
	}
}
