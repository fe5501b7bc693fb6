package assistant

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
)

type listInput struct {
	Merchant string `json:"merchant,omitempty" jsonschema:"Whose metrics to list. Default: the first merchant's"`
}

type questionInput struct {
	Measures []string `json:"measures" jsonschema:"Names from list_metrics"`
	By       []string `json:"by,omitempty" jsonschema:"Dimensions, and at most one of day, week, month, quarter, year"`
	From     string   `json:"from,omitempty" jsonschema:"The first day, as 2026-01-31"`
	To       string   `json:"to,omitempty" jsonschema:"The last day, which is included"`
	Period   string   `json:"period,omitempty" jsonschema:"In place of from and to: yesterday, 7d, last_month, 2026-Q3"`
	Compare  string   `json:"compare,omitempty" jsonschema:"previous, day, week or year"`
	Where    filters  `json:"where,omitempty" jsonschema:"A list of filters: DIMENSION=VALUE or DIMENSION!=VALUE"`
	Top      int      `json:"top,omitempty" jsonschema:"Keep only so many rows: the largest by the first measure"`
	Merchant string   `json:"merchant,omitempty" jsonschema:"Default: every merchant, in rows of its own"`
}

type selectInput struct {
	SQL      string `json:"sql" jsonschema:"A single SELECT, such as SELECT * FROM {{dataset}}.orders LIMIT 1"`
	Merchant string `json:"merchant,omitempty" jsonschema:"Default: every merchant, in rows of its own"`
}

// filters is a list of DIMENSION=VALUE. Assistants also write one filter alone, or an object of dimensions and values.
type filters []string

func (f *filters) UnmarshalJSON(data []byte) error {
	var one string
	var pairs map[string]string
	switch {
	case json.Unmarshal(data, &pairs) == nil:
		for _, dimension := range slices.Sorted(maps.Keys(pairs)) {
			*f = append(*f, dimension+"="+pairs[dimension])
		}
	case json.Unmarshal(data, &one) == nil:
		*f = filters{one}
	default:
		return json.Unmarshal(data, (*[]string)(f))
	}
	return nil
}

func schemaOf[In any]() *jsonschema.Schema {
	schema, err := jsonschema.For[In](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[filters](): {
			Types:                []string{"array", "object", "string", "null"},
			Items:                &jsonschema.Schema{Type: "string"},
			AdditionalProperties: &jsonschema.Schema{Type: "string"},
		},
	}})
	if err != nil {
		panic(err) // only a mistake in the types above can cause it
	}
	return schema
}
