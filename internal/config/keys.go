package config

import (
	"slices"

	"github.com/bqflat/bqflat/internal/config/ultracart"
)

// Key is a key that the file may have. The loader and the JSON Schema both go by the tables below.
type Key struct {
	Name  string
	Shape Shape
	Help  string
}

// Keys are those of one mapping.
type Keys []Key

// Names lists the keys in order.
func (ks Keys) Names() []string {
	names := make([]string, len(ks))
	for i, k := range ks {
		names[i] = k.Name
	}
	return names
}

// Shape says what a value may be.
type Shape struct {
	// Scalar allows text, a number or a boolean. Choices, if there are any, allow only those words.
	Scalar  bool
	Choices []string
	// Keys allows a mapping with those keys, and Named one whose keys the user chooses.
	Keys  Keys
	Named *Shape
	// List allows a list of such values, as well as one alone.
	List bool
	// Defines marks a key that gives a definition its source or SQL. An override of the package
	// that has such a key starts afresh, and one that has none must name something in the package.
	Defines bool
}

// HasNamedItems reports whether a list's items have names, by which a file overrides the package's.
func (s Shape) HasNamedItems() bool { return s.List && slices.Contains(s.Keys.Names(), "name") }

var (
	scalar          = Shape{Scalar: true}
	definition      = Shape{Scalar: true, Defines: true}
	scalars         = Shape{Scalar: true, List: true}
	namedScalars    = Shape{Named: &scalar}
	definingColumns = Shape{Scalar: true, List: true, Defines: true}
	checkList       = Shape{Keys: checkKeys, List: true}
)

func oneOf(choices ...string) Shape { return Shape{Scalar: true, Choices: choices} }

func named(keys Keys) Shape { return Shape{Named: &Shape{Keys: keys}} }

// FileKeys are the keys of the top level, settings included.
func FileKeys() Keys {
	keys := Keys{
		{"merchant", scalar, "Your UltraCart merchant id"},
		{"merchants", Shape{Scalar: true, Keys: merchantKeys, List: true}, "Several merchants, each with a dataset"},
		{"combined", scalar, "With merchants: a dataset of views over all of them"},
		useKey,
		warehouseKey,
		varsKey,
		personalDataKey,
		{"sources", named(sourceKeys), "Other tables to read, and overrides for UltraCart's views"},
		{"tables", named(tableKeys), "The flat tables, by name"},
	}
	for _, s := range unitSections {
		keys = append(keys, s.key)
	}
	keys = append(keys, Key{"backup", Shape{Scalar: true, Keys: backupKeys}, "Makes a deployment back up each day"})
	for _, s := range sections {
		keys = append(keys, s.key)
	}
	for _, s := range AllSettings {
		keys = append(keys, Key{s.Key, scalar, s.Help})
	}
	return keys
}

// The keys that several mappings have.
var (
	warehouseKey    = Key{"warehouse", oneOf(ultracart.Warehouses()...), "UltraCart's dataset to read"}
	varsKey         = Key{"vars", namedScalars, "Values for {{vars.NAME}}"}
	personalDataKey = Key{"personal_data", oneOf("warn", "deny"), "What a column of personal data gets"}
	descriptionKey  = Key{"description", scalar, "Shown in BigQuery, and in the exports"}
	labelsKey       = Key{"labels", namedScalars, "BigQuery labels"}
	partitionByKey  = Key{"partition_by", scalar, "A date column, DATE_TRUNC(column, MONTH) or YEAR, or none"}
	clusterByKey    = Key{"cluster_by", scalars, "Up to four columns, or none"}
	checksKey       = Key{"checks", checkList, "Tests of the rows, made before they are committed"}
)

var merchantKeys = Keys{
	{"id", scalar, "The UltraCart merchant id"},
	warehouseKey,
	{"dataset", scalar, "This merchant's dataset"},
	varsKey,
	{"viewers", scalars, "The Google accounts that may open only this merchant's pages"},
	{"to", scalars, "Who gets this merchant's digests and watches"},
}

var sourceKeys = Keys{
	{"table", scalar, "The view or table to read, as project.dataset.table"},
	{"log", scalar, "Its change log"},
	{"key", scalars, "The columns that identify a row"},
	{"partition", scalar, "A DATE or INT64 column of both the view and its log"},
	{"cursor", scalar, "For a table without a log: the column that says when a row was updated"},
	{"detect", oneOf(Digest.Name), "How changes are found in the log"},
	{"lookback", scalar, "How far a cursor looks back, such as 15m"},
	{"deletes", oneOf("mirror", "keep"), "Whether a cursor source's tables keep the rows that it has lost"},
}

var tableKeys = Keys{
	{"from", definition, "A view, or an array in it, such as uc_orders.items"},
	{"columns", Shape{Scalar: true, Keys: columnKeys, List: true}, "Paths, wildcards and computed columns"},
	{"where", scalar, "Keeps the rows for which this is true"},
	partitionByKey,
	clusterByKey,
	checksKey,
	{"exclude", scalars, "Fields to take out of the wildcards"},
	descriptionKey,
	labelsKey,
	personalDataKey,
	onlyKey,
	crossMerchantKey,
	renamedFromKey,
	{"guard", scalar, "false lets the table follow a source that has lost most of its rows"},
}

var columnKeys = Keys{
	{"name", scalar, "The column's name"},
	{"path", definition, "The field to copy"},
	{"sql", definition, "An expression over the source row and the columns before this one"},
	descriptionKey,
	renamedFromKey,
}

var checkKeys = Keys{
	{"name", scalar, "What an alert calls the check"},
	{"fail_if", definition, "A condition that no row may meet"},
	{"query", definition, "A query that must return no rows"},
	{"unique", definingColumns, "Columns whose values no two rows may share"},
	{"not_null", definingColumns, "Columns that may not be NULL"},
	{"severity", oneOf("error", "warn"), "With warn, the rows are committed all the same"},
	{"message", scalar, "What to tell people when it fails"},
}

var modelKeys = Keys{
	{"file", definition, "A file with one SELECT, relative to the config"},
	{"sql", definition, "The SELECT, in place of a file"},
	{"materialized", oneOf("table", "view", "function"), "What the SELECT is kept as"},
	{"incremental", scalar, "The inputs' partition column, to rewrite only the partitions that changed"},
	{"after", scalars, "What to run after, besides the tables and models in its SQL"},
	descriptionKey,
	labelsKey,
	{"columns", Shape{Named: &Shape{Scalar: true, Keys: modelColumnKeys}}, "Descriptions of its columns"},
	renamedFromKey,
	partitionByKey,
	clusterByKey,
	checksKey,
	personalDataKey,
	onlyKey,
	crossMerchantKey,
}

var modelColumnKeys = Keys{descriptionKey, renamedFromKey}

var stepKeys = Keys{
	{"file", definition, "A file of SQL statements, relative to the config"},
	{"call", definition, "A procedure to call, in place of a file"},
	{"after", scalars, "Tables, models and steps to run after"},
	{"window", scalar, "The days from start_date to end_date, such as 3d"},
	{"timeout", scalar, "The longest that the step may take"},
	{"for_each", scalar, "A table of companies, to run the step once for each"},
	checksKey,
	onlyKey,
	crossMerchantKey,
	personalDataKey,
	{"transaction", scalar, "true insists on a transaction, and false runs the step without one"},
}

var backupKeys = Keys{
	{"keep", scalar, "How long a backup lasts, such as 30d"},
	{"export", scalar, "A folder in Cloud Storage for Parquet copies, as gs://bucket/path"},
	{"export_restricted", scalar, "true also exports tables with row access policies or policy tags, without those"},
}
