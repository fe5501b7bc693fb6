package csvfile

import (
	"bytes"
	"encoding/json"
	"math/big"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

// decimalPlaces are those that a column holds. A CAST rounds to them, and a load job may refuse more.
var decimalPlaces = map[schema.Type]int{"NUMERIC": 9, "BIGNUMERIC": 38}

// JSONLines writes rows as a load job reads them. Every value is text, so no number passes through a float.
func JSONLines(fields schema.Fields, rows []Row) []byte {
	var lines bytes.Buffer
	for _, row := range rows {
		object := map[string]string{}
		for i, value := range row {
			switch f := fields[i]; {
			case value == "":
			case decimalPlaces[f.Type] > 0:
				number, _ := new(big.Rat).SetString(value)
				object[f.Name] = number.FloatString(decimalPlaces[f.Type])
			case f.Type == schema.Timestamp:
				object[f.Name] = strings.TrimSuffix(value, "+00") + " UTC"
			default:
				object[f.Name] = value
			}
		}
		_ = json.NewEncoder(&lines).Encode(object) // texts cannot fail
	}
	return lines.Bytes()
}
