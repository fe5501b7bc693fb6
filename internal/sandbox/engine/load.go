package engine

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bqflat/bqflat/internal/sandbox/engine/bq"
	"github.com/bqflat/bqflat/internal/sandbox/engine/plan"
)

// files are the source of LOAD DATA.
type files struct {
	paths   []string
	options settings
	// schema is set for Parquet. JSON does not describe itself.
	schema bq.Schema
}

func (s *Session) load(ctx context.Context, d *plan.Load, dryRun bool) error {
	if s.InTransaction() {
		return bq.Errorf(bq.InvalidQuery, "LOAD DATA is not supported in a transaction.")
	}
	meta, err := s.declared(ctx, d.Table)
	if err != nil {
		return err
	}
	if err := s.claim(meta.ID); err != nil {
		return err
	}
	source, err := s.files(ctx, d.Files)
	if err != nil {
		return err
	}
	old := s.lookUp(meta.ID)
	if old != nil {
		if meta, err = reloaded(old.meta, meta, d); err != nil {
			return err
		}
	}
	if meta.Schema == nil {
		meta.Schema = source.schema
	}
	if err := source.fit(meta.Schema); err != nil || dryRun {
		return err
	}
	fill := func(t *entry) error { return s.loadRows(ctx, t, source) }
	if old != nil && !d.Overwrite {
		s.write(old)
		return fill(old)
	}
	_, err = s.create(ctx, meta, fill)
	return err
}

// reloaded is the metadata of a table that exists, after a load that declares some. An overwrite replaces the schema.
func reloaded(old, declared Table, d *plan.Load) (Table, error) {
	switch {
	case old.Kind() != "TABLE":
		return old, wrongKind(old)
	case len(d.Table.Options) > 0:
		return old, bq.Unsupported("LOAD DATA with OPTIONS into a table that exists")
	case layout(declared) != layout(Table{}) && layout(declared) != layout(old):
		return old, bq.Errorf(bq.Invalid, "Incompatible table partitioning specification. Expected %s, got %s",
			layout(old), layout(declared))
	case d.Overwrite:
		old.Schema, old.PrimaryKey = declared.Schema, declared.PrimaryKey
	case declared.Schema != nil && !bq.StructOf(declared.Schema...).Equal(bq.StructOf(old.Schema...)):
		return old, bq.Unsupported("LOAD DATA INTO with other columns than its table has")
	}
	return old, nil
}

func (s *Session) files(ctx context.Context, options plan.Options) (f files, err error) {
	if f.options, err = s.settings(ctx, "LOAD", options); err != nil {
		return f, err
	}
	for _, uri := range f.options.texts("uris") {
		o, err := s.engine.objects(uri)
		if err != nil {
			return f, err
		}
		paths, err := o.paths()
		if len(paths) == 0 {
			return f, cmp.Or[error](err, bq.Errorf(bq.NotFound, "Not found: Uris %s", uri))
		}
		f.paths = append(f.paths, paths...)
	}
	switch format := strings.ToUpper(f.options.text("format")); {
	case len(f.paths) == 0:
		err = bq.Errorf(bq.InvalidQuery, "The option uris is required.")
	case format == "PARQUET":
		f.schema, err = s.conn.ParquetSchema(ctx, slices.Max(f.paths))
	case format != "JSON" && format != "NEWLINE_DELIMITED_JSON":
		err = bq.Unsupported("loading formats other than PARQUET and JSON")
	}
	return f, err
}

// fit checks that the files can be loaded into a table.
func (f files) fit(schema bq.Schema) error {
	switch {
	case schema == nil:
		return bq.Unsupported("detecting the schema of JSON files: give a column list")
	case bq.StructOf(schema...).Has(bq.JSON):
		return bq.Unsupported("loading into the type JSON")
	case bq.StructOf(f.schema...).Has(bq.Array) && f.options["enable_list_inference"].V != true:
		return bq.Unsupported("loading Parquet lists without enable_list_inference = true")
	}
	return fitFields(f.schema, schema)
}

func fitFields(file, table bq.Schema) error {
	for _, f := range file {
		i := table.Index(f.Name)
		switch {
		case i < 0:
			return bq.Errorf(bq.Invalid, "Provided Schema does not match the table. Cannot add fields (field: %s)", f.Name)
		case table[i].Type.Kind != f.Type.Kind || table[i].Type.Element().Kind != f.Type.Element().Kind:
			return bq.Errorf(bq.Invalid, "Provided Schema does not match the table. Field %s has changed type from %s to %s",
				f.Name, table[i].Type, f.Type)
		case table[i].Required:
			return bq.Unsupported("loading the nullable Parquet column " + f.Name + " into a required one")
		}
		if err := fitFields(f.Type.Element().Fields, table[i].Type.Element().Fields); err != nil {
			return err
		}
	}
	return nil
}

func (s *Session) loadRows(ctx context.Context, t *entry, f files) error {
	at, read := s.engine.Now(), s.loadJSON
	if f.schema != nil {
		read = s.loadParquet
	}
	for _, path := range f.paths {
		if err := read(ctx, t, f, path, at); err != nil {
			return err
		}
	}
	return s.changed(ctx, t, at, nil)
}

func (s *Session) loadParquet(ctx context.Context, t *entry, f files, path string, at time.Time) error {
	schema, err := s.conn.ParquetSchema(ctx, path)
	if err != nil {
		return err
	}
	if !bq.StructOf(schema...).Equal(bq.StructOf(f.schema...)) {
		return bq.Unsupported("loading Parquet files with different schemas at once")
	}
	return s.conn.ReadParquet(ctx, t.plan, path, schema, at)
}

func (s *Session) loadJSON(ctx context.Context, t *entry, f files, path string, at time.Time) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return s.appendLines(ctx, t, filepath.Base(path), data, f.options["ignore_unknown_values"].V == true, at)
}

func (s *Session) appendLines(ctx context.Context, t *entry, file string, data []byte, ignoreUnknown bool, at time.Time) error {
	var rows []bq.Row
	for line := range bytes.Lines(data) {
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		row, err := t.meta.Schema.DecodeRow(line, ignoreUnknown)
		if err != nil {
			return bq.Errorf(bq.Invalid, "Error while reading data in %s: %v", file, err)
		}
		rows = append(rows, row)
	}
	return s.conn.Append(ctx, t.plan, rows, at, false)
}

// Load is a load job in a location, which adds all of some JSON lines to a table, or none.
func (e *Engine) Load(ctx context.Context, id TableID, location string, lines []byte) error {
	return e.onExisting(ctx, id, func(s *Session, t *entry) error {
		s.config.Location = location
		if err := s.enter(id.dataset()); err != nil {
			return err
		}
		if t.meta.Kind() != "TABLE" {
			return wrongKind(t.meta)
		}
		if err := (files{}).fit(t.meta.Schema); err != nil {
			return err
		}
		at := e.Now()
		s.write(t)
		if err := s.appendLines(ctx, t, "the upload", lines, false, at); err != nil {
			return err
		}
		return s.changed(ctx, t, at, nil)
	})
}
