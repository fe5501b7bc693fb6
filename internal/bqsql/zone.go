package bqsql

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // a container may have no zone files

	"github.com/sqlc-dev/zetajones/ast"
)

var zoneOffset = regexp.MustCompile(`^(?:UTC)?([+-])(\d{1,2})(?::?([0-5]\d))?$`)

// ParseZone reads a time zone as BigQuery does: a name in the tz database, or an offset from UTC.
func ParseZone(name string) (*time.Location, error) {
	if m := zoneOffset.FindStringSubmatch(name); m != nil {
		hours, _ := strconv.Atoi(m[1] + m[2])
		minutes, _ := strconv.Atoi(m[1] + "0" + m[3])
		if offset := hours*60 + minutes; max(offset, -offset) <= 14*60 {
			return time.FixedZone(name, offset*60), nil
		}
	}
	if strings.EqualFold(name, "UTC") {
		return time.UTC, nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" || name == "Local" {
		return nil, fmt.Errorf("%.60q is no time zone: write a name from the tz database, with its capitals, "+
			"such as America/New_York, Europe/London or UTC", name)
	}
	return zone, nil
}

// zoneArguments has the place of the time zone among the arguments of each function that takes one.
var zoneArguments = map[string]int{
	"CURRENT_DATE": 0, "CURRENT_DATETIME": 0, "CURRENT_TIME": 0,
	"DATE": 1, "DATETIME": 1, "TIME": 1, "TIMESTAMP": 1, "STRING": 1,
	"DATE_TRUNC": 2, "DATETIME_TRUNC": 2, "TIMESTAMP_TRUNC": 2, "FORMAT_TIMESTAMP": 2, "PARSE_TIMESTAMP": 2,
}

// namedZone matches a literal that is meant as a zone's name, and not as an offset or a time of day.
var namedZone = regexp.MustCompile(`^['"]([A-Za-z][^'"\\]*)['"]$`)

// checkZone refuses a literal time zone that does not exist. A dry run accepts it, and the first row then fails.
func checkZone(sql string, node ast.Node) error {
	var zone ast.Node
	switch n := node.(type) {
	case *ast.ExtractExpression:
		zone = n.TimeZone
	case *ast.FunctionCall:
		at, takesZone := zoneArguments[strings.ToUpper(FunctionName(n))]
		if takesZone && len(n.Args) == at+1 {
			zone = n.Args[at]
		}
	}
	literal, isLiteral := zone.(*ast.StringLiteral)
	if !isLiteral || len(literal.Components) != 1 {
		return nil
	}
	if m := namedZone.FindStringSubmatch(literal.Components[0].Image); m != nil {
		if _, err := ParseZone(m[1]); err != nil {
			return certainAt(sql, literal.Pos(), "%v", err)
		}
	}
	return nil
}
