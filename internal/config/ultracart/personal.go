package ultracart

import (
	"regexp"
	"strings"
)

var (
	personalName = regexp.MustCompile(`(^|_)(emails?|phone|fax|(first|last|full|account|contact)_name|address\d?|` +
		`street|postal_code|ip|card_number|card_token|token|tax_id|password|birth|birthday|dob|` +
		`drivers_license|ssn|iban)(_|$)|(^|_)company$`)
	// People type anything into free text, and gateways echo the buyer in a transaction's details.
	freeText = regexp.MustCompile(`(^|_)(notes?|comments?|message|instructions|custom_fields?\d*|subject)$|` +
		`^(details|properties|properties_list|options|cf|content|body)$`)
	maskedName = regexp.MustCompile(`_(hash|hashes|oid|uuid|dts|count)(_value)?$`)
	hashName   = regexp.MustCompile(`(?i)_hash(es)?$`)
)

// LooksPersonal guesses from a text field's name whether it holds personal
// data or free text. The warehouse does not mark such fields.
func LooksPersonal(name string) bool {
	name = strings.ToLower(name)
	return (personalName.MatchString(name) && !maskedName.MatchString(name)) || freeText.MatchString(name)
}

// HoldsAmounts reports whether a field of free text is also where the warehouse keeps amounts of money.
// A refund's amount is only in its transaction's details.
func HoldsAmounts(name string) bool { return strings.EqualFold(name, "details") }

// HashOf names the field that the warehouse puts beside a personal one, and shows in every tier.
func HashOf(name string) string { return name + "_hash" }

// IsHash reports whether a field holds the hash of another, or a list of them.
func IsHash(name string) bool { return hashName.MatchString(name) }
