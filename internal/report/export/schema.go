package export

import (
	"bytes"
	"encoding/json"

	"github.com/bqflat/bqflat/internal/config"
)

// jsonSchema is the part of JSON Schema that a config needs.
type jsonSchema struct {
	Dialect     string                `json:"$schema,omitempty"`
	Title       string                `json:"title,omitempty"`
	Description string                `json:"description,omitempty"`
	Type        []string              `json:"type,omitempty"`
	Enum        []string              `json:"enum,omitempty"`
	Properties  map[string]jsonSchema `json:"properties,omitempty"`
	// Patterns holds the schema of keys that the user chooses.
	Patterns    map[string]jsonSchema `json:"patternProperties,omitempty"`
	AllowOthers *bool                 `json:"additionalProperties,omitempty"`
	Items       *jsonSchema           `json:"items,omitempty"`
	Const       *bool                 `json:"const,omitempty"`
	If          *jsonSchema           `json:"if,omitempty"`
	Else        *jsonSchema           `json:"else,omitempty"`
}

// Schema is the config's JSON Schema, in draft 7, which editors read best.
func Schema() string {
	root := schemaOf(config.Shape{Keys: config.FileKeys()})
	root.Dialect = "http://json-schema.org/draft-07/schema#"
	root.Title = config.DefaultFile
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(root) // strings and maps of them cannot fail
	return b.String()
}

// schemaOf lists every type that a shape allows in one schema, and not under anyOf,
// so that an editor names the wrong key and not the branches that failed.
func schemaOf(shape config.Shape) jsonSchema {
	if !shape.Scalar && shape.Keys == nil && shape.Named == nil { // any value, such as the rows of a test
		return jsonSchema{}
	}
	s := jsonSchema{Type: []string{"null", "boolean"}, Enum: shape.Choices} // false leaves a part of the package out
	if shape.Scalar {
		s.Type = append(s.Type, "string", "number")
	}
	if shape.Named != nil {
		s.Type = append(s.Type, "object")
		s.Patterns = map[string]jsonSchema{".*": schemaOf(*shape.Named)}
	}
	if shape.Keys != nil {
		s.Type = append(s.Type, "object")
		s.AllowOthers = new(false)
		s.Properties = map[string]jsonSchema{}
		for _, key := range shape.Keys {
			property := schemaOf(key.Shape)
			property.Description = key.Help
			s.Properties[key.Name] = property
		}
	}
	if shape.List {
		item := shape
		item.List = false
		s.Type = append(s.Type, "array")
		s.Items = new(schemaOf(item))
	}
	if shape.HasNamedItems() {
		s.allowLeavingOut()
		s.Items.allowLeavingOut()
	}
	return s
}

// allowLeavingOut lets a mapping have other keys, if each of its values is false.
func (s *jsonSchema) allowLeavingOut() {
	s.If = &jsonSchema{Patterns: map[string]jsonSchema{".*": {Const: new(false)}}}
	s.Else = &jsonSchema{Properties: map[string]jsonSchema{}, AllowOthers: s.AllowOthers}
	s.AllowOthers = nil
	for name := range s.Properties {
		s.Else.Properties[name] = jsonSchema{}
	}
}
