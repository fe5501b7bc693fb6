package csvfile

import (
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/currency"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

var (
	// amount splits a number from the signs and the currency around it.
	amount = regexp.MustCompile(`^([-+(]?) ?([A-Z]{0,2}\p{Sc}|[A-Z]{3})? ?([-(]?)([\d.,](?:[\d.,' ]*[\d.])?)` +
		`([eE][-+]?\d{1,3})? ?(\p{Sc}|[A-Z]{3}|%)? ?([-)]?)$`)
	// notations are those with a decimal point and with a decimal comma. Groups of two are India's.
	notations = [2]*regexp.Regexp{
		regexp.MustCompile(`^(\d*|[1-9]\d{0,2}(?:[,' ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.(\d*))?$`),
		regexp.MustCompile(`^(\d*|[1-9]\d{0,2}(?:[.' ]\d{3})+)(?:,(\d+))?$`),
	}
	isoCode     = regexp.MustCompile(`^[A-Z]{3}$`)
	typographic = strings.NewReplacer("\u00a0", " ", "\u202f", " ", "\u2009", " ", "\u2212", "-", "\u2019", "'")
	groupMarks  = strings.NewReplacer(",", "", ".", "", "'", "", " ", "")
)

// readNumber reads a cell such as ($1,234.50) with a decimal point and with a decimal comma.
func readNumber(cell string, t schema.Type) (values readings, unit string) {
	m := amount.FindStringSubmatch(typographic.Replace(cell))
	if m == nil || !strings.ContainsAny(m[4], "0123456789") {
		return values, ""
	}
	signs, digits, exponent, unit := m[1]+m[3]+m[7], m[4], m[5], m[2]+m[6]
	if _, err := currency.ParseISO(unit); err != nil && isoCode.MatchString(unit) {
		return values, ""
	}
	sign, isSigned := map[string]string{"": "", "+": "", "-": "-", "()": "-"}[signs]
	// A spreadsheet shows a long id as 1.23E+11, and has then lost its digits.
	if !isSigned || (exponent != "" && (t == schema.Int64 || unit != "")) {
		return values, ""
	}
	if unit == "%" {
		exponent, unit = "e-2", ""
	}
	for i, notation := range notations {
		if parts := notation.FindStringSubmatch(digits); parts != nil {
			n, _ := new(big.Rat).SetString(sign + "0" + groupMarks.Replace(parts[1]) + "." + parts[2] + "0" + exponent)
			places, _ := n.FloatPrec()
			values[i] = n.FloatString(places)
		}
	}
	// No one writes 1,234 in dollars, or in a column of whole numbers, to mean less than 2.
	if values[0] != "" && strings.Contains(digits, ",") && (unit == "$" || unit == "£" || t == schema.Int64) {
		values[1] = ""
	}
	return values, unit
}

// fitted returns a number as a column of a type would hold it, or "" if none can.
func fitted(number string, t schema.Type) string {
	whole, _, _ := strings.Cut(strings.TrimPrefix(number, "-"), ".")
	var err error
	switch t {
	case schema.Int64:
		_, err = strconv.ParseInt(number, 10, 64)
	case "FLOAT64":
		_, err = strconv.ParseFloat(number, 64)
	}
	if digits, isDecimal := map[schema.Type]int{"NUMERIC": 29, "BIGNUMERIC": 38}[t]; err != nil ||
		(isDecimal && len(whole) > digits) {
		return ""
	}
	return number
}
