package sqlgen

import (
	"encoding/json"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/config/csvfile"
)

// SelectSeed gives a seed's rows without reading a table. They are in the parameter that it returns, and not in the SQL.
func SelectSeed(name string, fields schema.Fields, rows []csvfile.Row) (string, schema.Parameter) {
	text, _ := json.Marshal(append([]csvfile.Row{}, rows...)) // texts cannot fail
	parameter := schema.Parameter{Name: "bqflat_" + name + "_rows", Text: string(text)}
	return render("select_seed", struct {
		Fields    schema.Fields
		Parameter string
	}{fields, parameter.Name}), parameter
}
