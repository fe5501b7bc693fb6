// Package alerttest has local stand-ins for Slack and a mail server, for tests
// and the demo. Both listen on loopback.
package alerttest

import (
	"encoding/json"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf16"
)

// Slack's limits. Past maxText it shortens a message; past the others it refuses it.
const (
	maxBlocks   = 50
	maxSection  = 3000
	maxHeader   = 150
	maxElements = 10
	maxText     = 40000
)

const webhookPath = "/services/T0000/B0000/local-webhook-token"

var (
	controlSequence = regexp.MustCompile(`<([^<>|]*)(?:\|([^<>]*))?>`)
	bareMention     = regexp.MustCompile(`@(?:here|channel|everyone)\b`)
)

// Slack stands in for one incoming webhook. It is safe for concurrent use.
type Slack struct {
	// URL is the value for SLACK_WEBHOOK_URL.
	URL string

	server   *httptest.Server
	mu       sync.Mutex
	replies  []Reply
	requests int
	messages []SlackMessage
}

// SlackMessage is a message that Slack accepted, as its readers would see it.
type SlackMessage struct {
	// Text is the line that a notification shows.
	Text string
	// Body is the text of the blocks, one after another, with links reduced to
	// their labels and entities decoded. Marks such as *bold* remain.
	Body string
	// Links are the targets of the links.
	Links []string
	// Mentions are the people and groups who were pinged.
	Mentions []string
}

// Reply is an answer to give in place of accepting a message.
type Reply struct {
	Status int
	Body   string
	Header http.Header
}

// NewSlack starts a webhook. The caller closes it.
func NewSlack() *Slack {
	s := &Slack{}
	s.server = httptest.NewServer(http.HandlerFunc(s.serve))
	s.URL = s.server.URL + webhookPath
	return s
}

// Close stops the server.
func (s *Slack) Close() { s.server.Close() }

// FailNext answers the next requests with these replies, one each.
func (s *Slack) FailNext(replies ...Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replies = append(s.replies, replies...)
}

// Messages returns what has been accepted so far, oldest first.
func (s *Slack) Messages() []SlackMessage {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.messages)
}

// Requests counts every request, accepted or not.
func (s *Slack) Requests() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests
}

func (s *Slack) serve(w http.ResponseWriter, r *http.Request) {
	reply := s.answer(r)
	for name, values := range reply.Header {
		w.Header()[name] = values
	}
	w.WriteHeader(reply.Status)
	_, _ = io.WriteString(w, reply.Body) // A client that left needs no answer.
}

func (s *Slack) answer(r *http.Request) Reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests++
	if len(s.replies) > 0 {
		reply := s.replies[0]
		s.replies = s.replies[1:]
		return reply
	}

	var p payload
	switch {
	case r.URL.Path != webhookPath:
		return Reply{Status: http.StatusNotFound, Body: "no_service"}
	case r.Method != http.MethodPost || json.NewDecoder(r.Body).Decode(&p) != nil:
		return Reply{Status: http.StatusBadRequest, Body: "invalid_payload"}
	case p.Text == "" && len(p.Blocks) == 0:
		return Reply{Status: http.StatusBadRequest, Body: "no_text"}
	case len(p.Blocks) > maxBlocks || slices.ContainsFunc(p.Blocks, block.invalid):
		return Reply{Status: http.StatusBadRequest, Body: "invalid_blocks"}
	}
	s.messages = append(s.messages, p.display())
	return Reply{Status: http.StatusOK, Body: "ok"}
}

type payload struct {
	Text   string  `json:"text"`
	Blocks []block `json:"blocks"`
}

type block struct {
	Type     string       `json:"type"`
	Text     textObject   `json:"text"`
	Elements []textObject `json:"elements"`
}

type textObject struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	Verbatim bool   `json:"verbatim"`
}

// invalid also holds for the kinds of block that this stand-in does not know.
func (b block) invalid() bool {
	switch b.Type {
	case "divider":
		return false
	case "header":
		return b.Text.Type != "plain_text" || b.Text.invalid(maxHeader)
	case "section":
		return b.Text.invalid(maxSection)
	case "context":
		return len(b.Elements) == 0 || len(b.Elements) > maxElements ||
			slices.ContainsFunc(b.Elements, func(t textObject) bool { return t.invalid(maxSection) })
	}
	return true
}

// invalid counts an emoji as two characters, the stricter reading of the limits.
func (t textObject) invalid(limit int) bool {
	length := len(utf16.Encode([]rune(t.Text)))
	return t.Type != "mrkdwn" && t.Type != "plain_text" || length == 0 || length > limit
}

func (p payload) display() SlackMessage {
	var m SlackMessage
	text := []rune(p.Text)
	m.Text = m.read(textObject{Type: "mrkdwn", Text: string(text[:min(len(text), maxText)]), Verbatim: true})
	var lines []string
	for _, b := range p.Blocks {
		for _, t := range append(b.Elements, b.Text) {
			if t.Text != "" {
				lines = append(lines, m.read(t))
			}
		}
	}
	m.Body = strings.Join(lines, "\n")
	return m
}

// read notes the links and mentions in t, and returns what is displayed.
func (m *SlackMessage) read(t textObject) string {
	if t.Type == "plain_text" {
		return t.Text
	}
	if !t.Verbatim {
		m.Mentions = append(m.Mentions, bareMention.FindAllString(t.Text, -1)...)
	}
	return html.UnescapeString(controlSequence.ReplaceAllStringFunc(t.Text, func(sequence string) string {
		parts := controlSequence.FindStringSubmatch(sequence)
		target := parts[1]
		label := parts[2]
		if strings.HasPrefix(target, "!") || strings.HasPrefix(target, "@") {
			m.Mentions = append(m.Mentions, target)
		} else {
			m.Links = append(m.Links, html.UnescapeString(target))
		}
		if label == "" {
			return target
		}
		return label
	}))
}
