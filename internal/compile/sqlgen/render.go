// Package sqlgen writes all of bqflat's SQL, from the templates beside it.
// Go makes the decisions; a template is a whole statement that a person can read.
package sqlgen

import (
	"embed"
	"fmt"
	"strings"
	"sync"
	"text/template"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
)

//go:embed templates
var files embed.FS

// templates are parsed when they are first used.
var templates = sync.OnceValue(func() *template.Template {
	set := template.New("")
	return template.Must(set.Funcs(template.FuncMap{
		"name":        bqsql.Name,
		"names":       joinNames,
		"ref":         quoteRef,
		"text":        bqsql.Value[string],
		"texts":       bqsql.Value[[]string],
		"type":        TypeOf,
		"join":        strings.Join,
		"wrap":        func(names []string, indent int) string { return wrap(quoteAll(names), indent) },
		"definitions": definitions,
		"needsAlias":  needsAlias,
		"include":     func(name string, data any, by int) string { return indent(execute(set, name, data), by) },
	}).ParseFS(files, "templates/*.sql.tmpl"))
})

// render executes the file templates/<name>.sql.tmpl, or a short statement that is defined under that name.
func render[T any](name string, data T) string { return execute(templates(), name, data) }

// execute panics on a failure. The templates are fixed and their data is typed, so that is a bug.
func execute[T any](set *template.Template, name string, data T) string {
	if set.Lookup(name) == nil {
		name += ".sql.tmpl"
	}
	var b strings.Builder
	if err := set.ExecuteTemplate(&b, name, data); err != nil {
		panic(err)
	}
	return strings.TrimSpace(b.String())
}

// indent indents all but the first line. That cannot change a user's text:
// expressions and literals reach the templates on one line.
func indent(text string, by int) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines[1:] {
		if line != "" {
			lines[i+1] = strings.Repeat(" ", by) + line
		}
	}
	return strings.Join(lines, "\n")
}

func quoteRef(ref schema.Ref) string { return bqsql.Name(ref.String()) }

func quoteAll(names []string) []string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = bqsql.Name(name)
	}
	return quoted
}

func joinNames(names []string) string { return strings.Join(quoteAll(names), ", ") }

// subquery puts a SELECT in parentheses, on lines of its own.
func subquery(sql string, indentBy int) string { return indent(indent("(\n"+sql, 2)+"\n)", indentBy) }

// wrap lists items over as many lines as they need.
func wrap(items []string, indent int) string {
	const width = 124
	var b strings.Builder
	column := indent
	for i, name := range items {
		switch {
		case i == 0:
		case column+len(name) > width:
			b.WriteString(",\n" + strings.Repeat(" ", indent))
			column = indent
		default:
			b.WriteString(", ")
		}
		b.WriteString(name)
		column += len(name) + len(", ")
	}
	return b.String()
}

// definitions spells each column as CREATE TABLE takes it, with the types and
// the descriptions lined up.
func definitions(fields schema.Fields) []string {
	const (
		widestName     = 40
		typeWidth      = len("DATETIME NOT NULL")
		maxDescription = 1024 // BigQuery's limit
	)
	names := quoteAll(fields.Names())
	width := 0
	for _, name := range names {
		width = max(width, min(len(name), widestName))
	}
	lines := make([]string, len(fields))
	for i, f := range fields {
		kind := TypeOf(f)
		if f.Required {
			kind += " NOT NULL"
		}
		if runes := []rune(f.Description); len(runes) > 0 {
			description := bqsql.Value(string(runes[:min(len(runes), maxDescription)]))
			kind = fmt.Sprintf("%-*s  OPTIONS (description = %s)", typeWidth, kind, description)
		}
		lines[i] = fmt.Sprintf("%-*s  %s", width, names[i], kind)
	}
	return lines
}

func needsAlias(c compile.Column) bool {
	name := bqsql.Name(c.Name)
	return c.Computed || (c.SQL != name && !strings.HasSuffix(c.SQL, "."+name))
}

// TypeOf spells a field's whole type.
func TypeOf(f schema.Field) string {
	kind := string(f.Type)
	if f.Type == schema.Struct {
		var fields []string
		for _, child := range f.Fields {
			fields = append(fields, bqsql.Name(child.Name)+" "+TypeOf(child))
		}
		kind += "<" + strings.Join(fields, ", ") + ">"
	}
	if f.Repeated {
		return "ARRAY<" + kind + ">"
	}
	return kind
}
