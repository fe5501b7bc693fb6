package tables

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bqflat/bqflat/internal/outcome"
)

func TestATableThatIsAddedDuringAnOutageDoesNotAcceptItForTheOthers(t *testing.T) {
	withTotals := fmt.Sprintf(cartsConfig, weekly, "") + "  totals: {from: carts, columns: [total]}\n"

	t.Run("whole", func(t *testing.T) {
		c := newCarts(t, 40, "TRUE", weekly, "")
		c.fault("lacks", 16)
		c.Config(withTotals)
		c.wantFailedApply("It lacks 16 of them")
		c.fault("lacks", 0)
		c.Apply()
		c.wantQuietAndExact()
	})
	t.Run("filtering", func(t *testing.T) {
		c := newCarts(t, 50, "id <= 40", weekly, "")
		c.fault("lacks", 16)
		c.Config(withTotals)
		c.Apply() // only a table that had the keys can tell that the view does not filter them
		c.wantRefusal("It lacks 16 of them", "40|80")
		c.fault("lacks", 0)
		c.wantQuietAndExact()
		c.wantSame("id, total", "ultracart_flat.totals", "raw.carts")
	})
}

func TestANewColumnDoesNotLoseTheRowsOfArraysThatAreEmptyForAWhile(t *testing.T) {
	c := newCarts(t, 10, "TRUE", weekly, "")
	c.fault("empties", 4)
	withColumn := strings.Replace(cartsConfig, "[sku]", "[sku, {name: code, sql: UPPER(sku)}]", 1)
	c.Config(fmt.Sprintf(withColumn, weekly, ""))
	c.wantFailedApply("lines would lose 8 rows under keys that have not changed")
	c.wantSizes("10|20")

	// A new filter is a reason for rows to leave.
	c.fault("empties", 0)
	c.Config(fmt.Sprintf(withColumn, weekly, ", where: sku = 'a'"))
	c.Apply()
	c.wantSizes("10|10")
}

func (c carts) wantFailedApply(says string) {
	c.T.Helper()
	c.WantText(c.WantExit(outcome.ExitFailed, "apply"), "row_guard", says)
}
