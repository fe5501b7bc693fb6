package nodes

import (
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
)

func declaredSeed(target config.Target, s config.Seed) manifest.Node {
	n := manifest.Node{
		Name:        s.Name.Value,
		Kind:        config.SeedKind,
		Description: s.Description,
		DefinedIn:   s.File.Value,
		Checks:      declaredChecks(s.Checks),
		Config:      target.SeedFingerprint(s),
	}
	n.Key = uniqueKey(n.Checks)
	return n
}

// Seed completes a declared seed. Its SQL holds its rows, and is not stored.
func Seed(n manifest.Node, s compile.Seed) manifest.Node {
	n.Columns = columns(s.Table)
	n.Definition = s.Definition
	n.SQL = sqlgen.SelectSeed(s)
	spellKey(n)
	return n
}
