package nodes

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/config/ultracart"
	"github.com/bqflat/bqflat/internal/manifest"
)

func init() { compilers[config.SeedKind] = compiler{declare: declareSeed, compile: compileSeed} }

func declareSeed(n *manifest.Node, target config.Target, u config.Unit) {
	n.Description = u.Seed.Description
	n.DefinedIn = u.Seed.File.Value
	n.Config = target.SeedFingerprint(u)
}

// compileSeed reads a seed's file for one target. The seed has its columns even if there are mistakes.
func compileSeed(n manifest.Node, target config.Target, u config.Unit) (Compiled, config.Mistakes) {
	rows, path, ms := u.Seed.Read(target)
	t := compile.Table{
		Ref:              target.Ref(u.Name),
		Pos:              u.Pos,
		From:             cmp.Or(path, "no file"),
		Description:      cmp.Or(u.Seed.Description, "The rows of a CSV file"),
		Labels:           u.Seed.Labels,
		DenyPersonalData: u.Seed.DenyPersonalData,
		Fingerprint:      n.Config,
	}
	// The definition identifies the columns and rows, however the file spells them.
	definition := sha256.New()
	for _, c := range u.Seed.Columns {
		field := schema.Field{Name: c.Name.Value, Type: c.Type, Description: c.Description}
		isPersonal := slices.ContainsFunc(append([]string{field.Name, c.Header}, c.Aliases...), func(name string) bool {
			return ultracart.LooksPersonal(name, c.Type)
		})
		t.Columns = append(t.Columns, compile.Column{Field: field, Pos: c.Name.Pos, Personal: isPersonal})
		fmt.Fprintln(definition, field.Name, field.Type)
	}
	for _, row := range rows {
		fmt.Fprintf(definition, "%q", row)
	}
	ms.Join(t.ResolveTyped(target, u))
	n.Definition = fmt.Sprintf("%.8x", definition.Sum(nil))
	compiled := Compiled{Node: withColumns(n, t), Table: t, Rows: rows}
	compiled.SQL, compiled.Parameter = sqlgen.SelectSeed(n.Name, t.Fields(), rows)
	return compiled, ms
}
