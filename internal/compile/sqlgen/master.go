package sqlgen

import (
	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile"
)

// keptRows is the rows that a master table has and its staging table lacks.
type keptRows struct {
	Table table
	// Names are the columns that both have, and Values the SQL for each in its new type.
	Names, Values []string
	IsLate        bool
}

func keptRowsOf(s compile.Source, t compile.Table, have schema.Fields) keptRows {
	kept := keptRows{Table: tableOf(s, t)}
	for _, want := range t.Fields() {
		f, found := have.Find(want.Name)
		if !found {
			continue
		}
		value := bqsql.Name(want.Name)
		if TypeOf(f) != TypeOf(want) {
			value = "CAST(" + value + " AS " + TypeOf(want) + ") AS " + value
		}
		kept.Names = append(kept.Names, want.Name)
		kept.Values = append(kept.Values, value)
	}
	return kept
}

// KeepRows copies into a master table's staging table the rows that its source no longer has.
// have is the columns that the table has now.
func KeepRows(s compile.Source, t compile.Table, have schema.Fields) string {
	return renderFor(s.Detect, "keep rows", keptRowsOf(s, t, have))
}

// KeepLateRows is KeepRows for once the staging table is loaded. It adds what a run has given the table since.
func KeepLateRows(s compile.Source, t compile.Table, have schema.Fields) string {
	kept := keptRowsOf(s, t, have)
	kept.IsLate = true
	return renderFor(s.Detect, "keep rows", kept)
}
