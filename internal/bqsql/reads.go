package bqsql

import (
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

// Reads lists the tables that a query or a script reads and the stored routines that it calls, each once. Names
// without a project are in the given one. SQL that cannot be parsed reads no table that is known.
func Reads(sql, project string) []schema.Ref {
	var refs []schema.Ref
	add := func(ref schema.Ref) {
		if !slices.Contains(refs, ref) {
			refs = append(refs, ref)
		}
	}
	uses, err := Tables(sql)
	if err != nil {
		uses, _ = Tables("SELECT (" + sql + "\n)") // the body of a function is an expression
	}
	for _, use := range uses {
		if ref, err := schema.ParseRef(use.Name, schema.Ref{Project: project}); err == nil {
			add(ref)
		}
	}
	paths, _ := Paths(sql, project)
	for _, p := range paths {
		before := strings.Fields(strings.ToUpper(sql[max(p.Start-40, 0):p.Start]))
		// A list of columns follows a table that is written to, just as arguments follow a routine.
		isWritten := len(before) > 0 && slices.Contains(writingWords, before[len(before)-1])
		isCall := strings.HasPrefix(strings.TrimSpace(sql[p.End:]), "(") && !isWritten
		if isCall && !slices.Contains(builtInPrefixes, strings.ToUpper(p.Ref.Dataset)) {
			add(p.Ref)
		}
	}
	return refs
}

var (
	writingWords    = []string{"INSERT", "INTO", "TABLE", "EXISTS", "VIEW"}
	builtInPrefixes = []string{"SAFE", "NET", "HLL_COUNT", "KLL_QUANTILES", "KEYS", "AEAD", "ML", "AI", "OBJ"}
)

// Writes lists the permanent objects that a script is seen to change. Names without a dataset are beside within.
func Writes(sql string, within schema.Ref) []schema.Ref {
	script, err := ParseScript(sql)
	if err != nil {
		return nil
	}
	var refs []schema.Ref
	for _, name := range script.Writes {
		if ref, err := schema.ParseRef(name, within); err == nil {
			refs = append(refs, ref)
		}
	}
	return refs
}
