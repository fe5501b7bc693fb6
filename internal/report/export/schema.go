package export

import (
	"encoding/json"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/bqflat/bqflat/internal/config"
)

// Schema is the config's JSON Schema, in draft 7, which editors read best.
func Schema() string {
	root := schemaOf(config.Shape{Keys: config.FileKeys()})
	root.Schema = "http://json-schema.org/draft-07/schema#"
	root.Title = config.DefaultFile
	text, _ := json.MarshalIndent(root, "", "  ") // strings and maps of them cannot fail
	return string(text) + "\n"
}

type schemas = map[string]*jsonschema.Schema

// schemaOf lists every type that a shape allows in one schema, and not under anyOf,
// so that an editor names the wrong key and not the branches that failed.
func schemaOf(shape config.Shape) *jsonschema.Schema {
	if !shape.Scalar && shape.Keys == nil && shape.Named == nil { // any value, such as the rows of a test
		return &jsonschema.Schema{}
	}
	s := &jsonschema.Schema{Types: []string{"null", "boolean"}} // false leaves a part of the package out
	for _, choice := range shape.Choices {
		s.Enum = append(s.Enum, choice)
	}
	if shape.Scalar {
		s.Types = append(s.Types, "string", "number")
	}
	if shape.Named != nil {
		s.Types = append(s.Types, "object")
		s.PatternProperties = schemas{".*": schemaOf(*shape.Named)}
	}
	if shape.Keys != nil {
		s.Types = append(s.Types, "object")
		s.AdditionalProperties = &jsonschema.Schema{Not: &jsonschema.Schema{}} // written as false
		s.Properties = schemas{}
		for _, key := range shape.Keys {
			property := schemaOf(key.Shape)
			property.Description = key.Help
			s.Properties[key.Name] = property
		}
	}
	if shape.List {
		item := shape
		item.List = false
		s.Types = append(s.Types, "array")
		s.Items = schemaOf(item)
	}
	if shape.HasNamedItems() {
		allowLeavingOut(s)
		allowLeavingOut(s.Items)
	}
	return s
}

// allowLeavingOut lets a mapping have other keys, if each of its values is false.
func allowLeavingOut(s *jsonschema.Schema) {
	s.If = &jsonschema.Schema{PatternProperties: schemas{".*": {Const: new(any(false))}}}
	s.Else = &jsonschema.Schema{Properties: schemas{}, AdditionalProperties: s.AdditionalProperties}
	s.AdditionalProperties = nil
	for name := range s.Properties {
		s.Else.Properties[name] = &jsonschema.Schema{}
	}
}
