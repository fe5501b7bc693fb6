package bqsql

import (
	"fmt"
	"regexp"
	"strconv"
	"time"
	_ "time/tzdata" // a container may have no zone files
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
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" || name == "Local" {
		return nil, fmt.Errorf("%.60q is no time zone: write a name from the tz database, with its capitals, "+
			"such as America/New_York, Europe/London or UTC", name)
	}
	return zone, nil
}
