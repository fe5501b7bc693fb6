package warehouse

import (
	"strings"
	"time"

	api "google.golang.org/api/bigquery/v2"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

func routineObject(ref schema.Ref, r *api.Routine) Object {
	o := Object{
		Ref:     ref,
		Kind:    FunctionKind,
		SQL:     r.DefinitionBody,
		Created: time.UnixMilli(r.CreationTime),
		Changed: time.UnixMilli(r.LastModifiedTime),
		routine: r,
	}
	switch r.RoutineType {
	case "PROCEDURE":
		o.Kind = ProcedureKind
	case "TABLE_VALUED_FUNCTION":
		o.Kind = TableFunctionKind
	}
	r.RoutineReference = nil
	r.DefinitionBody = ""
	r.Etag = ""
	r.CreationTime = 0
	r.LastModifiedTime = 0
	r.StrictMode = false
	return o
}

// Procedure returns a routine's name, description and body.
func (o Object) Procedure() schema.Procedure {
	if o.routine == nil {
		return schema.Procedure{}
	}
	return schema.Procedure{Ref: o.Ref, Description: o.routine.Description, Body: o.SQL}
}

// Arguments returns a routine's parameters with their whole types. It reports false for a routine whose body has
// no meaning outside it: one with a parameter of any type, or an aggregate.
func (o Object) Arguments() (arguments []schema.Argument, ok bool) {
	for _, a := range o.routine.Arguments {
		if a.DataType == nil {
			return nil, false
		}
		arguments = append(arguments, schema.Argument{Name: a.Name, Type: wholeType(a.DataType)})
	}
	return arguments, o.routine.RoutineType != "AGGREGATE_FUNCTION"
}

func wholeType(t *api.StandardSqlDataType) schema.Type {
	switch {
	case t.ArrayElementType != nil:
		return "ARRAY<" + wholeType(t.ArrayElementType) + ">"
	case t.RangeElementType != nil:
		return "RANGE<" + wholeType(t.RangeElementType) + ">"
	case t.StructType != nil:
		var members []string
		for _, f := range t.StructType.Fields {
			member := string(wholeType(f.Type))
			if f.Name != "" {
				member = bqsql.Name(f.Name) + " " + member
			}
			members = append(members, member)
		}
		return schema.Type("STRUCT<" + strings.Join(members, ", ") + ">")
	}
	return schema.Type(t.TypeKind)
}

// WithProcedure returns a routine with another description and body.
func (o Object) WithProcedure(p schema.Procedure) Object {
	routine := *o.routine
	routine.Description = p.Description
	o.routine = &routine
	o.SQL = p.Body
	return o
}
