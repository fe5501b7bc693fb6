package export

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/config"
)

// DBTFile is a dbt sources.yml.
type DBTFile struct {
	Version int         `json:"version"`
	Sources []dbtSource `json:"sources"`
}

type dbtSource struct {
	Name     dbtText    `json:"name"`
	Database dbtText    `json:"database"`
	Schema   dbtText    `json:"schema"`
	Tables   []dbtTable `json:"tables"`
}

type dbtTable struct {
	Name        dbtText     `json:"name"`
	Description dbtText     `json:"description,omitempty"`
	Tests       []dbtTest   `json:"data_tests,omitempty"`
	Columns     []dbtColumn `json:"columns"`
}

type dbtColumn struct {
	Name        dbtText  `json:"name"`
	Type        string   `json:"data_type"`
	Description dbtText  `json:"description,omitempty"`
	Quote       bool     `json:"quote,omitempty"`
	Tests       []string `json:"data_tests,omitempty"`
}

// dbtTest has one of its fields.
type dbtTest struct {
	Unique        *dbtCall `json:"unique,omitempty"`
	NotNull       *dbtCall `json:"not_null,omitempty"`
	Relationships *dbtCall `json:"relationships,omitempty"`
}

type dbtCall struct {
	Name      string       `json:"name"`
	Arguments dbtArguments `json:"arguments"`
}

type dbtArguments struct {
	Column string `json:"column_name"`
	To     string `json:"to,omitempty"`
	Field  string `json:"field,omitempty"`
}

// dbtText is always in quotes, so that no YAML reader takes it for a number, a date or a boolean.
type dbtText string

// MarshalYAML implements yaml.BytesMarshaler. YAML reads each escape that Go writes for valid text.
func (t dbtText) MarshalYAML() ([]byte, error) { return []byte(strconv.Quote(string(t))), nil }

// jinja finds the braces that would open a tag: dbt runs each description as a Jinja template.
var jinja = regexp.MustCompile(`\{+[%#]|\{\{+`)

func dbtDescription(text string) dbtText {
	return dbtText(jinja.ReplaceAllString(text, "{{ '$0' }}"))
}

// DBT declares each dataset as a source. Table functions are left out, because a source takes no arguments.
func DBT(datasets []Dataset) DBTFile {
	file := DBTFile{Version: 2, Sources: []dbtSource{}}
	for _, d := range datasets {
		source := dbtSource{Name: dbtText(d.Name), Database: dbtText(d.Project), Schema: dbtText(d.Name)}
		for _, t := range d.Tables {
			if t.Kind != config.FunctionModel.Traits().Label {
				source.Tables = append(source.Tables, dbtTableOf(d.Name, t))
			}
		}
		if source.Tables != nil {
			file.Sources = append(file.Sources, source)
		}
	}
	return file
}

// YAML is the file's text.
func (f DBTFile) YAML() (string, error) {
	text, err := yaml.MarshalWithOptions(f, yaml.IndentSequence(true))
	return "# Written by `bqflat export dbt`.\n" + string(text), err
}

func dbtTableOf(source string, t Table) dbtTable {
	table := dbtTable{Name: dbtText(t.Name), Description: dbtDescription(t.Description)}
	hasPlainKey := len(t.Key) == 1 && !strings.EqualFold(t.Key[0], t.Name)
	for _, c := range t.Columns {
		column := dbtColumn{
			Name:        dbtText(c.Name),
			Type:        c.Type,
			Description: dbtDescription(c.Description),
			Quote:       bqsql.Name(c.Name) != c.Name,
		}
		switch {
		case !c.NotNull:
		case strings.EqualFold(c.Name, t.Name):
			table.Tests = append(table.Tests, dbtTest{NotNull: &dbtCall{
				Name:      fmt.Sprintf("%s__%s__not_null", source, t.Name),
				Arguments: dbtArguments{Column: oneValue(t.Name, []string{c.Name})},
			}})
		default:
			column.Tests = append(column.Tests, "not_null")
		}
		if hasPlainKey && t.Key[0] == c.Name {
			column.Tests = append(column.Tests, "unique")
		}
		table.Columns = append(table.Columns, column)
	}
	if len(t.Key) > 0 && !hasPlainKey {
		table.Tests = append(table.Tests, dbtTest{Unique: &dbtCall{
			Name:      fmt.Sprintf("%s__%s__key", source, t.Name),
			Arguments: dbtArguments{Column: oneValue(t.Name, t.Key)},
		}})
	}
	if parent := t.Parent; parent != nil && !parent.Filtered {
		table.Tests = append(table.Tests, dbtTest{Relationships: &dbtCall{
			Name: fmt.Sprintf("%s__%s__parent", source, t.Name),
			Arguments: dbtArguments{
				Column: oneValue(t.Name, parent.On),
				To:     fmt.Sprintf("source('%s', '%s')", source, parent.Table),
				Field:  oneValue(parent.Table, parent.On),
			},
		}})
	}
	return table
}

// oneValue lets dbt's own tests, which take one column, test several without a package.
// A column that is named like its table is qualified, since that name alone would mean the whole row.
func oneValue(table string, columns []string) string {
	quoted := make([]string, len(columns))
	for i, column := range columns {
		quoted[i] = bqsql.Name(column)
		if strings.EqualFold(column, table) {
			quoted[i] = bqsql.Name(table) + "." + quoted[i]
		}
	}
	if len(quoted) == 1 {
		return quoted[0]
	}
	return "TO_JSON_STRING(STRUCT(" + strings.Join(quoted, ", ") + "))"
}
