package nodes

import (
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/config/csvfile"
	"github.com/bqflat/bqflat/internal/manifest"
)

// compiler makes the nodes of one kind.
type compiler struct {
	// declare adds to a node what the config says of its kind. It reads no file, since every run calls it.
	declare func(*manifest.Node, config.Target, config.Unit)
	// compile completes a declared node. It is nil for the kinds that migrate/inspect compiles by dry run.
	compile func(manifest.Node, config.Target, config.Unit) (Compiled, config.Mistakes)
}

// compilers has each kind whose unit is one node. A kind with a file of its own adds itself there.
var compilers = map[config.Kind]compiler{
	config.TableModel:    {declare: declareModel},
	config.ViewModel:     {declare: declareModel},
	config.FunctionModel: {declare: declareModel},
	config.StepKind:      {declare: declareStep},
}

// Compiled is a node that compiles without BigQuery, with what apply needs to make its table.
type Compiled struct {
	manifest.Node
	Table compile.Table
	// Rows have the text of each cell, if the config gives them. The node's SQL reads them from Parameter.
	Rows      []csvfile.Row
	Parameter schema.Parameter
}

// Offline compiles the nodes that need no schema and no dry run.
func Offline(c *config.Config, target config.Target) (all []Compiled, mistakes config.Mistakes) {
	for _, u := range c.For(target).Units {
		if compile := compilers[u.Kind].compile; compile != nil {
			compiled, found := compile(declared(target, u), target, u)
			all = append(all, compiled)
			mistakes.Join(found)
		}
	}
	return all, mistakes
}

// CheckOffline finds what is wrong with a config, as far as can be told without BigQuery. The warnings are what
// only BigQuery can settle, or may be meant.
func CheckOffline(c *config.Config) (mistakes, warnings config.Mistakes) {
	mistakes, warnings = compile.CheckOffline(c)
	for _, target := range c.Targets {
		_, found := Offline(c, target)
		mistakes.Join(found)
	}
	return mistakes, warnings
}
