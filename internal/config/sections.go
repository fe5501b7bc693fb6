package config

import "github.com/goccy/go-yaml/ast"

// section is a top-level key with a reader of its own. The reader runs once the
// settings, targets, tables, models and steps are known. Its node is nil if the file lacks the key.
type section struct {
	key  Key
	read func(r *reader, c *Config, n ast.Node)
}

// sections are read in this order. The editors' schema and the package's overrides follow from each key.
var sections = []section{
	testsSection, metricsSection, dashboardsSection, viewersSection, digestsSection, watchesSection,
}
