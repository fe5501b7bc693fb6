package sqlgen

import (
	"fmt"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
)

type withFields struct {
	Ref    schema.Ref
	Fields schema.Fields
}

type withNames struct {
	Ref   schema.Ref
	Names []string
}

// CreateDataset makes the target's dataset.
func CreateDataset(target config.Target, location string) string {
	var labels schema.Labels
	if label, isBranch := target.BranchLabel(); isBranch {
		labels = append(labels, label)
	}
	return render("create dataset", struct {
		Name, Location string
		Labels         schema.Labels
	}{target.FullDataset(), location, labels})
}

// CreateState makes StateTable.
func CreateState(target config.Target) string {
	return render("create state", withFields{target.Ref(manifest.StateTable), manifest.StateFields})
}

// VoidState leaves exactly one row for each name, owed a full load.
func VoidState(target config.Target, names []string) string {
	return render("void_state", withNames{target.Ref(manifest.StateTable), names})
}

// ForgetState removes the rows of tables that have been dropped.
func ForgetState(target config.Target, names []string) string {
	return render("forget state", withNames{target.Ref(manifest.StateTable), names})
}

// RedefineState lets a table's state row count under a new definition, which must give the same rows.
func RedefineState(table schema.Ref, from, to string) string {
	return render("redefine state", struct {
		State          schema.Ref
		Name, From, To string
	}{table.Sibling(manifest.StateTable), table.Name, from, to})
}

// CreateTable makes an empty table.
func CreateTable(t compile.Table) string { return render("create table", table{Table: t}) }

// RenameTable renames a table within its dataset.
func RenameTable(from schema.Ref, to string) string {
	return fmt.Sprintf("ALTER TABLE %s RENAME TO %s;", quoteRef(from), bqsql.Name(to))
}

// DropTable removes a table.
func DropTable(ref schema.Ref) string { return fmt.Sprintf("DROP TABLE IF EXISTS %s;", quoteRef(ref)) }

// AddColumns adds columns, which BigQuery allows only without NOT NULL.
func AddColumns(ref schema.Ref, fields schema.Fields) string {
	var nullable schema.Fields
	for _, f := range fields {
		f.Required = false
		nullable = append(nullable, f)
	}
	return render("add columns", withFields{ref, nullable})
}

// DropColumns removes columns.
func DropColumns(ref schema.Ref, fields schema.Fields) string {
	return render("drop columns", withFields{ref, fields})
}

// RelaxColumn lets a column hold NULL. That is documented for one column at a time.
func RelaxColumn(ref schema.Ref, column string) string {
	return fmt.Sprintf("ALTER TABLE %s ALTER COLUMN %s DROP NOT NULL;", quoteRef(ref), bqsql.Name(column))
}

// UnsetOption takes an option off a table. It has no semicolon, since it also ends messages.
func UnsetOption(ref schema.Ref, option string) string {
	return fmt.Sprintf("ALTER TABLE %s SET OPTIONS (%s = NULL)", quoteRef(ref), option)
}

// UnsetDatasetOptions is UnsetOption for a dataset.
func UnsetDatasetOptions(target config.Target, options []string) string {
	return fmt.Sprintf("ALTER SCHEMA %s SET OPTIONS (%s = NULL)",
		bqsql.Name(target.FullDataset()), strings.Join(options, " = NULL, "))
}
