package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/bqsql/suggest"
	"github.com/bqflat/bqflat/internal/config/csvfile"
)

// typeAliases are BigQuery's other names for the types.
var typeAliases = map[string]string{
	"INT": "INT64", "INTEGER": "INT64", "BIGINT": "INT64", "FLOAT": "FLOAT64", "BOOLEAN": "BOOL",
	"DECIMAL": "NUMERIC", "BIGDECIMAL": "BIGNUMERIC",
}

// Seed is a table that apply loads from a CSV file.
type Seed struct {
	Entry
	// File is absent from a seed of the package until the user gives one. Such a seed is empty.
	File    Text
	Columns []SeedColumn

	format csvfile.Format
	// path is File from the working folder. fileOnly are the merchants that have the file of a seed of the package.
	path     string
	fileOnly Only
}

// SeedColumn is a column of a Seed.
type SeedColumn struct {
	csvfile.Column
	Name        Text
	Description string
}

func (s *Seed) keys() Keys {
	dateOrder := asChoice(&s.format.DateOrder, csvfile.MonthFirst, csvfile.DayFirst)
	return s.keysBeside(Keys{
		{"file", asText(&s.File), "A CSV file, relative to the config. It may have {{merchant}} in it"},
		{"columns", namedOrShort(new(SeedColumn).keys()), "The type of each column, by name"},
		{"date_order", dateOrder, "How to read a date such as 3/4/2026"},
		{"decimal", asChoice(&s.format.Decimal, csvfile.Point, csvfile.Comma), "How to read a number such as 1.234"},
	}, "cross_merchant", "renamed_from")
}

func (c *SeedColumn) keys() Keys {
	return Keys{
		{"type", scalar, "One of " + strings.Join(csvfile.Types, ", ")},
		{"header", scalars, "What the file calls the column, if not by its name. Of a list, the first that the file has"},
		{"optional", asSwitch(&c.Optional), "true makes the column NULL if the file lacks it"},
		descriptionKey(&c.Description, maxColumnDescription),
	}
}

var seedsSection = Key{
	"seeds", named(new(Seed).keys(), (*reader).seed), "Tables that apply loads from CSV files, by name",
}

func (r *reader) seed(e Datum) {
	s := Seed{Entry: r.entry(e)}
	f := r.read(e, s.keys())
	s.path = r.locateFile(&s.File)
	for _, column := range r.entries(f["columns"]) {
		s.Columns = append(s.Columns, r.seedColumn(column))
	}
	switch {
	case len(s.Columns) == 0 || len(s.Columns) > MaxColumns:
		r.mistakes.Add(e.Pos, "seed %s needs from 1 to %d `columns:`, as in {day: DATE, spend: NUMERIC}",
			e.Name.Value, MaxColumns)
	case r.isPackaged(e.Name): // the package's models read it for every merchant
		s.fileOnly, s.Only = s.Only, nil
		s.checkOwnFiles(r.config.Targets, r.mistakes)
	case !f.has("file"):
		r.mistakes.Add(e.Pos, "seed %s needs a `file:`, or `file: \"\"` to be empty", e.Name.Value)
	}
	r.config.addUnit(SeedKind, s.Entry, Declaration{Seed: s})
}

func (r *reader) seedColumn(e Datum) SeedColumn {
	c := SeedColumn{Name: e.Name}
	f := r.read(e.under("type"), c.keys())
	if headers := r.values(f["header"]); headers != nil {
		c.Header, c.Aliases = headers[0], headers[1:]
	}
	c.Header = cmp.Or(c.Header, e.Name.Value)
	name := strings.ToUpper(r.text(f["type"]).Value)
	c.Type = schema.Type(cmp.Or(typeAliases[name], name))
	if !slices.Contains(csvfile.Types, string(c.Type)) {
		r.mistakes.Add(e.Pos, "column %.100s has the type %.100q; %s", e.Name.Value, name, suggest.Hint(name, csvfile.Types))
	}
	return c
}

// checkOwnFiles refuses one file for several merchants in a seed of the package, whose rows are one merchant's figures.
func (s Seed) checkOwnFiles(targets []Target, ms *Mistakes) {
	owners := map[string]string{}
	for _, t := range targets {
		path, err := bqsql.FillName(s.path, t.Vars)
		if err != nil || s.File.Value == "" || !s.fileOnly.Includes(t) {
			continue
		}
		if owner, isTaken := owners[path]; isTaken {
			ms.Add(s.File.Pos, "seed %s would give both %s and %s the rows of %s: put {{merchant}} in its `file`, "+
				"or name the file's merchant under `only`", s.Name.Value, owner, t.Merchant, path)
			return
		}
		owners[path] = t.Merchant
	}
}

// Read reads a target's file, and returns its path too. Loading a config does not, since a run needs no file.
func (s Seed) Read(target Target) (rows []csvfile.Row, path string, ms Mistakes) {
	if s.File.Value == "" || !s.fileOnly.Includes(target) {
		return nil, "", nil
	}
	path, text, err := s.readFile(target.Vars)
	if errors.Is(err, fs.ErrNotExist) && target.Merchant != "" { // a folder may spell the id in either case
		vars := maps.Clone(target.Vars)
		vars["merchant"] = bqsql.BindValue(target.Merchant)
		if upperPath, upperText, upperErr := s.readFile(vars); !errors.Is(upperErr, fs.ErrNotExist) {
			path, text, err = upperPath, upperText, upperErr
		}
	}
	if err != nil {
		ms.Add(s.File.Pos, "seed %s: %v. Check its `file`, or list under `only` the merchants that have one",
			s.Name.Value, err)
		return nil, path, ms
	}
	columns := make([]csvfile.Column, len(s.Columns))
	for i, c := range s.Columns {
		columns[i] = c.Column
	}
	rows, errs := csvfile.Read(text, columns, s.format)
	for _, e := range errs {
		ms.Add(Pos{File: path, Line: e.Line}, "seed %s: %s", s.Name.Value, e.Message)
	}
	return rows, path, ms
}

func (s Seed) readFile(vars bqsql.Vars) (path, text string, err error) {
	if path, err = bqsql.FillName(s.path, vars); err != nil {
		return s.path, "", err
	}
	text, err = readUpTo(path, csvfile.MaxBytes)
	return path, text, err
}

// SeedFingerprint identifies what the config says about a seed. It does not need the file.
func (t Target) SeedFingerprint(u Unit) string {
	s := u.Seed
	parts := []string{s.File.Value, fmt.Sprint(s.format)}
	for _, c := range s.Columns {
		parts = append(parts, c.Name.Value, fmt.Sprint(c.Column))
	}
	return Hash(append(parts, t.checkParts(u.Checks)...)...)
}
