// Package terraform writes a deployment as a module for Terraform or OpenTofu.
package terraform

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	"github.com/hashicorp/hcl/v2/hclwrite"

	"github.com/bqflat/bqflat/internal/deploy"
	"github.com/bqflat/bqflat/internal/outcome"
)

//go:embed templates
var templates embed.FS

// header starts each file of text. It is how a later Write knows its own.
const header = "# Written by `bqflat deploy --terraform`, which replaces this file when it is run again.\n"

// module is what the templates read.
type module struct {
	// Defaults are the options as they were given. They become the variables' defaults.
	Defaults deploy.Options
	// Deployment is described in terms of the variables.
	Deployment deploy.Deployment
	SMTP       bool
	ViewerRole string
	// ImageTag changes with what the image is built from.
	ImageTag string
}

// Write writes the module and the upload into dir, and leaves its other files,
// such as state, alone. secrets are the variables that the module asks for.
// One that the module in dir already asks for stays.
func Write(dir string, o deploy.Options, upload deploy.Upload, secrets []string) (deploy.Deployment, error) {
	names, err := fs.Glob(templates, "templates/*.tmpl")
	if err != nil {
		return deploy.Deployment{}, err
	}
	var before strings.Builder
	for _, name := range names {
		text, err := readOwn(filepath.Join(dir, fileName(name)))
		if err != nil {
			return deploy.Deployment{}, err
		}
		before.WriteString(text)
	}
	secrets = slices.DeleteFunc(o.SecretVariables(), func(variable string) bool {
		isDeclared := strings.Contains(before.String(), fmt.Sprintf("variable %q", strings.ToLower(variable)))
		return !isDeclared && !slices.Contains(secrets, variable)
	})
	m := newModule(o, secrets)
	if err := o.CheckEmail(secrets); err != nil {
		return m.Deployment, err
	}

	files, err := archives(o, upload)
	if err != nil {
		return m.Deployment, err
	}
	m.ImageTag = fmt.Sprintf("%.6x", sha256.Sum256(files["job.zip"]))
	parsed := template.Must(template.New("").Funcs(m.functions()).ParseFS(templates, names...))
	for _, name := range names {
		text := bytes.NewBufferString(header)
		if err := parsed.ExecuteTemplate(text, filepath.Base(name), m); err != nil {
			return m.Deployment, err
		}
		files[fileName(name)] = hclwrite.Format(text.Bytes())
	}
	return m.Deployment, deploy.WriteFiles(dir, files)
}

func fileName(template string) string { return strings.TrimSuffix(filepath.Base(template), ".tmpl") }

// readOwn returns a file that an earlier Write wrote, or "" if there is no file.
func readOwn(file string) (string, error) {
	const fix = "Name a folder of the module's own."
	text, err := os.ReadFile(file)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", nil
	case err != nil:
		return "", outcome.Refusal(fix, "%v", err)
	case !bytes.HasPrefix(text, []byte(strings.TrimSpace(header))):
		return "", outcome.Refusal(fix, "%s was not written by bqflat, and would be replaced", file)
	}
	return string(text), nil
}

func newModule(o deploy.Options, secrets []string) module {
	open := o
	open.Project, open.Region = expression("var.project"), expression("var.region")
	open.EmailFrom = expression("var.email_from")
	open.EmailTo = []string{expression(`join(",", var.email_to)`)}
	facts := deploy.Facts{ProjectNumber: expression("data.google_project.this.number"), Secrets: secrets}
	return module{
		Defaults: o, Deployment: deploy.Describe(open, facts),
		SMTP: slices.Contains(secrets, deploy.SMTPVariable), ViewerRole: deploy.ViewerRole,
	}
}

func archives(o deploy.Options, upload deploy.Upload) (map[string][]byte, error) {
	functions, err := upload.Zip()
	files := map[string][]byte{"upload.zip": functions}
	if err == nil && o.NeedsImage() {
		files["job.zip"], err = upload.ForImage(o.Runtime).Zip()
	}
	return files, err
}
