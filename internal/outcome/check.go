package outcome

import "regexp"

var failedCheck = regexp.MustCompile(`(?s)The check "(.*?)" on (\S+) found `)

// Check is the name of the check that a problem is about, or "".
func (p Problem) Check() string {
	name, _ := p.CheckOn()
	return name
}

// CheckOn is Check, with the table that has the check. Another table may have been rolled back with it.
func (p Problem) CheckOn() (name, table string) {
	m := failedCheck.FindStringSubmatch(p.Message)
	if p.Kind != CheckFailed || m == nil {
		return "", ""
	}
	return m[1], m[2]
}
