package config

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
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
	c := &Config{File: path}
	r := &reader{config: c, mistakes: &mistakes, usedVars: map[string]bool{timeZoneVar: true, currencyVar: true}}
	root, isSound := r.parse(Pos{File: path}, text)
	top := r.fields(root, FileKeys())
	given := r.settings(flag, env, top)
	r.addPackage(top)
	isGiven := func(key string) bool { return given[key].Value != "" }
	c.DatasetUnknown = (!isSound && !isGiven("dataset")) || (c.Branch == "" && isGiven("branch"))
	if !isGiven("project") && isSound {
		mistakes.Add(Pos{File: path},
			"no project is set: pass --project, set BQFLAT_PROJECT, or write `project:` in %s", DefaultFile)
	}
	read := func(keys ...Key) {
		for _, k := range keys {
			k.Shape.read(r, top[k.Name])
		}
	}
	merchants := r.merchants(top)
	for _, m := range merchants {
		r.merchantIDs = append(r.merchantIDs, strings.ToUpper(m.id.Value))
	}
	read(personalDataKey(&r.deniesPersonalData), sourcesSection, tablesSection)
	for _, source := range c.Sources {
		c.Units = append(c.Units, sourceUnit(source))
	}
	c.addTargets(merchants, given["dataset"].Pos, &mistakes)
	read(unitSections...)
	c.checkNames(&mistakes)
	c.Units.resolveAfter(&mistakes)
	c.Units = c.Units.ordered(&mistakes)
	c.addCombined(r.text(top["combined"]), top.has("merchants"), &mistakes)
	read(sections...)
	r.checkVars(c.Units)
	r.hintAtOverrides()
	return c, mistakes
}

// sections are the top-level keys that are read last, in this order, whether the file has them or not.
var sections = Keys{
	backupSection, testsSection, metricsSection, dashboardsSection, viewersSection, digestsSection, watchesSection,
}

// FileKeys are the keys of the top level, settings included.
func FileKeys() Keys {
	keys := slices.Concat(Keys{
		{"merchant", scalar, "Your UltraCart merchant id"},
		{"merchants", listedOrShort(new(merchant).keys()), "Several merchants, each with a dataset"},
		{"combined", scalar, "With merchants: a dataset of views over all of them"},
		useKey, warehouseKey, varsKey, personalDataKey(nil), sourcesSection, tablesSection,
	}, unitSections, sections)
	for _, s := range AllSettings {
		keys = append(keys, Key{s.Key, scalar, s.Help})
	}
	return keys
}
