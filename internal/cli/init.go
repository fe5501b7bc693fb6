package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/config/starter"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/report/export"
)

func (a *app) initCommand() *cobra.Command {
	cmd := command("init", "Write a starter config: the order items table, or a store's reports")
	merchants := cmd.Flags().StringArray("merchant", nil, "your UltraCart merchant `id`, or several with commas between")
	template := cmd.Flags().String("template", starter.Default,
		"store, for sales, customer and subscription reports, or tutorial, for one table")
	whole := cmd.Flags().Bool("copy", false, "with --template store: write out the whole package, to own and edit")
	cmd.RunE = func(*cobra.Command, []string) error {
		path := cmp.Or(a.given("config"), config.DefaultFile)
		files, err := a.starterFiles(path, strings.ToLower(strings.TrimSpace(*template)), *merchants, *whole)
		if err != nil {
			return err
		}
		if err := writeAll(files); err != nil {
			return outcome.Refusal("Name a file that can be written with --config.", "%v", err)
		}
		var paths []string
		text := fmt.Sprintf("Wrote %s. Check its project and merchant, then run `bqflat plan`.\n", path)
		for i, f := range files {
			paths = append(paths, f.Name)
			if i > 0 {
				text += "  with " + f.Name + "\n"
			}
		}
		emit(a, struct {
			File  string   `json:"file"`
			Files []string `json:"files"`
		}{path, paths}, text)
		return nil
	}
	return cmd
}

// starterFiles lists what init writes, by path, with the config first.
func (a *app) starterFiles(path, template string, merchants []string, whole bool) ([]starter.File, error) {
	header := starter.Header{Project: yamlText(cmp.Or(a.given("project"), "your-project"))}
	ids := cmp.Or(strings.Trim(strings.Join(merchants, ","), ", "), "YOURMERCHANTID")
	for id := range strings.FieldsFuncSeq(ids, func(r rune) bool { return r == ',' }) {
		header.Merchants = append(header.Merchants, yamlText(strings.ToUpper(strings.TrimSpace(id))))
	}
	dataset := a.given("dataset")
	if len(header.Merchants) > 1 {
		dataset = cmp.Or(dataset, "flat_{{merchant}}")
	}
	if dataset != "" {
		header.Dataset = strconv.Quote(dataset)
	}
	unset := func(string) string { return "" }
	if _, mistakes := config.Parse(path, header.YAML(), unset, unset); mistakes != nil {
		return nil, outcome.Refusal("Check --project, --dataset and --merchant.", "%s", mistakes[0].Message)
	}
	if whole && template == starter.Default {
		return nil, outcome.Refusal("Add --template store.", "--copy writes out the store package")
	}
	body, sql, err := starter.Read(template, whole)
	if err != nil {
		return nil, outcome.Refusal("Check --template.", "%v", err)
	}

	if exists(path) {
		return nil, outcome.Refusal("Edit it, or name another file with --config.", "%s already exists", path)
	}
	files := []starter.File{{Name: path, Text: header.YAML() + body}}
	for _, f := range sql {
		f.Name = filepath.Join(filepath.Dir(path), filepath.FromSlash(f.Name))
		if exists(f.Name) {
			return nil, outcome.Refusal("Move it away, or run init in another folder.", "%s already exists", f.Name)
		}
		files = append(files, f)
	}
	// Two configs in one folder share the schema.
	if schemaPath := filepath.Join(filepath.Dir(path), starter.SchemaFile); !exists(schemaPath) {
		files = append(files, starter.File{Name: schemaPath, Text: export.Schema()})
	}
	return files, nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// writeAll writes new files, or none of them.
func writeAll(files []starter.File) error {
	for i, f := range files {
		if err := writeNew(f.Name, f.Text); err != nil {
			for _, written := range files[:i] {
				err = errors.Join(err, os.Remove(written.Name))
			}
			return err
		}
	}
	return nil
}

func writeNew(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	return errors.Join(err, f.Close())
}
