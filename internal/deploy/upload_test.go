package deploy

import (
	"bytes"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/bqflat/bqflat"
)

const module = "github.com/bqflat/bqflat"

// The patterns in function.go must keep up with the product's folders.
func TestTheUploadIsWhatGoCompiles(t *testing.T) {
	t.Parallel()
	// The root package's embedded files are the whole source.
	const format = `{{if and .Module .Module.Main}}{{$p := .ImportPath}}` +
		`{{range .GoFiles}}{{$p}}/{{.}}{{"\n"}}{{end}}` +
		`{{if ne $p .Module.Path}}{{range .EmbedFiles}}{{$p}}/{{.}}{{"\n"}}{{end}}{{end}}{{end}}`
	list := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", format, ".", "./function/cmd/bqflat")
	list.Dir, list.Env = "../..", append(list.Environ(), "GOOS=linux", "CGO_ENABLED=0")
	listed, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	want := []string{"go.mod", "go.sum", "internal/version/uploaded.go"}
	for line := range strings.Lines(string(listed)) {
		if name, isFile := strings.CutPrefix(strings.TrimSpace(line), module+"/"); isFile {
			want = append(want, name)
		}
	}
	slices.Sort(want)

	upload, err := NewUpload(bqflat.Source, "v1.2.3")
	if err != nil {
		t.Fatal(err)
	}
	got := slices.Sorted(maps.Keys(upload))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("correct the embed patterns in function.go (-compiled +embedded):\n%s", diff)
	}
	for _, name := range got {
		if strings.HasSuffix(name, "_test.go") || strings.HasPrefix(name, "internal/sandbox/") {
			t.Errorf("%s is uploaded", name)
		}
	}
}

func TestOnlyTheConfigAndItsFilesAreAdded(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	err := WriteFiles(dir, map[string][]byte{
		"prod.yaml": []byte("config"), "sql/daily sales.sql": []byte("sql"), "sql/unused.sql": nil, "key.json": nil,
	})
	if err != nil {
		t.Fatal(err)
	}
	config, upload := filepath.Join(dir, "prod.yaml"), Upload{}
	err = upload.AddConfig(config, []string{"./sql/daily sales.sql", "sql/daily sales.sql"})
	want := Upload{"bqflat.yaml": []byte("config"), "sql/daily sales.sql": []byte("sql")}
	if diff := cmp.Diff(want, upload); diff != "" || err != nil {
		t.Error(diff, err)
	}
	for file, want := range map[string]string{
		"../key.json":      "outside the config's folder",
		"sql/../../key":    "outside the config's folder",
		dir + "/prod.yaml": "outside the config's folder",
		"go.mod":           "would replace a file",
	} {
		err := Upload{"go.mod": []byte("module")}.AddConfig(config, []string{file})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", file, err)
		}
	}
}

// Otherwise Terraform would build the functions again after each --terraform.
func TestTheSameFilesMakeTheSameArchive(t *testing.T) {
	t.Parallel()
	upload := Upload{}
	for _, name := range strings.Fields("a b c d e f g h i j") {
		upload[name] = []byte(name)
	}
	first, err := upload.Zip()
	second, _ := maps.Clone(upload).Zip()
	if err != nil || !bytes.Equal(first, second) {
		t.Errorf("the archives differ: %v", err)
	}
}
