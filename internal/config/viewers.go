package config

import (
	"net/mail"
	"slices"
	"strings"
)

var viewersSection = Key{
	"viewers", scalars.readBy(func(r *reader, d Datum) { r.config.Viewers = r.viewers(d) }),
	"The Google accounts that may open every merchant's pages",
}

// viewers reads addresses, in lower case.
func (r *reader) viewers(d Datum) (addresses []string) {
	for _, name := range r.names(d) {
		parsed, err := mail.ParseAddress(name.Value)
		_, domain, _ := strings.Cut(name.Value, "@")
		if err != nil || parsed.Address != name.Value || !strings.Contains(domain, ".") || strings.Contains(name.Value, "*") {
			r.mistakes.Add(name.Pos, "%.100q is not a viewer: write the address of one person's Google account, "+
				"such as owner@example.com. A group or a whole domain cannot be one", name.Value)
			continue
		}
		addresses = append(addresses, strings.ToLower(name.Value))
	}
	return addresses
}

// AllViewers lists everyone who may open any page, in order.
func (c *Config) AllViewers() []string {
	all := slices.Clone(c.Viewers)
	for _, t := range c.Targets {
		all = append(all, t.Viewers...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// SeenBy returns the config with only the merchants that a viewer may see. It has no Targets for anyone else.
func (c *Config) SeenBy(address string) *Config {
	address = strings.ToLower(address)
	if slices.Contains(c.Viewers, address) {
		return c
	}
	seen := *c
	seen.Viewers, seen.Combined = nil, ""
	seen.Targets = slices.DeleteFunc(slices.Clone(c.Targets), func(t Target) bool {
		return !slices.Contains(t.Viewers, address)
	})
	return &seen
}
