package config

import (
	"cmp"
	"math/big"
	"net/mail"
	"regexp"
	"slices"
	"strings"

	"github.com/robfig/cron/v3"

	"github.com/bqflat/bqflat/internal/bqsql"
)

// ScheduledDigest is a message of figures that is sent on a schedule.
type ScheduledDigest struct {
	Name Text
	// At is read on the merchant's wall clock.
	At       cron.Schedule
	Period   string
	Measures []string
	Where    []string
	// Movers is the dimension of the top movers: "" leaves the choice to bqflat, and NoMovers omits them.
	Movers string
	// Dashboard is linked, and attached to each email.
	Dashboard string
	Audience
}

// Digest returns the digest of a name, or the zero value.
func (c *Config) Digest(name string) ScheduledDigest {
	if i := slices.IndexFunc(c.Digests, func(d ScheduledDigest) bool { return d.Name.Value == name }); i >= 0 {
		return c.Digests[i]
	}
	return ScheduledDigest{}
}

// NoMovers is the value of `movers` that leaves them out.
const NoMovers = "none"

// Watch tells of a figure that has passed a limit.
type Watch struct {
	Name            Text
	Measure, Period string
	Where           []string
	Above, Below    Limit
	Message         string
	Audience
}

// Watch returns the watch of a name, or the zero value.
func (c *Config) Watch(name string) Watch {
	if i := slices.IndexFunc(c.Watches, func(w Watch) bool { return w.Name.Value == name }); i >= 0 {
		return c.Watches[i]
	}
	return Watch{}
}

// Limit is a number, or what is usual. The zero value is no limit.
type Limit struct {
	Fixed *big.Rat
	Usual bool
}

// Audience says which merchants have a digest or a watch, and who gets it.
type Audience struct {
	Only Only
	To   []Text
	// IsSet tells an audience with neither from that of a name which the config lacks.
	IsSet bool
}

// SlackRecipient stands in `to` for the merchant's webhook, or else the one that alerts go to.
const SlackRecipient = "slack"

// SlackVariable names the variable that holds a merchant's own webhook.
func SlackVariable(merchant string) string {
	return "SLACK_WEBHOOK_URL_" + strings.ReplaceAll(strings.ToUpper(merchant), "-", "_")
}

func (a *Audience) keys() Keys {
	return Keys{
		{"to", asNames(&a.To), "slack, and email addresses; by default the merchant's, or where alerts go"},
		a.Only.key(),
	}
}

const whereHelp = "Filters on dimensions, such as order_type!=renewal"

func (d *ScheduledDigest) keys() Keys {
	return append(Keys{
		{"at", scalar, `When to send it, as a cron line in the merchant's time zone, such as "0 7 * * *"`},
		{"period", asString(&d.Period), "What the figures cover; by default, yesterday"},
		{"measures", scalars, "The figures to show"},
		{"where", asValues(&d.Where), whereHelp},
		{"movers", asString(&d.Movers), "The dimension whose largest changes are listed, or none"},
		{"dashboard", asString(&d.Dashboard), "A dashboard to link to, and to attach to each email"},
	}, d.Audience.keys()...)
}

func (w *Watch) keys() Keys {
	return append(Keys{
		{"measure", asString(&w.Measure), "The figure to watch"},
		{"period", asString(&w.Period), "What the figure covers, such as 3h; by default, yesterday"},
		{"where", asValues(&w.Where), whereHelp},
		{"above", parsed(&w.Above, parseLimit), "Tell when the figure is over this number, or far over `usual`"},
		{"below", parsed(&w.Below, parseLimit), "Tell when the figure is under this number, or far under `usual`"},
		{"message", asString(&w.Message), "What the reader should do"},
	}, w.Audience.keys()...)
}

var (
	digestsSection = Key{"digests", named(new(ScheduledDigest).keys(), (*reader).digest), "Figures to send on a schedule"}
	watchesSection = Key{"watches", named(new(Watch).keys(), (*reader).watch), "Figures to hear of at a limit"}
)

func (r *reader) digest(e Datum) {
	d := ScheduledDigest{Name: Text{r.metricName("digest", e.Name), e.Pos}, Period: "yesterday"}
	f := r.read(e, d.keys())
	d.Measures = Values(r.names(f["measures"]))
	d.Movers, d.Dashboard = strings.ToLower(d.Movers), strings.ToLower(d.Dashboard)
	r.checkAudience(&d.Audience)
	at := r.text(f["at"])
	var err error
	d.At, err = ParseCron(at.Value)
	switch {
	case err != nil:
		r.mistakes.Add(cmp.Or(at.Pos, e.Pos), "digest %s: `at` is %.100q, %v. Write minute, hour, day, month "+
			`and weekday in quotes: "0 7 * * *" is each day at 07:00`, d.Name.Value, at.Value, err)
	case len(d.Measures) == 0:
		r.mistakes.Add(e.Pos, "digest %s needs `measures`: `bqflat query` lists them", d.Name.Value)
	default:
		r.config.Digests = append(r.config.Digests, d)
	}
}

func (r *reader) watch(e Datum) {
	w := Watch{Name: Text{r.metricName("watch", e.Name), e.Pos}, Period: "yesterday"}
	r.read(e, w.keys())
	r.checkAudience(&w.Audience)
	switch {
	case w.Measure == "" || (w.Above == Limit{} && w.Below == Limit{}):
		r.mistakes.Add(e.Pos, "watch %s needs a `measure`, and `above` or `below` with a number or usual", w.Name.Value)
	case w.Above.Fixed != nil && w.Below.Fixed != nil && w.Above.Fixed.Cmp(w.Below.Fixed) < 0:
		r.mistakes.Add(e.Pos, "watch %s: every figure is either above the one limit or below the other: swap them",
			w.Name.Value)
	default:
		r.config.Watches = append(r.config.Watches, w)
	}
}

func parseLimit(text string) (Limit, error) {
	digits, isPercent := strings.CutSuffix(compact(text), "%")
	if !plainNumber.MatchString(digits) {
		return Limit{Usual: true}, require(strings.EqualFold(text, "usual"), "a plain number such as 500 or 10%, or usual")
	}
	number, _ := new(big.Rat).SetString(digits)
	if isPercent {
		number.Quo(number, big.NewRat(100, 1))
	}
	return Limit{Fixed: number}, nil
}

var plainNumber = regexp.MustCompile(`^-?\d{0,30}\.?\d{1,30}$`)

// checkAudience refuses one merchant's figures for another's people, and marks the audience as set.
func (r *reader) checkAudience(a *Audience) {
	c := r.config
	a.IsSet = true
	for _, t := range c.Targets {
		if !a.Only.Includes(t) {
			continue
		}
		for _, to := range t.recipients(a.To, r.mistakes) {
			isGlobal := to.Value == SlackRecipient || slices.Contains(c.Viewers, strings.ToLower(to.Value))
			if isGlobal || t.lists(to.Value) {
				continue
			}
			if at := slices.IndexFunc(c.Targets, func(o Target) bool { return o.lists(to.Value) }); at >= 0 {
				r.mistakes.Add(to.Pos, "%s is listed for merchant %s, and would get the figures of %s: limit this "+
					"with `only`, or add the address to that merchant's `to` or `viewers` too",
					to.Value, c.Targets[at].Merchant, t.Merchant)
			}
		}
	}
}

// lists reports whether an address is among the merchant's own `to` or `viewers`.
func (t Target) lists(address string) bool {
	own := slices.Concat(t.Viewers, Values(t.recipients(t.To, &Mistakes{})))
	return slices.ContainsFunc(own, func(listed string) bool { return strings.EqualFold(listed, address) })
}

// Recipients lists SlackRecipient and email addresses for one merchant. None means where alerts go.
func (a Audience) Recipients(t Target) []Text {
	if a.To == nil {
		return t.recipients(t.To, &Mistakes{})
	}
	return t.recipients(a.To, &Mistakes{})
}

// recipients fills in the merchant's variables, and keeps what is then a recipient.
func (t Target) recipients(to []Text, ms *Mistakes) (valid []Text) {
	for _, entry := range to {
		filled := entry.Value
		if names := bqsql.Mentioned(filled); len(names) == 1 && strings.HasPrefix(filled, "{{") {
			filled = t.Vars[names[0]].Text
		}
		if filled == "" {
			ms.Add(entry.Pos, "`to` has %.100s, which has no value for merchant %s", entry.Value, t.Merchant)
			continue
		}
		for name := range strings.SplitSeq(filled, ",") {
			if strings.EqualFold(strings.TrimSpace(name), SlackRecipient) {
				valid = append(valid, Text{SlackRecipient, entry.Pos})
			} else if address, err := mail.ParseAddress(name); err == nil {
				valid = append(valid, Text{address.Address, entry.Pos})
			} else { // not quoted, as it may be a webhook, which is a secret
				ms.Add(entry.Pos, "`to` takes slack and email addresses, and has something else. "+
					"A webhook belongs in SLACK_WEBHOOK_URL, or a merchant's own in %s", SlackVariable("ID"))
			}
		}
	}
	return valid
}

// EmailRecipients lists the addresses that digests and watches are sent to by name.
func (c *Config) EmailRecipients() (addresses []Text) {
	var audiences []Audience
	for _, d := range c.Digests {
		audiences = append(audiences, d.Audience)
	}
	for _, w := range c.Watches {
		audiences = append(audiences, w.Audience)
	}
	for _, a := range audiences {
		for _, t := range c.Targets {
			for _, to := range a.Recipients(t) {
				if a.Only.Includes(t) && to.Value != SlackRecipient && !slices.Contains(addresses, to) {
					addresses = append(addresses, to)
				}
			}
		}
	}
	return addresses
}
