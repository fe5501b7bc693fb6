// Package starter holds the configs that `bqflat init` writes.
package starter

import (
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"text/template"

	"github.com/bqflat/bqflat/internal/bqsql/suggest"
	"github.com/bqflat/bqflat/internal/config"
)

// Default is the template of a plain `init`.
const Default = "tutorial"

// SchemaFile is the JSON Schema that a config's first line points editors to.
const SchemaFile = "bqflat.schema.json"

// Templates are the folders of templates/. Each has the body of a config, and the files that it names.
var Templates = []string{"store", Default}

//go:embed templates
var files embed.FS

// Header is what the user gives for the top of the config, each as a YAML value. Dataset may be "".
type Header struct{ Project, Merchant, Dataset string }

// YAML is the top of a config.
func (h Header) YAML() string {
	functions := template.FuncMap{"schema": func() string { return SchemaFile }}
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
func Read(name string) (body string, sql []File, err error) {
	if !slices.Contains(Templates, name) {
		return "", nil, fmt.Errorf("unknown template %.100q; %s", name, suggest.Hint(name, Templates))
	}
	folder := "templates/" + name
	err = fs.WalkDir(files, folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := files.ReadFile(path)
		if entry.Name() == config.DefaultFile {
			body = string(text)
		} else {
			sql = append(sql, File{Name: strings.TrimPrefix(path, folder+"/"), Text: string(text)})
		}
		return err
	})
	return body, sql, err
}
