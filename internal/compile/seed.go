package compile

import (
	"cmp"
	"crypto/sha256"
	"fmt"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/config/csvfile"
	"github.com/bqflat/bqflat/internal/config/ultracart"
)

// Seed is a table whose rows come from a CSV file.
type Seed struct {
	Table Table
	Rows  []csvfile.Row
	// Definition identifies its columns and rows, however the file spells them.
	Definition string
}

// ResolveSeed reads a seed's file for one target. The seed has its columns even if there are mistakes.
func ResolveSeed(target config.Target, declared config.Seed) (Seed, config.Mistakes) {
	rows, path, ms := declared.Read(target)
	name := declared.Name.Value
	t := Table{
		Ref:         target.Ref(name),
		Pos:         declared.Name.Pos,
		From:        cmp.Or(path, "no file"),
		Description: cmp.Or(declared.Description, "The rows of a CSV file"),
		Labels:      declared.Labels,
		Fingerprint: target.SeedFingerprint(declared),
	}
	digest := sha256.New()
	for _, c := range declared.Columns {
		field := schema.Field{Name: c.Name.Value, Type: c.Type}
		column := Column{Field: field, SQL: bqsql.Name(c.Name.Value), Pos: c.Name.Pos}
		column.describe(c.Description)
		column.Personal = c.Type == schema.String && ultracart.LooksPersonal(c.Name.Value)
		if column.Personal && declared.DenyPersonalData {
			ms.Add(column.Pos, "column %s of %s would hold personal data, to judge by its name, and `personal_data` "+
				"is deny: leave it out, or give the seed `personal_data: warn`", column.Name, name)
		}
		checkColumnName(column.Name, "it", column.Pos, &ms)
		t.Columns = append(t.Columns, column)
		fmt.Fprintln(digest, column.Name, column.Type)
	}
	for _, row := range rows {
		fmt.Fprintf(digest, "%q", row)
	}
	t.Checks = resolveChecks(declared.Checks, name, t.Fields(), target.Vars, &ms)
	return Seed{Table: t, Rows: rows, Definition: fmt.Sprintf("%.8x", digest.Sum(nil))}, ms
}
