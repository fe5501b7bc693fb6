package warehouse

import (
	"testing"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

func TestAnInsertedArrayKeepsItsItems(t *testing.T) {
	names := schema.Field{Type: schema.String, Repeated: true}
	counts := schema.Field{Type: schema.Struct, Repeated: true, Fields: schema.Fields{{Name: "n", Type: schema.Int64}}}
	for _, c := range []struct {
		field       schema.Field
		value, want string
	}{
		{names, `["orders", "it's"]`, `[CAST('orders' AS STRING), CAST('it\'s' AS STRING)]`},
		{names, `null`, `[]`},
		{counts, `[{"n": 7}, {}]`, `[STRUCT(CAST('7' AS INT64) AS n), STRUCT(CAST(NULL AS INT64) AS n)]`},
	} {
		if got := literal(c.field, []byte(c.value)); got != c.want {
			t.Errorf("%s gave %s, want %s", c.value, got, c.want)
		}
	}
}
