package sqlgen

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// A template is found by its name, which the compiler cannot check.
func TestEveryTemplateThatIsNamedExists(t *testing.T) {
	code, _ := filepath.Glob("*.go")
	sql, _ := filepath.Glob("templates/*")
	var all strings.Builder
	for _, path := range append(code, sql...) {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		all.Write(text)
	}
	for _, use := range regexp.MustCompile(`(?:render\(|include |template )"([\w -]+)"`).FindAllStringSubmatch(all.String(), -1) {
		if templates().Lookup(use[1]) == nil && templates().Lookup(use[1]+".sql.tmpl") == nil {
			t.Errorf("there is no template %q", use[1])
		}
	}
}
