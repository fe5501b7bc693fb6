package sqlgen

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cloud.google.com/go/civil"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/bqsql/suggest"
	"github.com/bqflat/bqflat/internal/config"
)

func arrayOf(fields schema.Fields) schema.Field {
	return schema.Field{Type: schema.Struct, Repeated: true, Fields: fields}
}

// rowsLiteral is an array with a struct for each row. A field that a row leaves out is NULL, or an empty array.
func rowsLiteral(fields schema.Fields, rows []config.Datum) string {
	return datumLiteral(arrayOf(fields), config.Datum{Form: config.ListForm, Parts: rows})
}

func datumLiteral(f schema.Field, d config.Datum) string {
	var parts []string
	switch {
	case f.Repeated:
		element := f
		element.Repeated = false
		for _, item := range d.Parts {
			parts = append(parts, datumLiteral(element, item))
		}
		return TypeOf(f) + "[" + strings.Join(parts, ", ") + "]"
	case d.Form == config.NullForm:
		return "NULL"
	case f.Type == schema.Struct:
		for _, field := range f.Fields {
			part, _ := d.Field(field.Name)
			parts = append(parts, datumLiteral(field, part))
		}
		return TypeOf(f) + "(" + strings.Join(parts, ", ") + ")"
	}
	return scalarLiteral(f.Type, d.Text)
}

// checkRows reports each name and value of a test's rows that does not fit their table.
func checkRows(table string, fields schema.Fields, rows []config.Datum, ms *config.Mistakes) {
	checkDatum(table, arrayOf(fields), config.Datum{Form: config.ListForm, Parts: rows}, ms)
}

func checkDatum(path string, f schema.Field, d config.Datum, ms *config.Mistakes) {
	switch {
	case d.Form == config.NullForm:
	case f.Repeated && d.Form == config.ListForm:
		f.Repeated = false
		for _, item := range d.Parts {
			checkDatum(path, f, item, ms)
		}
	case f.Repeated:
		ms.Add(d.Pos, "%s is an array: write a list, in [ ]", path)
	case f.Type == schema.Struct && d.Form == config.MappingForm:
		for _, part := range d.Parts {
			if field, found := f.Fields.Find(part.Name.Value); found {
				checkDatum(path+"."+field.Name, field, part, ms)
			} else {
				ms.Add(part.Pos, "%s has no %.100q; %s", path, part.Name.Value,
					suggest.Hint(part.Name.Value, f.Fields.Names()))
			}
		}
	case f.Type == schema.Struct:
		ms.Add(d.Pos, "%s is a struct: write {field: value}, with any of %.200s", path,
			strings.Join(f.Fields.Names(), ", "))
	case d.Form != config.ScalarForm:
		ms.Add(d.Pos, "%s is one %s: write a single value", path, f.Type)
	default:
		if example := misfit(f.Type, d.Text); example != "" {
			ms.Add(d.Pos, "%s is %s, and %.100q is not: write a value such as %s", path, f.Type, d.Text, example)
		}
	}
}

var (
	decimalText  = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)
	datetimeText = regexp.MustCompile(`^\d{4}-\d\d?-\d\d?([ T]\d\d?:\d\d:\d\d(\.\d+)?)?$`)
)

// misfit returns an example of a type if the text is no value of it. BigQuery judges the rarer types.
func misfit(t schema.Type, text string) (example string) {
	_, intErr := strconv.ParseInt(text, 10, 64)
	_, dateErr := civil.ParseDate(text)
	switch {
	case t == schema.Int64 && intErr != nil:
		return "12"
	case t == "NUMERIC" && !decimalText.MatchString(text):
		return "12.50"
	case t == schema.Bool && !slices.Contains([]string{"true", "false"}, strings.ToLower(text)):
		return "true"
	case t == schema.Date && dateErr != nil:
		return "2026-03-04"
	case t == schema.Datetime && !datetimeText.MatchString(text):
		return "2026-03-04 10:30:00"
	}
	return ""
}

func scalarLiteral(t schema.Type, text string) string {
	switch t {
	case schema.String:
		return bqsql.Value(text)
	case "JSON":
		return "PARSE_JSON(" + bqsql.Value(text) + ")"
	case "GEOGRAPHY":
		return "ST_GEOGFROMTEXT(" + bqsql.Value(text) + ")"
	}
	return "CAST(" + bqsql.Value(text) + " AS " + string(t) + ")"
}

// onlyNamed keeps the fields whose names are among the lower-case words, at any depth. A struct keeps at least one.
func onlyNamed(fields schema.Fields, words map[string]bool) schema.Fields {
	kept := slices.DeleteFunc(slices.Clone(fields), func(f schema.Field) bool {
		return bqsql.IsPlainName(f.Name) && !words[strings.ToLower(f.Name)]
	})
	if len(kept) == 0 {
		kept = slices.Clone(fields[:min(len(fields), 1)])
	}
	for i, f := range kept {
		kept[i].Fields = onlyNamed(f.Fields, words)
	}
	return kept
}
