// Package starter holds the configs that `bqflat init` writes.
package starter

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"text/template"

	"github.com/bqflat/bqflat/internal/bqsql/suggest"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/store"
)

// Default is the template of a plain `init`.
const Default = "tutorial"

// SchemaFile is the JSON Schema that a config's first line points editors to.
const SchemaFile = "bqflat.schema.json"

// Templates are the folders of templates/. The YAML files of one make the body of a config.
var Templates = []string{"store", Default}

//go:embed templates
var files embed.FS

// Header is what the user gives for the top of the config, each as a YAML value. Dataset may be "".
type Header struct {
	Project, Dataset string
	Merchants        []string
}

// YAML is the top of a config.
func (h Header) YAML() string {
	functions := template.FuncMap{"schema": func() string { return SchemaFile }, "join": strings.Join}
	header := template.Must(template.New("").Funcs(functions).ParseFS(files, "templates/header.yaml.tmpl"))
	var b strings.Builder
	if err := header.ExecuteTemplate(&b, "header.yaml.tmpl", h); err != nil {
		panic(err) // the template is fixed, and its data is typed
	}
	return b.String()
}

// File is a file to write.
type File struct{ Name, Text string }

// Read returns the rest of a template's config, and its SQL files, which are named from the config's folder.
// With whole, the store package is written out in place of the lines that use it.
func Read(name string, whole bool) (body string, sql []File, err error) {
	if !slices.Contains(Templates, name) {
		return "", nil, fmt.Errorf("unknown template %.100q; %s", name, suggest.Hint(name, Templates))
	}
	own, err := fs.Sub(files, "templates/"+name)
	if err != nil {
		return "", nil, err
	}
	all, err := readAll(own)
	if err == nil && whole && name != Default {
		all = slices.DeleteFunc(all, func(f File) bool { return f.Name == config.DefaultFile })
		var packaged []File
		packaged, err = readAll(store.Files)
		all = append(packaged, all...)
	}
	var parts []string
	for _, f := range all {
		switch {
		case path.Ext(f.Name) != ".yaml":
			sql = append(sql, f)
		case strings.Contains(f.Text, "\nvars:"): // what the user has to edit comes first
			parts = slices.Insert(parts, 0, f.Text)
		default:
			parts = append(parts, f.Text)
		}
	}
	return strings.Join(parts, "\n"), sql, err
}

func readAll(folder fs.FS) (all []File, err error) {
	err = fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(folder, name)
		all = append(all, File{Name: name, Text: string(text)})
		return err
	})
	return all, err
}
