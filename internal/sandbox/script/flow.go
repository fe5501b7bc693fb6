package script

import (
	"context"
	"errors"

	"github.com/sqlc-dev/zetajones/ast"

	"github.com/bqflat/bqflat/internal/sandbox/engine/bq"
)

// frame is one run of a program: the job's script, or a call of a procedure.
type frame struct {
	*execution
	*program
	variables  map[string]bq.Value
	parameters map[string]bq.Value // of the job, or of EXECUTE IMMEDIATE
	handling   *exception          // inside an EXCEPTION clause
}

func (x *execution) newFrame(p *program) *frame {
	return &frame{execution: x, program: p, variables: map[string]bq.Value{}}
}

// errReturn unwinds a frame: for RETURN, and where a dry run can see no further.
var errReturn = errors.New("return")

// jump unwinds to a loop or a labelled block: for LEAVE and CONTINUE.
type jump struct {
	label string // empty for the innermost loop
	again bool
}

func (*jump) Error() string { return "jump" }

func (f *frame) run(ctx context.Context) error {
	if err := f.list(ctx, f.statements); !errors.Is(err, errReturn) {
		return err
	}
	return nil
}

func (f *frame) list(ctx context.Context, statements []ast.Node) error {
	defer f.undeclare(statements)
	for _, n := range statements {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := f.step(ctx, n); err != nil {
			err = f.errorAt(n.Pos(), err)
			if e, ok := errors.AsType[*exception](err); ok && e.statement == "" {
				e.statement = f.text(n)
			}
			return err
		}
	}
	return nil
}

func (f *frame) step(ctx context.Context, n ast.Node) error {
	switch n := n.(type) {
	case *ast.BeginEndBlock:
		return f.block(ctx, n)
	case *ast.IfStatement:
		return f.choose(ctx, n)
	case *ast.WhileStatement:
		return f.loop(ctx, n)
	case *ast.RepeatStatement:
		return f.repeat(ctx, n)
	case *ast.ForInStatement:
		return f.forIn(ctx, n)
	case *ast.BreakStatement:
		return &jump{label: f.labels[n.Pos()]}
	case *ast.ContinueStatement:
		return &jump{label: f.labels[n.Pos()], again: true}
	case *ast.ReturnStatement:
		return errReturn
	}
	return f.statement(ctx, n)
}

func (f *frame) block(ctx context.Context, n *ast.BeginEndBlock) error {
	err := f.list(ctx, n.Statements.Statements)
	if e, ok := errors.AsType[*exception](err); ok && n.Handlers != nil && e.catchable() && !f.job.DryRun {
		outer := f.handling
		f.handling = e
		err = f.list(ctx, n.Handlers.Handlers[0].Body.Statements)
		f.handling = outer
	}
	if j, ok := errors.AsType[*jump](err); ok && j.label != "" && j.label == f.labels[n.Pos()] {
		return nil
	}
	return err
}

func (f *frame) choose(ctx context.Context, n *ast.IfStatement) error {
	for _, b := range branches(n) {
		holds, err := f.condition(ctx, b.condition)
		if err != nil {
			return err
		}
		if holds {
			return f.list(ctx, b.body.Statements)
		}
	}
	return nil
}

func (f *frame) loop(ctx context.Context, n *ast.WhileStatement) error {
	for ctx.Err() == nil {
		if holds, err := f.condition(ctx, n.Condition); err != nil || !holds {
			return err
		}
		if again, err := f.iterate(ctx, n, n.Body); !again {
			return err
		}
	}
	return ctx.Err()
}

// iterate runs a loop's body once, and reports whether the loop goes on.
func (f *frame) iterate(ctx context.Context, loop ast.Node, body *ast.StatementList) (bool, error) {
	err := f.list(ctx, body.Statements)
	if j, ok := errors.AsType[*jump](err); ok && (j.label == "" || j.label == f.labels[loop.Pos()]) {
		return j.again, nil
	}
	return err == nil, err
}

func (f *frame) repeat(ctx context.Context, n *ast.RepeatStatement) error {
	if f.job.DryRun {
		return errReturn
	}
	for ctx.Err() == nil {
		if again, err := f.iterate(ctx, n, n.Body); !again {
			return err
		}
		if done, err := f.condition(ctx, n.Until.Condition); err != nil || done {
			return err
		}
	}
	return ctx.Err()
}

func (f *frame) forIn(ctx context.Context, n *ast.ForInStatement) error {
	start := f.runner.engine.Now()
	result, err := f.session.Exec(ctx, f.text(n.Query), f.env())
	if err != nil {
		return f.errorAt(n.Query.Pos(), err)
	}
	f.evaluated(n.Query, result, start)
	if f.job.DryRun {
		return errReturn
	}
	defer f.forget(key(n.Variable))
	for _, row := range result.Rows {
		if err := f.store(key(n.Variable), bq.Value{Type: bq.StructOf(result.Schema...), V: []bq.Value(row)}); err != nil {
			return err
		}
		if again, err := f.iterate(ctx, n, n.Body); !again {
			return err
		}
	}
	return nil
}

// condition is true for the absent condition of ELSE and LOOP. A dry run checks the first that it meets and stops.
func (f *frame) condition(ctx context.Context, n ast.Node) (bool, error) {
	holds := true
	if n != nil {
		v, err := f.eval(ctx, n, &bq.Type{Kind: bq.Bool})
		if err != nil {
			return false, err
		}
		holds = v.V == true
	}
	if f.job.DryRun {
		return false, errReturn
	}
	return holds, nil
}
