package config

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/store"
)

var useKey = Key{"use", oneOf("store"), "A package of tables and reports, which this file adds to and overrides"}

// PackageFile is a file of the store package. Users cannot edit it, so a mistake there is shown at a line of theirs.
type PackageFile struct {
	text string
	use  *packageUse
}

// packageUse is how the user's file uses the package. It is empty for a file that does not.
type packageUse struct {
	at Pos
	// sections are the package's top-level keys, before any override.
	sections fields
	// removed, overridden and added are the names that the user's file changes.
	removed, overridden, added []Text
	// nearest has, for each added name, any of the package's that it may be a slip for.
	nearest map[Text]string
}

// addPackage lays each of the file's top-level keys over the package's, if the file uses it.
func (r *reader) addPackage(top fields) {
	if top.has(useKey.Name) {
		r.config.leftOut = r.leftOut(top)
	}
	if r.choice(top[useKey.Name], useKey.Shape.Choices...) == "" {
		return
	}
	r.use = packageUse{at: top[useKey.Name].at, sections: fields{}, nearest: map[Text]string{}}
	names, _ := fs.Glob(store.Files, "*.yaml") // the pattern is valid
	for _, name := range names {
		text, _ := store.Files.ReadFile(name) // it is embedded
		root, _ := r.parse(Pos{File: name, Package: &PackageFile{text: string(text), use: &r.use}}, string(text))
		for _, section := range root.Parts {
			r.use.sections[section.Name.Value] = section
		}
	}
	for _, key := range FileKeys() {
		if r.use.sections.has(key.Name) {
			top[key.Name] = r.override(key.Shape, r.use.sections[key.Name], top[key.Name])
		}
	}
}

// readPackageSQL reads a file that the package's YAML names.
func (r *reader) readPackageSQL(file Text) (Text, error) {
	sql, err := store.Files.ReadFile(path.Clean(file.Value))
	at := Pos{File: file.Value, Line: 1, Package: &PackageFile{text: string(sql), use: &r.use}}
	return Text{Value: string(sql), Pos: at}, err
}

// isPackaged reports whether an entry's name is the package's, overridden or not.
func (r *reader) isPackaged(name Text) bool {
	isName := func(other Text) bool { return strings.EqualFold(other.Value, name.Value) && other.Pos == name.Pos }
	return name.Pos.Package != nil || slices.ContainsFunc(r.use.overridden, isName)
}

// hintAtOverrides adds to each mistake about a new entry that the entry may be a misspelt override.
func (r *reader) hintAtOverrides() {
	for i, m := range *r.mistakes {
		for _, name := range r.use.added {
			if near := r.use.nearest[name]; near != "" && m.Pos == name.Pos &&
				strings.Contains(m.Message, name.Value) && !strings.Contains(m.Message, "did you mean") {
				(*r.mistakes)[i].Message += fmt.Sprintf(". To override the store package's, did you mean %q?", near)
			}
		}
	}
}

// LeftOut reports whether the file leaves out a table or model of the package, and has no other of that name.
func (c *Config) LeftOut(name string) bool {
	_, isLeftOut := c.leftOut[strings.ToLower(name)]
	_, isDefined := c.Units.Find(name)
	return isLeftOut && !isDefined
}

// leftOut has the places of the package's tables and models that the file sets to false.
func (r *reader) leftOut(top fields) map[string]Pos {
	places := map[string]Pos{}
	for _, key := range append(Keys{tablesSection}, unitSections...) {
		for _, e := range r.entries(top[key.Name]) {
			if e.isFalse() {
				places[strings.ToLower(e.Name.Value)] = e.Pos
			}
		}
	}
	return places
}

var word = regexp.MustCompile(`\w+`)

// userLine picks the line of the user's file that most likely caused a mistake at a place in the package:
// a change to something that the message names, or else the faulty line, or else the faulty SQL file.
func (p Pos) userLine(message string) Pos {
	use := p.Package.use
	lines := strings.Split(p.Package.text, "\n")
	clues := []string{message, lines[min(max(p.Line, 1), len(lines))-1]}
	if path.Ext(p.File) == ".sql" {
		clues = append(clues, path.Base(p.File), p.Package.text)
	}
	for _, changes := range [][]Text{slices.Concat(use.removed, use.overridden), use.added} {
		for _, clue := range clues {
			words := word.FindAllString(strings.ToLower(clue), -1)
			for _, change := range changes {
				if slices.Contains(words, strings.ToLower(change.Value)) {
					return change.Pos
				}
			}
		}
	}
	return use.at
}

// inPackage words a place in the package.
func (p Pos) inPackage() string {
	return fmt.Sprintf("(in the store package, at %s:%d)", p.File, cmp.Or(p.Line, 1))
}
