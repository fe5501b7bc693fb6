package ultracart

import (
	"regexp"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

var (
	personalName = regexp.MustCompile(`(^|_)(e_?mails?|phone|fax|surname|address\d?|` +
		`(first|middle|last|full|given|family|account|contact|customer|buyer|recipient|user)_?name|` +
		`street|postal_code|ip|card_number|card_token|token|tax_id|password|birth|birthday|dob|` +
		`drivers_license|ssn|iban)(_|$)|(^|_)company$`)
	// People type anything into free text, and gateways echo the buyer in a transaction's details.
	freeText = regexp.MustCompile(`(^|_)(notes?|comments?|message|instructions|custom_fields?\d*|subject)$|` +
		`^(details|properties|properties_list|options|cf|content|body)$`)
	maskedName = regexp.MustCompile(`_(hash|hashes|oid|uuid|dts|count)(_value)?$`)
	// A number or a date is personal only if the name ends in what it is: phone, but not phone_orders.
	personalNumber = regexp.MustCompile(`(^|_)(phone|fax|(phone|fax|card)_number|postal_code|ip|ip_address|tax_id|ssn|` +
		`birthday|birth_date|date_of_birth|dob)$`)
	flagName = regexp.MustCompile(`(^|_)(has|is|with|by)_`)
	// wordEnd is where a word ends in a name such as firstName or IPAddress.
	wordEnd = regexp.MustCompile(`([a-z])([A-Z])|([A-Z])([A-Z][a-z])`)
	// separator is between the words of a CSV file's header, such as E-mail address.
	separator = regexp.MustCompile(`[^\pL\pN]+`)
	hashName  = regexp.MustCompile(`(?i)_hash(es)?$`)
)

// LooksPersonal guesses from a field's name and type whether it holds personal
// data or free text. The warehouse does not mark such fields.
func LooksPersonal(name string, t schema.Type) bool {
	name = strings.ToLower(wordEnd.ReplaceAllString(name, "${1}${3}_${2}${4}"))
	name = strings.Trim(separator.ReplaceAllString(name, "_"), "_")
	switch t {
	case schema.Bool:
		return false
	case schema.String, "BYTES", "JSON":
		return (personalName.MatchString(name) && !maskedName.MatchString(name)) || freeText.MatchString(name)
	}
	return personalNumber.MatchString(name) && !flagName.MatchString(name)
}

// HoldsAmounts reports whether a field of free text is also where the warehouse keeps amounts of money.
// A refund's amount is only in its transaction's details.
func HoldsAmounts(name string) bool { return strings.EqualFold(name, "details") }

// HashOf names the field that the warehouse puts beside a personal one, and shows in every tier.
func HashOf(name string) string { return name + "_hash" }

// IsHash reports whether a field holds the hash of another, or a list of them.
func IsHash(name string) bool { return hashName.MatchString(name) }
