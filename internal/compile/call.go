package compile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/config"
)

// Callee returns the procedure that a `call` step names, and whether the step
// gives the arguments itself.
func Callee(target config.Target, step config.Step) (ref schema.Ref, hasArguments bool, err error) {
	name, _, hasArguments := strings.Cut(step.Call.Value, "(")
	if word, rest, _ := strings.Cut(name, " "); strings.EqualFold(word, "CALL") {
		name = rest
	}
	ref, err = target.ParseRef(name, target.Ref(""))
	return ref, hasArguments, err
}

func callStatement(target config.Target, step config.Step, parameters []schema.Argument) (string, error) {
	callee, hasArguments, err := Callee(target, step)
	if err != nil {
		return "", err
	}
	if hasArguments {
		_, arguments, _ := strings.Cut(step.Call.Value, "(")
		return "CALL " + bqsql.Name(callee.String()) + "(" + arguments, nil
	}
	var arguments []string
	for _, p := range parameters {
		name := strings.ToLower(p.Name)
		if len(parameters) == 1 && p.Type == schema.Bool && !p.IsOutput {
			name = "full_reload"
		}
		if given := givenVariables(step.WindowDays); !slices.Contains(given, name) {
			return "", fmt.Errorf("%s takes %s, and this step can fill only %s: %s",
				callee, p.Name, strings.Join(given, ", "), callAdvice(step, parameters))
		}
		arguments = append(arguments, name)
	}
	return "CALL " + bqsql.Name(callee.String()) + "(" + strings.Join(arguments, ", ") + ")", nil
}

// checkArguments refuses a call that would be installed, and then fail at every run.
func checkArguments(step config.Step, script *bqsql.Script, parameters []schema.Argument) error {
	arguments, isCall := script.Arguments()
	if !isCall || parameters == nil {
		return nil
	}
	if len(arguments) != len(parameters) {
		return fmt.Errorf("the procedure takes %d arguments, and the step gives %d: %s",
			len(parameters), len(arguments), callAdvice(step, parameters))
	}
	for i, p := range parameters {
		name := strings.TrimPrefix(strings.ToLower(arguments[i]), "bqflat_")
		switch {
		case slices.Contains(WindowDates, name) && step.WindowDays == 0:
			return fmt.Errorf("%s comes from a window: add one, such as `window: 3d`", name)
		case slices.Contains(WindowDates, name) && !takesDate(p.Type):
			return fmt.Errorf("the parameter %s is %s, and %s is a DATE: %s",
				p.Name, p.Type, name, callAdvice(step, parameters))
		case name == "full_reload" && p.Type != schema.Bool:
			return fmt.Errorf("the parameter %s is %s, and full_reload is a BOOL: %s",
				p.Name, p.Type, callAdvice(step, parameters))
		}
	}
	return nil
}

func takesDate(t schema.Type) bool { return t == schema.Date || t == schema.Datetime }

// callAdvice shows a call with every argument that can be worked out.
func callAdvice(step config.Step, parameters []schema.Argument) string {
	var arguments []string
	advice := "write the arguments"
	for _, p := range parameters {
		name := strings.ToLower(p.Name)
		isDate := slices.Contains(WindowDates, name)
		if isDate && step.WindowDays == 0 {
			advice = "add a `window`, such as 3d, and write the arguments"
		}
		switch {
		case isDate && takesDate(p.Type), name == "full_reload" && p.Type == schema.Bool:
		case name == "end_date" && p.Type == schema.Timestamp:
			name = "TIMESTAMP(DATETIME(end_date, TIME '23:59:59.999999'), 'UTC')" // the window has all of its last day
		case isDate && p.Type == schema.Timestamp:
			name = "TIMESTAMP(" + name + ", 'UTC')"
		case isDate && p.Type == schema.String:
			name = "CAST(" + name + " AS STRING)"
		default:
			name = "<" + p.Name + ">"
		}
		arguments = append(arguments, name)
	}
	procedure, _, _ := strings.Cut(step.Call.Value, "(")
	return fmt.Sprintf("%s, as in `call: %q`", advice, procedure+"("+strings.Join(arguments, ", ")+")")
}
