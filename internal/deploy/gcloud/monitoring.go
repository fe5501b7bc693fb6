package gcloud

import (
	"context"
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

func (s *session) setMonitoring(ctx context.Context) error {
	metric := s.deployment.Metric
	settings := []string{metric.Name, "--description=" + metric.Description, "--log-filter=" + metric.Filter}
	err := s.put(ctx, deploy.Ref{Kind: deploy.KindMetric, Name: metric.Name},
		slices.Concat([]string{"create"}, settings), slices.Concat([]string{"update"}, settings))
	if err != nil {
		return err
	}
	unwanted, err := s.setEmailChannels(ctx)
	if err != nil {
		return err
	}
	if err := each(ctx, s.deployment.Policies, s.setPolicy); err != nil {
		return err
	}
	s.warnOfChannels()
	return each(ctx, unwanted, s.deleteChannel)
}

// setEmailChannels gives each address a channel, and returns the deployment's others.
func (s *session) setEmailChannels(ctx context.Context) (unwanted []*channel, err error) {
	existing, err := s.emailChannels(ctx)
	// A forgotten flag must not silence the alerts.
	if err != nil || len(s.Options.EmailTo) == 0 {
		s.channels = append(s.channels, existing...)
		return nil, err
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
		if err := fetch(ctx, s, create, c); err != nil {
			return nil, err
		}
		s.channels = append(s.channels, c)
	}
	return existing, nil
}

// findOwnChannel adds a channel that the user made.
func (s *session) findOwnChannel(ctx context.Context, id string) error {
	c := &channel{Name: s.collection("notificationChannels") + "/" + id}
	get := monitoring(http.MethodGet, c.Name, "")
	get.Sample = encode(&channel{Name: c.Name, Enabled: true})
	if err := fetch(ctx, s, get, c); err != nil {
		return fmt.Errorf("--notification-channel %s cannot be used, because %w", id, err)
	}
	s.channels = append(s.channels, c)
	return nil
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

func (s *session) emailChannels(ctx context.Context) ([]*channel, error) {
	found, err := s.find(ctx, "notificationChannels", s.deployment.ChannelTitle)
	return found.Channels, err
}

func (s *session) deleteChannel(ctx context.Context, c *channel) error {
	_, err := s.call(ctx, monitoring(http.MethodDelete, c.Name+"?force=true", ""))
	return err
}

func (s *session) setPolicy(ctx context.Context, p deploy.Policy) error {
	found, err := s.find(ctx, "alertPolicies", p.Title)
	if err != nil {
		return err
	}
	body := encode(newPolicy(p, s.channels))
	request := monitoring(http.MethodPost, s.collection("alertPolicies"), body)
	if len(found.Policies) > 0 {
		request = monitoring(http.MethodPatch, found.Policies[0].Name, body)
	}
	if _, err := s.call(ctx, request); err != nil {
		return err
	}
	s.report(deploy.Ref{Kind: deploy.KindPolicy, Name: p.Title})
	return nil
}

func newPolicy(p deploy.Policy, channels []*channel) *policy {
	condition := &api.Condition{DisplayName: p.ConditionTitle}
	made := &policy{
		DisplayName: p.Title, Combiner: "OR", Conditions: []*api.Condition{condition},
		Documentation: &api.Documentation{MimeType: "text/markdown", Content: p.Advice},
	}
	for _, c := range channels {
		made.NotificationChannels = append(made.NotificationChannels, c.Name)
	}
	switch {
	case p.Query != "":
		condition.ConditionPrometheusQueryLanguage = &api.PrometheusQueryLanguageCondition{
			Query: p.Query, Duration: deploy.Seconds(p.Retest), EvaluationInterval: "60s",
			DisableMetricValidation: true, // a new metric is unknown until its first point
		}
	case p.LogFilter != "":
		condition.ConditionMatchedLog = &api.LogMatch{Filter: p.LogFilter}
		limit := &api.NotificationRateLimit{Period: deploy.Seconds(p.RateLimit)}
		made.AlertStrategy = &api.AlertStrategy{NotificationRateLimit: limit}
	default:
		condition.ConditionThreshold = &api.MetricThreshold{
			Filter: p.MetricFilter, Comparison: "COMPARISON_GT", ThresholdValue: float64(p.Threshold), Duration: "60s",
		}
	}
	return made
}

func encode[T channel | policy](resource *T) string {
	text, _ := json.Marshal(resource) // plain values cannot fail
	return string(text)
}

func (s *session) discardPolicy(ctx context.Context, r deploy.Ref) error {
	found, err := s.find(ctx, "alertPolicies", r.Name)
	if err != nil {
		return err
	}
	for _, p := range found.Policies {
		if _, err := s.call(ctx, monitoring(http.MethodDelete, p.Name, "")); err != nil {
			return err
		}
		s.reportDeleted(r)
	}
	return nil
}

// find lists the channels or the policies that have a display name.
func (s *session) find(ctx context.Context, collection, title string) (listing, error) {
	var all listing
	query := url.Values{"filter": {"display_name=" + strconv.Quote(title)}}
	for {
		get := monitoring(http.MethodGet, s.collection(collection)+"?"+query.Encode(), "")
		get.Sample = "{}"
		if s.removing {
			get.Sample = fmt.Sprintf(`{%q: [{"name": %q}]}`, collection, s.collection(collection)+"/ID")
		}
		var page listing
		if err := fetch(ctx, s, get, &page); err != nil {
			return all, err
		}
		all.Channels = append(all.Channels, page.Channels...)
		all.Policies = append(all.Policies, page.Policies...)
		if page.NextPageToken == "" {
			return all, nil
		}
		query.Set("pageToken", page.NextPageToken)
	}
}

func (s *session) collection(name string) string { return "projects/" + s.Options.Project + "/" + name }

func monitoring(method, resource, body string) Request {
	return Request{Method: method, API: "monitoring", Path: "v3/" + resource, Body: body}
}

func (s *session) call(ctx context.Context, r Request) (string, error) {
	answer, err := s.Cloud.Call(ctx, r)
	if err != nil {
		return "", fmt.Errorf("%s %s failed: %w", r.Method, r.endpoint()+r.Path, err)
	}
	return answer, nil
}

// fetch makes a request and decodes its answer.
func fetch[T channel | listing](ctx context.Context, s *session, r Request, into *T) error {
	answer, err := s.call(ctx, r)
	if err != nil {
		return err
	}
	if err := json.Unmarshal([]byte(answer), into); err != nil {
		return fmt.Errorf("reading the answer to %s %s: %w", r.Method, r.endpoint()+r.Path, err)
	}
	return nil
}
