package config

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
)

// DefaultFile is the config that is read when none is named, if it exists.
const DefaultFile = "bqflat.yaml"

// uploadFolder is where Google's build moves a function's files. The process
// starts in its parent.
const uploadFolder = "serverless_function_source_code"

// Load reads the config file, if there is one, and lays the flags and
// variables over it. The Config is never nil: beside the mistakes it holds
// what could be read, so that later stages can add theirs to the same report.
func Load(flag, env Lookup) (*Config, Mistakes) {
	named := cmp.Or(strings.TrimSpace(flag("config")), strings.TrimSpace(env("BQFLAT_CONFIG")))
	path := cmp.Or(named, DefaultFile)
	text, err := readFile(path)
	if errors.Is(err, fs.ErrNotExist) && !filepath.IsAbs(path) {
		moved := filepath.Join(uploadFolder, path)
		if movedText, movedErr := readFile(moved); !errors.Is(movedErr, fs.ErrNotExist) {
			path = moved
			text = movedText
			err = movedErr
		}
	}
	if errors.Is(err, fs.ErrNotExist) && named == "" {
		path = ""
		err = nil
	}
	c, mistakes := Parse(path, text, flag, env)
	if err != nil {
		mistakes = nil
		c.DatasetUnknown = strings.TrimSpace(flag("dataset")+env("BQFLAT_DATASET")) == ""
		mistakes.Add(Pos{File: path}, "cannot read the config: %v. Check --config, or write one with `bqflat init`",
			err)
	}
	return c, mistakes
}

// Parse is Load for text that is already in hand. SQL files are read from
// the folder of path, which is "" when there is no config file.
func Parse(path, text string, flag, env Lookup) (*Config, Mistakes) {
	var mistakes Mistakes
	r := newReader(path, &mistakes)
	root := r.parse(Pos{File: path}, text)
	broken := len(mistakes) > 0

	top := r.fields(root, FileKeys())
	settings, given := resolveSettings(flag, env, top)
	c := &Config{File: path, Settings: settings}
	if top.has(useKey.Name) {
		c.leftOut = r.leftOut(top)
		r.addPackage(top)
	}
	isGiven := func(key string) bool { return given[key].Value != "" }
	c.DatasetUnknown = (broken && !isGiven("dataset")) || (c.Branch == "" && isGiven("branch"))
	if !isGiven("project") && !broken {
		mistakes.Add(Pos{File: path},
			"no project is set: pass --project, set BQFLAT_PROJECT, or write `project:` in %s", DefaultFile)
	}
	merchants := r.merchants(top)
	for _, m := range merchants {
		r.merchantIDs = append(r.merchantIDs, strings.ToUpper(m.id.Value))
	}
	c.declared = r.sources(top.nodes["sources"])
	r.personalData = top.choice("personal_data")
	c.addTables(r.tables(top.nodes["tables"]), &mistakes)
	for _, source := range c.Sources {
		c.Units = append(c.Units, sourceUnit(source))
	}
	c.addTargets(merchants, given["dataset"].Pos, &mistakes)
	for _, s := range unitSections {
		s.read(r, c, top.nodes[s.key.Name])
	}
	c.checkNames(&mistakes)
	c.Units.resolveAfter(&mistakes)
	c.Units = c.Units.ordered(&mistakes)
	c.Backup = r.backup(top)
	c.checkBackupDatasets(&mistakes)
	c.addCombined(top.text("combined"), top.has("merchants"), &mistakes)
	for _, s := range sections {
		s.read(r, c, top.nodes[s.key.Name])
	}
	r.checkVars(c.Units)
	if r.use != nil {
		r.hintAtOverrides()
	}
	return c, mistakes
}
