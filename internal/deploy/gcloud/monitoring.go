package gcloud

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	api "google.golang.org/api/monitoring/v3"

	"github.com/bqflat/bqflat/internal/deploy"
)

// This file calls Cloud Monitoring's API. gcloud has channels only in its beta
// component, and older releases have policies only in alpha.

type (
	channel = api.NotificationChannel
	policy  = api.AlertPolicy
	// listing is a page of either.
	listing struct {
		Channels      []*channel `json:"notificationChannels"`
		Policies      []*policy  `json:"alertPolicies"`
		NextPageToken string     `json:"nextPageToken"`
	}
)

const addressLabel = "email_address"

func (s *session) setMonitoring() {
	metric := s.deployment.Metric
	settings := []string{metric.Name, "--description=" + metric.Description, "--log-filter=" + metric.Filter}
	s.put(deploy.KindMetric.Ref(metric.Name),
		slices.Concat([]string{"create"}, settings), slices.Concat([]string{"update"}, settings))
	unwanted := s.setEmailChannels()
	for _, p := range s.deployment.Policies {
		s.setPolicy(p.AlertPolicy)
	}
	if s.err == nil {
		s.warnOfChannels()
	}
	s.deleteChannels(unwanted)
}

// setEmailChannels gives each address a channel, and returns the deployment's others.
func (s *session) setEmailChannels() (unwanted []*channel) {
	existing := s.emailChannels()
	// A forgotten flag must not silence the alerts.
	if len(s.Options.EmailTo) == 0 {
		s.channels = append(s.channels, existing...)
		return nil
	}
	for _, address := range s.Options.EmailTo {
		at := slices.IndexFunc(existing, func(c *channel) bool { return strings.EqualFold(c.Labels[addressLabel], address) })
		if at >= 0 {
			s.channels = append(s.channels, existing[at])
			existing = slices.Delete(existing, at, at+1)
			continue
		}
		c := &channel{
			Type: "email", DisplayName: s.deployment.ChannelTitle, Enabled: true,
			Labels: map[string]string{addressLabel: address},
		}
		create := monitoring(http.MethodPost, s.collection("notificationChannels"), encode(c))
		create.Sample = encode(&channel{Name: s.collection("notificationChannels") + "/CHANNEL_ID"})
		fetch(s, create, c)
		s.channels = append(s.channels, c)
	}
	return existing
}

// findOwnChannel adds a channel that the user made.
func (s *session) findOwnChannel(id string) {
	c := &channel{Name: s.collection("notificationChannels") + "/" + id}
	get := monitoring(http.MethodGet, c.Name, "")
	get.Sample = encode(&channel{Name: c.Name, Enabled: true})
	if err := s.attempt(func() { fetch(s, get, c) }); err != nil {
		s.fail(fmt.Errorf("--notification-channel %s cannot be used, because %w", id, err))
	}
	s.channels = append(s.channels, c)
}

func (s *session) warnOfChannels() {
	working := 0
	for _, c := range s.channels {
		name := strings.TrimSpace(c.Name + " " + c.Labels[addressLabel])
		switch {
		case c.VerificationStatus == "UNVERIFIED":
			s.Warn("The channel " + name + " gets nothing until you verify it in Cloud Monitoring.")
		case !c.Enabled:
			s.Warn("The channel " + name + " gets nothing until you enable it in Cloud Monitoring.")
		default:
			working++
		}
	}
	if len(s.channels) == 0 {
		s.Warn("Cloud Monitoring has nobody to tell when runs stop. " +
			"Run this again with --email-to or --notification-channel.")
	} else if working == 0 {
		s.Warn("Until then, Cloud Monitoring has nobody to tell when runs stop.")
	}
}

func (s *session) emailChannels() []*channel {
	return s.find("notificationChannels", s.deployment.ChannelTitle).Channels
}

func (s *session) deleteChannels(channels []*channel) {
	for _, c := range channels {
		s.call(monitoring(http.MethodDelete, c.Name+"?force=true", ""))
	}
}

func (s *session) setPolicy(p policy) {
	for _, c := range s.channels {
		p.NotificationChannels = append(p.NotificationChannels, c.Name)
	}
	request := monitoring(http.MethodPost, s.collection("alertPolicies"), encode(&p))
	if found := s.find("alertPolicies", p.DisplayName).Policies; len(found) > 0 {
		request = monitoring(http.MethodPatch, found[0].Name, request.Body)
	}
	s.call(request)
	s.report(deploy.KindPolicy.Ref(p.DisplayName))
}

func encode[T channel | policy](resource *T) string {
	text, _ := json.Marshal(resource) // plain values cannot fail
	return string(text)
}

func (s *session) discardPolicy(r deploy.Ref) {
	for _, p := range s.find("alertPolicies", r.Name).Policies {
		s.call(monitoring(http.MethodDelete, p.Name, ""))
		s.reportDeleted(r)
	}
}

// find lists the channels or the policies that have a display name.
func (s *session) find(collection, title string) (all listing) {
	query := url.Values{"filter": {"display_name=" + strconv.Quote(title)}}
	for {
		get := monitoring(http.MethodGet, s.collection(collection)+"?"+query.Encode(), "")
		get.Sample = "{}"
		if s.removing {
			get.Sample = fmt.Sprintf(`{%q: [{"name": %q}]}`, collection, s.collection(collection)+"/ID")
		}
		var page listing
		fetch(s, get, &page)
		all.Channels = append(all.Channels, page.Channels...)
		all.Policies = append(all.Policies, page.Policies...)
		if page.NextPageToken == "" {
			return all
		}
		query.Set("pageToken", page.NextPageToken)
	}
}

func (s *session) collection(name string) string { return "projects/" + s.Options.Project + "/" + name }

func monitoring(method, resource, body string) Request {
	return Request{Method: method, API: "monitoring", Path: "v3/" + resource, Body: body}
}

// fetch makes a request and decodes its answer.
func fetch[T channel | listing](s *session, r Request, into *T) {
	if err := json.Unmarshal([]byte(s.call(r)), into); err != nil {
		s.fail(fmt.Errorf("reading the answer to %s %s: %w", r.Method, r.endpoint()+r.Path, err))
	}
}
