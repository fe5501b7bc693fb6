package deploy

import (
	"archive/zip"
	"bytes"
	_ "embed" // for the image's two files
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bqflat/bqflat/internal/outcome"
)

// configName is the config's name in the upload, whatever it is called here.
const configName = "bqflat.yaml"

// Upload is the files that Google builds from, by their paths.
type Upload map[string][]byte

// NewUpload returns the program's code, which will report the given version.
func NewUpload(source fs.FS, version string) (Upload, error) {
	u := Upload{}
	err := fs.WalkDir(source, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			u[name], err = fs.ReadFile(source, name)
		}
		return err
	})
	u["internal/version/uploaded.go"] = fmt.Appendf(nil, "package version\n\nfunc init() { Version = %q }\n", version)
	return u, err
}

// AddConfig adds the config and the files that it names. Nothing else in its
// folder is read, so a key or an export that lies there is never uploaded.
func (u Upload) AddConfig(config string, files []string) error {
	const fix = "Move it into the config's folder, or one below it, so that it can be uploaded."
	from := map[string]string{configName: config}
	for _, file := range files {
		name := path.Clean(file)
		if !filepath.IsLocal(filepath.FromSlash(name)) {
			return outcome.Refusal(fix, "%s is outside the config's folder", file)
		}
		if u[name] != nil || name == configName || name == ImageRecipe {
			return outcome.Refusal("Rename it.", "%s would replace a file of bqflat's own in the upload", file)
		}
		from[name] = filepath.Join(filepath.Dir(config), filepath.FromSlash(name))
	}
	for name, file := range from {
		data, err := os.ReadFile(file)
		if err != nil {
			return outcome.Refusal("Check the config's files.", "%v", err)
		}
		u[name] = data
	}
	return nil
}

// ImageRecipe is the name of Cloud Build's config in the upload for the image.
const ImageRecipe = "cloudbuild.yaml"

var (
	//go:embed Dockerfile.tmpl
	dockerfile string
	//go:embed cloudbuild.yaml
	imageRecipe []byte
)

// ForImage returns the upload with a Dockerfile, which a function's must not have.
func (u Upload) ForImage(runtime string) Upload {
	image := Upload{
		"Dockerfile": []byte(strings.Replace(dockerfile, "GO_VERSION", "1."+strings.TrimPrefix(runtime, "go1"), 1)),
		ImageRecipe:  imageRecipe,
	}
	maps.Copy(image, u)
	return image
}

// Stage writes the files into a folder that is new or empty.
func (u Upload) Stage(dir string) error {
	const fix = "Name a new folder."
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return outcome.Refusal(fix, "%v", err)
	}
	if len(entries) > 0 {
		return outcome.Refusal(fix, "%s is not empty", dir)
	}
	return WriteFiles(dir, u)
}

// WriteFiles writes files into a folder, by their paths within it.
func WriteFiles(dir string, files map[string][]byte) error {
	for name, data := range files {
		file := filepath.Join(dir, filepath.FromSlash(name))
		err := os.MkdirAll(filepath.Dir(file), 0o755)
		if err == nil {
			err = os.WriteFile(file, data, 0o644)
		}
		if err != nil {
			return outcome.Refusal("Name a folder that can be written.", "%v", err)
		}
	}
	return nil
}

// Zip returns the files as an archive, whose bytes depend on nothing else.
func (u Upload) Zip() ([]byte, error) {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	modified := time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)
	for _, name := range slices.Sorted(maps.Keys(u)) {
		header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: modified}
		header.SetMode(0o644)
		file, err := w.CreateHeader(header)
		if err != nil {
			return nil, err
		}
		if _, err := file.Write(u[name]); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return archive.Bytes(), err
}
