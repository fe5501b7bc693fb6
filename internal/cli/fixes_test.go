package cli_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// A fix that names a command, a flag or a button which does not exist is worse than none.
func TestMessagesNameOnlyCommandsFlagsAndButtonsThatExist(t *testing.T) {
	command := regexp.MustCompile("`bqflat ([a-z]+)([^`\n]*)")
	flag := regexp.MustCompile(`--[a-z][a-z-]*`)
	button := regexp.MustCompile(`[Pp]ress ([A-Z]\w+(?: in full)?)`)
	buttons, err := os.ReadFile("../report/status/action.go")
	if err != nil {
		t.Fatal(err)
	}
	seen := 0
	err = filepath.WalkDir("..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		text, err := os.ReadFile(path)
		for _, m := range command.FindAllStringSubmatch(string(text), -1) {
			seen++
			help := output(t, m[1], "--help")
			for _, name := range append(flag.FindAllString(m[2], -1), "bqflat "+m[1]) {
				if !strings.Contains(help, name) {
					t.Errorf("%s has %s`, and the command's help has no %s", path, m[0], name)
				}
			}
		}
		for _, m := range button.FindAllStringSubmatch(string(text), -1) {
			if !strings.Contains(string(buttons), `Label: "`+m[1]+`"`) {
				t.Errorf("%s names the button %s", path, m[1])
			}
		}
		return err
	})
	if err != nil || seen < 20 {
		t.Errorf("found %d commands: %v", seen, err)
	}
}
