package sqlgen

import (
	"io/fs"
	"regexp"
	"testing"
)

// A project can set a default time zone other than UTC.
func TestEveryTemplateNamesItsTimeZone(t *testing.T) {
	zoneless := regexp.MustCompile(`CURRENT_DATE(TIME)?\(\)|(\w|\)) AS DATETIME\)`)
	paths, err := fs.Glob(files, "templates/*.tmpl")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found no templates: %v", err)
	}
	for _, path := range paths {
		if text, err := files.ReadFile(path); err != nil || zoneless.Match(text) {
			t.Errorf("%s: %s %v", path, zoneless.Find(text), err)
		}
	}
}
