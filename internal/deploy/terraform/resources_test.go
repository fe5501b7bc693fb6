package terraform

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// A resource is a block of the module. Its settings are by their own names,
// whatever blocks they are in, and are as they would be with the variables' defaults.
type resource struct {
	kind     string
	settings map[string]string
}

// readModule evaluates the module's resources. What the provider would compute is
// given the values that a dry run shows. What needs more of Terraform than that is left out.
func readModule(t *testing.T, dir string) []resource {
	t.Helper()
	blocks := parseModule(t, dir)
	variables := map[string]cty.Value{}
	for _, block := range blocks {
		if value := block.Body.Attributes["default"]; block.Type == "variable" && value != nil {
			variables[block.Labels[0]], _ = value.Expr.Value(nil)
		}
	}
	ctx := &hcl.EvalContext{
		Variables: map[string]cty.Value{
			"var":   cty.ObjectVal(variables),
			"data":  object("google_project", object("this", object("number", cty.StringVal("PROJECT_NUMBER")))),
			"local": object("builder", cty.StringVal("shop-2-builder@acme.iam.gserviceaccount.com")),
		},
		Functions: map[string]function.Function{
			"toset":        stdlib.FlattenFunc,
			"join":         stdlib.JoinFunc,
			"base64encode": stdlib.TrimSpaceFunc, // so that a body is compared as text
		},
	}

	// A resource's name refers to no other resource, so two passes are enough.
	var resources []resource
	for range 2 {
		resources = nil
		byKind := map[string]map[string]cty.Value{}
		for _, block := range blocks {
			if block.Type != "resource" {
				continue
			}
			r := resource{kind: block.Labels[0], settings: map[string]string{}}
			r.read(block.Body, ctx)
			resources = append(resources, r)
			if byKind[r.kind] == nil {
				byKind[r.kind] = map[string]cty.Value{}
			}
			byKind[r.kind][block.Labels[1]] = r.computed()
		}
		for kind, named := range byKind {
			ctx.Variables[kind] = cty.ObjectVal(named)
		}
	}
	return resources
}

func parseModule(t *testing.T, dir string) []*hclsyntax.Block {
	t.Helper()
	var blocks []*hclsyntax.Block
	names, _ := filepath.Glob(filepath.Join(dir, "*.tf"))
	for _, name := range names {
		text, err := os.ReadFile(name)
		must(t, err)
		file, diagnostics := hclsyntax.ParseConfig(text, name, hcl.InitialPos)
		if diagnostics.HasErrors() {
			t.Fatal(diagnostics)
		}
		blocks = append(blocks, file.Body.(*hclsyntax.Body).Blocks...)
	}
	return blocks
}

func object(name string, value cty.Value) cty.Value {
	return cty.ObjectVal(map[string]cty.Value{name: value})
}

func (r resource) read(body *hclsyntax.Body, ctx *hcl.EvalContext) {
	for name, attribute := range body.Attributes {
		value, diagnostics := attribute.Expr.Value(ctx)
		switch {
		case diagnostics.HasErrors():
		case value.Type().IsObjectType():
			for key, item := range value.AsValueMap() {
				r.set(key, item)
			}
		case value.Type().IsTupleType() && value.LengthInt() > 0 && value.AsValueSlice()[0].Type() == cty.String:
			joined, _ := stdlib.JoinFunc.Call([]cty.Value{cty.StringVal(","), cty.ListVal(value.AsValueSlice())})
			r.set(name, joined)
		default:
			r.set(name, value)
		}
	}
	for _, block := range body.Blocks {
		inner := resource{settings: map[string]string{}}
		inner.read(block.Body, ctx)
		switch block.Type {
		case "env":
			r.settings[inner.settings["name"]] = inner.settings["value"]
		case "secret_environment_variables":
			r.settings[inner.settings["key"]] = inner.settings["secret"] + ":latest"
		default:
			maps.Copy(inner.settings, r.settings) // the outer name wins
			maps.Copy(r.settings, inner.settings)
		}
	}
}

func (r resource) set(name string, value cty.Value) {
	if text, err := convert.Convert(value, cty.String); err == nil && !text.IsNull() {
		r.settings[name] = text.AsString()
	}
}

func (r resource) computed() cty.Value {
	name, email := r.settings["name"], r.settings["account_id"]+"@acme.iam.gserviceaccount.com"
	if r.kind == "google_service_account" {
		name = email
	}
	uri := cty.StringVal(fmt.Sprintf("https://%s-HASH.a.run.app", name))
	return cty.ObjectVal(map[string]cty.Value{
		"name":           cty.StringVal(name),
		"id":             cty.StringVal(name),
		"email":          cty.StringVal(email),
		"secret_id":      cty.StringVal(r.settings["secret_id"]),
		"service_config": cty.TupleVal([]cty.Value{object("uri", uri)}),
	})
}
