// Package schema describes BigQuery tables and procedures as plain values, so
// that the pure stages need no client library.
package schema

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Type is a column type as GoogleSQL spells it.
type Type string

// The types that bqflat treats specially.
const (
	Bool      Type = "BOOL"
	Int64     Type = "INT64"
	Float64   Type = "FLOAT64"
	String    Type = "STRING"
	Date      Type = "DATE"
	Datetime  Type = "DATETIME"
	Timestamp Type = "TIMESTAMP"
	Struct    Type = "STRUCT"
)

// IsTime reports whether the type holds a day or an instant.
func (t Type) IsTime() bool { return t == Date || t == Datetime || t == Timestamp }

// Field is a column, or a field of a struct.
type Field struct {
	Name        string `json:"name"`
	Type        Type   `json:"type"`
	Repeated    bool   `json:"repeated,omitempty"`
	Required    bool   `json:"required,omitempty"`
	Description string `json:"description,omitempty"`
	// PolicyTag restricts who may read the column.
	PolicyTag string `json:"-"`
	// Parameters follow the type of a column such as NUMERIC(10, 2).
	Parameters string `json:"parameters,omitempty"`
	Fields     Fields `json:"fields,omitempty"`
}

// IsScalar reports whether the field holds one plain value.
func (f Field) IsScalar() bool { return !f.Repeated && f.Type != Struct }

// Fields is a row or a struct.
type Fields []Field

// Find looks a field up as BigQuery does, in any letter case.
func (fs Fields) Find(name string) (Field, bool) {
	for _, f := range fs {
		if strings.EqualFold(f.Name, name) {
			return f, true
		}
	}
	return Field{}, false
}

// At follows a path down through structs and arrays.
func (fs Fields) At(path []string) (f Field, found bool) {
	for _, name := range path {
		f, found = fs.Find(name)
		if !found {
			break
		}
		fs = f.Fields
	}
	return f, found
}

// Without returns the fields that others lack.
func (fs Fields) Without(others Fields) Fields {
	return slices.DeleteFunc(slices.Clone(fs), func(f Field) bool {
		_, found := others.Find(f.Name)
		return found
	})
}

// Names lists the fields in order.
func (fs Fields) Names() []string {
	names := make([]string, len(fs))
	for i, f := range fs {
		names[i] = f.Name
	}
	return names
}

// Ref names a table, view or procedure.
type Ref struct {
	Project string `json:"project"`
	Dataset string `json:"dataset"`
	Name    string `json:"name"`
}

func (r Ref) String() string { return r.Project + "." + r.Dataset + "." + r.Name }

// Sibling names another object of the same dataset.
func (r Ref) Sibling(name string) Ref { return Ref{r.Project, r.Dataset, name} }

// IsWildcard reports whether the name ends in *, and so stands for all the tables that start like it.
func (r Ref) IsWildcard() bool { return strings.HasSuffix(r.Name, "*") }

// Covers reports whether reading r reads a table: r is that table, or a wildcard that matches it.
func (r Ref) Covers(table Ref) bool {
	return r == table ||
		(r.IsWildcard() && r.Sibling(table.Name) == table && strings.HasPrefix(table.Name, r.Name[:len(r.Name)-1]))
}

const projectPattern = `(?:[a-z0-9][a-z0-9.-]*:)?[A-Za-z][A-Za-z0-9-]*`

// TableCharacters are those that BigQuery allows in a table's name, for a character class.
const TableCharacters = `\pL\pM\pN\p{Pc}\p{Pd}\p{Zs}`

var (
	projectID = regexp.MustCompile(`^` + projectPattern + `$`)
	refText   = regexp.MustCompile(`^(?:(?:(` + projectPattern + `)[.:])?(\w+)\.)?([` + TableCharacters + `]+)$`)
)

// IsProject reports whether text has the form of a project id.
func IsProject(text string) bool { return projectID.MatchString(text) }

// ParseRef reads project.dataset.name, with or without backticks. Leading
// parts that are left out come from within; if it lacks them they are required.
func ParseRef(text string, within Ref) (Ref, error) {
	m := refText.FindStringSubmatch(strings.ReplaceAll(strings.TrimSpace(text), "`", ""))
	if m != nil {
		within.Name = m[3]
		if m[2] != "" {
			within.Dataset = m[2]
		}
		if m[1] != "" {
			within.Project = m[1]
		}
	}
	if m == nil || within.Project == "" || within.Dataset == "" {
		return Ref{}, fmt.Errorf("%.100q is not a table name: write project.dataset.table", text)
	}
	return within, nil
}

// Partitioning is a table's time partitioning. The zero value is none.
type Partitioning struct {
	Column string
	// Unit is HOUR, DAY, MONTH or YEAR; RANGE for integer ranges.
	Unit string
	// Range is the start, the end and the interval of integer ranges.
	Range [3]int64
}

func (p Partitioning) String() string {
	if p == (Partitioning{}) {
		return "none"
	}
	return p.Column + " by " + strings.ToLower(p.Unit)
}

// Label is one label of a table. Its Value may be empty.
type Label struct{ Key, Value string }

// Labels are in the order of their keys.
type Labels []Label

// Find looks a label up by its key.
func (ls Labels) Find(key string) (value string, found bool) {
	for _, label := range ls {
		if label.Key == key {
			return label.Value, true
		}
	}
	return "", false
}

// Metadata is descriptions and labels to set on a table. What is absent stays as it is.
type Metadata struct {
	Description string
	Labels      Labels
	// Columns have only a Name and a Description that count.
	Columns Fields
	// Tagged are columns of which only the Name and the PolicyTag count, at any depth.
	Tagged Fields
}

// Dataset is a dataset as it exists. The expirations are its defaults for new tables, or zero.
type Dataset struct {
	Location                             string
	TableExpiration, PartitionExpiration time.Duration
}
