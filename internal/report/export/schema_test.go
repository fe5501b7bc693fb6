package export

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/config/starter"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// validator checks YAML against the exported schema.
func validator(t *testing.T) func(text string) error {
	t.Helper()
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(Schema()))
	must(t, err)
	compiler := jsonschema.NewCompiler()
	must(t, compiler.AddResource(starter.SchemaFile, document))
	compiled, err := compiler.Compile(starter.SchemaFile)
	must(t, err)
	return func(text string) error {
		data, err := yaml.YAMLToJSON([]byte(text))
		must(t, err)
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(string(data)))
		must(t, err)
		return compiled.Validate(value)
	}
}

func TestTheSchemaAcceptsEveryExample(t *testing.T) {
	validate := validator(t)
	paths, _ := filepath.Glob("../../../testdata/examples/*/bqflat.yaml")
	templates, _ := filepath.Glob("../../config/starter/templates/*/bqflat.yaml")
	if len(paths) == 0 || len(templates) != len(starter.Templates) {
		t.Fatalf("found the examples %v and the templates %v", paths, templates)
	}
	packaged, _ := filepath.Glob("../../store/*.yaml")
	const overrides = "use: store\nmodels: {m: false}\ntables: {t: {checks: false, columns: [a: false, {name: b}]}}"
	if err := validate(overrides); err != nil {
		t.Error(err)
	}
	released := "../../../testdata/releases/427af21/config/every-key.yaml"
	for _, path := range slices.Concat(paths, templates, packaged, []string{released}) {
		text, err := os.ReadFile(path)
		must(t, err)
		if err := validate(strings.ReplaceAll(string(text), "detect: watermark", "detect: digest")); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestTheSchemaAndTheLoaderRefuseAnUnknownKeyAtEveryLevel(t *testing.T) {
	validate := validator(t)
	unset := func(string) string { return "" }
	for _, text := range []string{
		"oops: 1",
		"merchants: [A, {id: B, oops: 1}]",
		"sources: {uc_orders: {oops: 1}}",
		"tables: {t: {from: uc_orders, oops: 1}}",
		"tables: {t: {from: uc_orders, columns: [a, {path: b, oops: 1}]}}",
		"tables: {t: {from: uc_orders, columns: {path: b, oops: 1}}}",
		"tables: {t: {from: uc_orders, checks: [{unique: a, oops: 1}]}}",
		"models: {m: {sql: SELECT 1 AS a, oops: 1}}",
		"steps: {s: {call: p, oops: 1}}",
		"backup: {oops: 1}",
	} {
		if err := validate(text); err == nil || !strings.Contains(err.Error(), "'oops' not allowed") {
			t.Errorf("for %s the schema gives: %v", text, err)
		}
		_, mistakes := config.Parse("bqflat.yaml", text, unset, unset)
		if !strings.Contains(mistakes.Error(), `unknown key "oops"`) {
			t.Errorf("for %s the loader gives: %v", text, mistakes)
		}
		if err := validate(strings.NewReplacer(", oops: 1", "", "oops: 1", "").Replace(text)); err != nil {
			t.Errorf("without its unknown key, %s gives: %v", text, err)
		}
	}
	for _, text := range []string{"personal_data: never", "tables: [orders]", "dataset: {a: b}"} {
		if validate(text) == nil {
			t.Errorf("the schema accepts %s", text)
		}
	}
}

// jsonSchema is the part of a schema that names keys.
type jsonSchema struct {
	Properties map[string]jsonSchema `json:"properties"`
	Patterns   map[string]jsonSchema `json:"patternProperties"`
}

// UnmarshalJSON reads true, which allows any value, as a schema without keys.
func (s *jsonSchema) UnmarshalJSON(text []byte) error {
	type plain jsonSchema
	if string(text) == "true" {
		return nil
	}
	return json.Unmarshal(text, (*plain)(s))
}

// keySets lists the keys of each mapping in a schema.
func keySets(s jsonSchema) [][]string {
	sets := [][]string{slices.Collect(maps.Keys(s.Properties))}
	for _, children := range []map[string]jsonSchema{s.Properties, s.Patterns} {
		for _, child := range children {
			sets = append(sets, keySets(child)...)
		}
	}
	return sets
}

// keysRead lists the keys that a function of the loader looks up, for each variable that it gets from `read`.
// The other keys store their own values, so they cannot be missing from the schema.
func keysRead(function ast.Node) map[string][]string {
	read := map[string][]string{"top": nil}
	note := func(variable string, literal ast.Expr) {
		key, err := strconv.Unquote(types.ExprString(literal))
		if _, isMapping := read[variable]; isMapping && err == nil {
			read[variable] = append(read[variable], key)
		}
	}
	ast.Inspect(function, func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.AssignStmt:
			if call, isCall := n.Rhs[0].(*ast.CallExpr); isCall && strings.HasPrefix(types.ExprString(call.Fun), "r.read") {
				read[types.ExprString(n.Lhs[0])] = nil
			}
		case *ast.IndexExpr:
			note(types.ExprString(n.X), n.Index)
		case *ast.CallExpr:
			if method, isMethod := n.Fun.(*ast.SelectorExpr); isMethod && len(n.Args) > 0 {
				note(types.ExprString(method.X), n.Args[0])
			}
		}
		return true
	})
	return read
}

func TestTheSchemaHasEveryKeyThatTheLoaderReads(t *testing.T) {
	var exported jsonSchema
	must(t, json.Unmarshal([]byte(Schema()), &exported))
	sets := keySets(exported)
	paths, _ := filepath.Glob("../../config/*.go")
	count := 0
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		must(t, err)
		for _, declaration := range file.Decls {
			for _, keys := range keysRead(declaration) {
				count += len(keys)
				hasAll := func(set []string) bool {
					return !slices.ContainsFunc(keys, func(key string) bool { return !slices.Contains(set, key) })
				}
				if !slices.ContainsFunc(sets, hasAll) {
					t.Errorf("%s reads %v, and no mapping of the schema has them all: "+
						"add a line for the new key to its type's keys", path, keys)
				}
			}
		}
	}
	if count < 25 {
		t.Errorf("only %d keys were found in the loader, so this test no longer sees how it reads them", count)
	}
}
