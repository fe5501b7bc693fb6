package release

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bqflat/bqflat/internal/e2e/rig"
)

func TestExportedFunctionsKeepTheirSignatures(t *testing.T) {
	today := slices.Concat(exportsOf(t, "."), exportsOf(t, "function"))
	wantAll(t, today, Flat.lines(t, "surface/exports.txt"))
}

// exportsOf lists a package's exported functions, and those that it registers with the Functions Framework.
func exportsOf(t *testing.T, dir string) []string {
	paths, err := filepath.Glob(filepath.Join(rig.Root(), dir, "*.go"))
	if err != nil {
		t.Fatal(err)
	}
	var exports []string
	for _, path := range paths {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			switch n := node.(type) {
			case *ast.FuncDecl:
				if n.Name.IsExported() {
					exports = append(exports, file.Name.Name+": "+signatureOf(n))
				}
			case *ast.CallExpr:
				if call := types.ExprString(n); strings.HasPrefix(call, "functions.") {
					exports = append(exports, file.Name.Name+": "+call)
				}
			}
		}
	}
	return exports
}

func signatureOf(f *ast.FuncDecl) string {
	name := f.Name.Name
	if f.Recv != nil {
		name = fmt.Sprintf("(%s).%s", typesOf(f.Recv), name)
	}
	return fmt.Sprintf("%s(%s) (%s)", name, typesOf(f.Type.Params), typesOf(f.Type.Results))
}

func typesOf(fields *ast.FieldList) string {
	if fields == nil {
		return ""
	}
	var names []string
	for _, field := range fields.List {
		for range max(len(field.Names), 1) {
			names = append(names, types.ExprString(field.Type))
		}
	}
	return strings.Join(names, ", ")
}

// The release Flat deployed with a script, whose flags `bqflat deploy` took over.
func TestDeployKeepsTheFlagsOfTheScript(t *testing.T) {
	t.Parallel()
	help := rig.New(t).WantExit(0, "deploy", "--help")
	wantAll(t, strings.Fields(help), Flat.lines(t, "surface/deploy-flags.txt"))
}
