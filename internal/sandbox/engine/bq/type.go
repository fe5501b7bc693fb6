package bq

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// Kind is a type's name in GoogleSQL.
type Kind string

// The kinds that the sandbox supports.
const (
	Int64     Kind = "INT64"
	Float64   Kind = "FLOAT64"
	Numeric   Kind = "NUMERIC"
	Bool      Kind = "BOOL"
	String    Kind = "STRING"
	Bytes     Kind = "BYTES"
	Date      Kind = "DATE"
	Datetime  Kind = "DATETIME"
	Time      Kind = "TIME"
	Timestamp Kind = "TIMESTAMP"
	JSON      Kind = "JSON"
	Array     Kind = "ARRAY"
	Struct    Kind = "STRUCT"
)

// Scalars lists every kind but Array and Struct.
var Scalars = []Kind{Int64, Float64, Numeric, Bool, String, Bytes, Date, Datetime, Time, Timestamp, JSON}

// Width is the logical size in bytes of one value, or 0 for kinds whose size varies.
func (k Kind) Width() int64 {
	switch k {
	case Bool:
		return 1
	case Numeric:
		return 16
	case Int64, Float64, Date, Datetime, Time, Timestamp:
		return 8
	}
	return 0
}

// Type is a GoogleSQL type. Elem is set for an array, and Fields for a struct.
type Type struct {
	Kind   Kind
	Elem   *Type
	Fields []Field
}

// Field is a column of a table or a field of a struct.
type Field struct {
	Name        string
	Type        Type
	Required    bool
	Description string
	// PolicyTag is stored, and not enforced.
	PolicyTag string
	// Limits apply to the value, or to each element of an array.
	Limits Limits
}

// ArrayOf returns ARRAY<elem>.
func ArrayOf(elem Type) Type { return Type{Kind: Array, Elem: &elem} }

// StructOf returns STRUCT<fields>.
func StructOf(fields ...Field) Type { return Type{Kind: Struct, Fields: fields} }

// String spells the type in GoogleSQL.
func (t Type) String() string {
	switch t.Kind {
	case Array:
		return "ARRAY<" + t.Elem.String() + ">"
	case Struct:
		fields := make([]string, len(t.Fields))
		for i, f := range t.Fields {
			fields[i] = strings.TrimSpace(f.Name + " " + f.Type.String())
		}
		return "STRUCT<" + strings.Join(fields, ", ") + ">"
	}
	return string(t.Kind)
}

// Element is the type of an array's elements, and any other type itself.
func (t Type) Element() Type {
	if t.Kind == Array {
		return *t.Elem
	}
	return t
}

// Has reports whether the type is of the kind, or has a part that is.
func (t Type) Has(kind Kind) bool {
	return t.Kind == kind || t.Element().Kind == kind ||
		slices.ContainsFunc(t.Element().Fields, func(f Field) bool { return f.Type.Has(kind) })
}

// Equal compares kinds and field names. It ignores modes and descriptions.
func (t Type) Equal(u Type) bool {
	if t.Kind == Array && u.Kind == Array {
		return t.Elem.Equal(*u.Elem)
	}
	return t.Kind == u.Kind && slices.EqualFunc(t.Fields, u.Fields, func(a, b Field) bool {
		return strings.EqualFold(a.Name, b.Name) && a.Type.Equal(b.Type)
	})
}

// Schema is the columns of a table or a result. Its JSON form is the REST API's `fields` array.
type Schema []Field

// Index finds a column without regard to case. It returns -1 if there is none.
func (s Schema) Index(name string) int {
	return slices.IndexFunc(s, func(f Field) bool { return strings.EqualFold(f.Name, name) })
}

var (
	fieldName      = regexp.MustCompile(`^[\pL\pN\pM\p{Pc}\p{Pd} &%=+:'<>#|]+$`)
	reservedPrefix = regexp.MustCompile(`(?i)^(_PARTITION|_TABLE_|_FILE_|_ROW_TIMESTAMP|__ROOT__|_COLIDENTIFIER)`)
)

// Validate applies BigQuery's rules for the columns of a table.
func (s Schema) Validate() error {
	seen := map[string]bool{}
	for _, f := range s {
		switch {
		case !fieldName.MatchString(f.Name) || len([]rune(f.Name)) > 300:
			return Errorf(Invalid, "Invalid field name %q. Fields must contain the allowed characters, and be at most 300 characters long.", f.Name)
		case reservedPrefix.MatchString(f.Name):
			return Errorf(Invalid, "Invalid field name %q. Field names are not allowed to start with the (case-insensitive) prefixes _PARTITION, _TABLE_, _FILE_, _ROW_TIMESTAMP, __ROOT__ and _COLIDENTIFIER", f.Name)
		case seen[strings.ToLower(f.Name)]:
			return Errorf(Invalid, "Field %s already exists in schema", f.Name)
		case len([]rune(f.Description)) > 1024:
			return Errorf(Invalid, "The description for field %s is too long. The maximum length is 1024 characters.", f.Name)
		}
		seen[strings.ToLower(f.Name)] = true
		t := f.Type.Element()
		if !f.Limits.suit(t.Kind) {
			return Errorf(Invalid, "Invalid precision, scale or maximum length for field %s of type %s", f.Name, t.Kind)
		}
		if t.Kind == Struct && len(t.Fields) == 0 {
			return Errorf(Invalid, "Field %s is type RECORD but has no schema", f.Name)
		}
		if err := Schema(t.Fields).Validate(); err != nil {
			return err
		}
	}
	return nil
}

type restField struct {
	Name        string      `json:"name"`
	Type        string      `json:"type"`
	Mode        string      `json:"mode,omitempty"`
	Description string      `json:"description,omitempty"`
	Fields      []restField `json:"fields,omitempty"`
	Precision   int64       `json:"precision,omitempty,string"`
	Scale       int64       `json:"scale,omitempty,string"`
	MaxLength   int64       `json:"maxLength,omitempty,string"`
	PolicyTags  policyTags  `json:"policyTags,omitzero"`
}

type policyTags struct {
	Names []string `json:"names"`
}

var (
	legacyNames = map[Kind]string{Int64: "INTEGER", Float64: "FLOAT", Bool: "BOOLEAN", Struct: "RECORD"}
	legacyKinds = map[string]Kind{"INTEGER": Int64, "FLOAT": Float64, "BOOLEAN": Bool, "RECORD": Struct}
)

// MarshalJSON implements json.Marshaler.
func (s Schema) MarshalJSON() ([]byte, error) { return json.Marshal(s.rest()) }

func (s Schema) rest() []restField {
	out := make([]restField, len(s))
	for i, f := range s {
		t, mode := f.Type, "NULLABLE"
		if t.Kind == Array {
			t, mode = *t.Elem, "REPEATED"
		} else if f.Required {
			mode = "REQUIRED"
		}
		out[i] = restField{
			Name: f.Name, Type: cmp.Or(legacyNames[t.Kind], string(t.Kind)), Mode: mode,
			Description: f.Description, Fields: Schema(t.Fields).rest(),
			Precision: f.Limits.Precision, Scale: f.Limits.Scale, MaxLength: f.Limits.MaxLength,
		}
		if f.PolicyTag != "" {
			out[i].PolicyTags.Names = []string{f.PolicyTag}
		}
	}
	return out
}

// UnmarshalJSON implements json.Unmarshaler.
func (s *Schema) UnmarshalJSON(data []byte) (err error) {
	var fields []restField
	if err := json.Unmarshal(data, &fields); err != nil {
		return err
	}
	*s, err = schemaOf(fields)
	return err
}

func schemaOf(fields []restField) (Schema, error) {
	var s Schema
	for _, r := range fields {
		name := strings.ToUpper(r.Type)
		f := Field{Name: r.Name, Description: r.Description, Type: Type{Kind: cmp.Or(legacyKinds[name], Kind(name))}}
		f.Limits = Limits{Precision: r.Precision, Scale: r.Scale, MaxLength: r.MaxLength}
		if len(r.PolicyTags.Names) > 1 {
			return nil, Errorf(Invalid, "Field %s has more than one policy tag", r.Name)
		}
		f.PolicyTag = strings.Join(r.PolicyTags.Names, "")
		if f.Type.Kind == Struct {
			var err error
			if f.Type.Fields, err = schemaOf(r.Fields); err != nil {
				return nil, err
			}
		} else if !slices.Contains(Scalars, f.Type.Kind) {
			return nil, Errorf(Invalid, "The sandbox does not support the type %q of field %s", r.Type, r.Name)
		}
		switch strings.ToUpper(r.Mode) {
		case "", "NULLABLE":
		case "REQUIRED":
			f.Required = true
		case "REPEATED":
			f.Type = ArrayOf(f.Type)
		default:
			return nil, Errorf(Invalid, "Invalid mode %q of field %s", r.Mode, r.Name)
		}
		s = append(s, f)
	}
	return s, nil
}
