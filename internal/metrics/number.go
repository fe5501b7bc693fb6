package metrics

import (
	"encoding/json"
	"math/big"
	"strings"

	"golang.org/x/text/currency"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/outcome"
)

// Number is an exact figure. The zero value is null: a figure that is not known, such as a ratio over 0.
type Number struct{ rat *big.Rat }

var zero = Number{new(big.Rat)}

// NumberOf wraps a value, which must not change afterwards. nil is null.
func NumberOf(value *big.Rat) Number { return Number{value} }

// parseNumber reads a decimal. Anything else, such as NaN, is null.
func parseNumber(text string) Number {
	value, _ := new(big.Rat).SetString(text)
	return Number{value}
}

// IsNull reports whether the figure is unknown.
func (n Number) IsNull() bool { return n.rat == nil }

// Rat returns a copy of the value, or nil if it is null.
func (n Number) Rat() *big.Rat {
	if n.IsNull() {
		return nil
	}
	return new(big.Rat).Set(n.rat)
}

// Float returns the nearest float, or 0 if the figure is null.
func (n Number) Float() (value float64) {
	if !n.IsNull() {
		value, _ = n.rat.Float64()
	}
	return value
}

// Sign is -1, 0 or 1, and 0 for null.
func (n Number) Sign() int {
	if n.IsNull() {
		return 0
	}
	return n.rat.Sign()
}

// String writes a plain decimal, or "" for null. One that never ends has nine places, as NUMERIC does.
func (n Number) String() string {
	if n.IsNull() {
		return ""
	}
	places, isExact := n.rat.FloatPrec()
	if !isExact {
		places = 9
	}
	return n.rat.FloatString(places)
}

// MarshalJSON writes a number with all its digits, or null.
func (n Number) MarshalJSON() ([]byte, error) {
	if n.IsNull() {
		return []byte("null"), nil
	}
	return []byte(n.String()), nil
}

// Change is how much a figure has grown, as a fraction of the earlier one's size. From 0 or null, it is null.
func Change(now, earlier Number) Number {
	if now.IsNull() || earlier.Sign() == 0 {
		return Number{}
	}
	change := new(big.Rat).Sub(now.rat, earlier.rat)
	return Number{change.Quo(change, new(big.Rat).Abs(earlier.rat))}
}

// unknown is how a null figure is shown.
const unknown = "–"

// Format writes a figure for people. code is the currency, or "" if that is not known.
func Format(m Measure, n Number, code string) string {
	switch {
	case n.IsNull():
		return unknown
	case m.Format == config.PercentFormat:
		return decimal(new(big.Rat).Mul(n.rat, big.NewRat(100, 1)), 1, "") + "%"
	case m.Format == config.MoneyFormat:
		symbol, places := Currency(code)
		return decimal(n.rat, places, symbol)
	case n.rat.IsInt():
		return decimal(n.rat, 0, "")
	}
	return decimal(n.rat, 2, "")
}

// FormatChange writes a fraction as a percentage with its sign.
func FormatChange(n Number) string {
	text := Format(Measure{Format: config.PercentFormat}, n, "")
	if n.Sign() > 0 && text != "0.0%" {
		return "+" + text
	}
	return text
}

// changeOf is how far a measure has moved from an earlier figure, exactly and in words. A percentage moves by points.
func changeOf(m Measure, value, earlier Number) (Number, string) {
	if m.Format != config.PercentFormat || value.IsNull() || earlier.IsNull() {
		change := Change(value, earlier)
		return change, FormatChange(change)
	}
	points := Number{new(big.Rat).Sub(value.rat, earlier.rat)}
	return points, strings.TrimSuffix(FormatChange(points), "%") + " pts"
}

// Compare words a figure beside an earlier one, which may be null.
func Compare(m Measure, value, earlier Number, code string) outcome.Figure {
	f := outcome.Figure{Measure: m.Name, Label: m.Label, Value: json.Number(value.String()), Text: Format(m, value, code)}
	if earlier.IsNull() {
		return f
	}
	f.Earlier, f.EarlierText = json.Number(earlier.String()), Format(m, earlier, code)
	if value.IsNull() {
		return f
	}
	if change, text := changeOf(m, value, earlier); !change.IsNull() {
		f.Change = text
	}
	switch direction := value.rat.Cmp(earlier.rat); {
	case m.Better == config.NeitherIsBetter, direction == 0, strings.HasPrefix(f.Change, "0.0"):
	case (direction < 0) == (m.Better == config.LowerIsBetter):
		f.Trend = "better"
	default:
		f.Trend = "worse"
	}
	return f
}

var english = message.NewPrinter(language.AmericanEnglish)

// Currency returns what goes before an amount of a currency, and the amount's decimal places.
func Currency(code string) (symbol string, places int) {
	unit, err := currency.ParseISO(code)
	if err != nil {
		return "", 2
	}
	places, _ = currency.Standard.Rounding(unit)
	if symbol = english.Sprint(currency.Symbol(unit)); symbol == unit.String() {
		symbol += " "
	}
	return symbol, places
}

// decimal rounds halves away from zero, and groups thousands. It never goes through a float.
func decimal(value *big.Rat, places int, symbol string) string {
	digits, isNegative := strings.CutPrefix(value.FloatString(places), "-")
	if isNegative && strings.Trim(digits, "0.") != "" {
		symbol = "-" + symbol
	}
	whole, _, _ := strings.Cut(digits, ".")
	for i := len(whole) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return symbol + digits
}
