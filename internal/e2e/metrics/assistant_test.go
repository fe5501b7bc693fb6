package metrics

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/metrics"
	"github.com/bqflat/bqflat/internal/metrics/assistant"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// client is the SDK's own MCP client.
type client struct {
	*rig.Rig
	*mcp.ClientSession
}

func connect(r *rig.Rig, transport mcp.Transport) client {
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(r.T.Context(), transport, nil)
	r.Must(err)
	return client{r, session}
}

// call returns a tool's text, and whether it is an error.
func (c client) call(tool, arguments string) (text string, failed bool) {
	c.T.Helper()
	result, err := c.CallTool(c.T.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
	c.Must(err)
	return result.Content[0].(*mcp.TextContent).Text, result.IsError
}

func (c client) want(tool, arguments string, wantFailure bool, parts ...string) string {
	c.T.Helper()
	text, failed := c.call(tool, arguments)
	if failed != wantFailure {
		c.T.Errorf("%s %s: failed is %v: %.500s", tool, arguments, failed, text)
	}
	c.WantText(text, parts...)
	return text
}

// inProcess connects to an assistant's server in this process.
func inProcess(r *rig.Rig) client {
	c, mistakes := config.Load(func(string) string { return "" }, r.Getenv)
	r.Must(mistakes.Err())
	bq, err := warehouse.Open(c.Settings, r.Getenv, slog.New(slog.DiscardHandler))
	r.Must(err)
	near, far := mcp.NewInMemoryTransports()
	_, err = assistant.Assistant{BQ: bq, Config: c, Now: time.Now}.Server().Connect(r.T.Context(), far, nil)
	r.Must(err)
	return connect(r, near)
}

func askAssistant(r *rig.Rig, q metrics.Question) string {
	session := inProcess(r)
	defer session.Close()

	_, query := arguments(q)
	text, err := json.Marshal(struct {
		Measures []string `json:"measures"`
		By       []string `json:"by"`
		From     string   `json:"from"`
		To       string   `json:"to"`
		Compare  string   `json:"compare"`
		Where    []string `json:"where"`
	}{q.Measures, q.By, q.From, q.To, q.Compare, query["where"]})
	r.Must(err)
	return session.want("query_metrics", string(text), false)
}

func TestTheProgramServesAnAssistantReadOnlyAndConfined(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	for i, dataset := range []string{"flat_demo", "flat_bolt", "flat_hidden", "payroll"} {
		randomStore(rand.New(rand.NewPCG(uint64(i), 1)), time.UTC).load(r, dataset)
	}
	r.Config(fmt.Sprintf(definitions, "UTC") + "dataset: flat_{{merchant}}\nmerchants: [DEMO, BOLT, HIDDEN]\n")
	r.WantExit(0, "apply")
	c := connect(r, &mcp.CommandTransport{Command: r.Command(r.Build(), "mcp", "--merchant", "DEMO,BOLT")})

	var names []string
	for tool, err := range c.Tools(t.Context(), nil) {
		r.Must(err)
		if names = append(names, tool.Name); !tool.Annotations.ReadOnlyHint {
			t.Errorf("%s is not marked read-only", tool.Name)
		}
	}
	if !slices.Equal(names, []string{"list_metrics", "query_metrics", "query_sql"}) {
		t.Errorf("the tools are %q", names)
	}
	c.want("list_metrics", `{}`, false, "Sales less returns", `"merchants":["DEMO","BOLT"]`, `"today":"20`)
	c.want("query_metrics", `{"measures": ["orders"]}`, false, `"merchant":"DEMO","orders":400`, `"merchant":"BOLT"`)
	paypal := r.SQL("SELECT COUNT(*) FROM flat_bolt.sales WHERE payment = 'PayPal'")[0]
	for _, where := range []string{`["method=PayPal"]`, `"method=PayPal"`, `{"method": "PayPal"}`} {
		c.want("query_metrics", `{"measures": ["orders"], "merchant": "bolt", "where": `+where+`}`, false,
			`"total":{"orders":`+paypal+`}`)
	}
	c.want("query_sql", `{"sql": "SELECT NUMERIC '12345678901234567890.123456789' AS n", "merchant": "DEMO"}`, false,
		`"n":12345678901234567890.123456789`)
	rows := c.want("query_sql", `{"sql": "SELECT id AS the_id FROM {{dataset}}.lines"}`, false, `"cut":true`)
	if got := strings.Count(rows, `"the_id":`); got != assistant.MaxRows {
		t.Errorf("%d rows, want %d", got, assistant.MaxRows)
	}

	for arguments, want := range map[string]string{
		`{"measures": ["net_sale"]}`:                     "net_sales",
		`{"measures": ["mrr"], "by": ["product"]}`:       "kind",
		`{"measures": ["orders"], "from": "2026-02-30"}`: "Fix:",
		`{"measures": ["orders"], "merchant": "HIDDEN"}`: "HIDDEN",
		`{"measure": "orders"}`:                          "measure",
	} {
		c.want("query_metrics", arguments, true, want)
	}
	for _, sql := range []string{
		"DELETE FROM {{dataset}}.sales WHERE TRUE", "SELECT 1; DROP TABLE {{dataset}}.sales",
		"SELECT * FROM payroll.sales", "SELECT * FROM flat_hidden.sales", "SELECT * FROM flat_bolt.sales",
		"SELECT REPEAT('x', 5000) FROM {{dataset}}.sales",
	} {
		c.want("query_sql", fmt.Sprintf(`{"sql": %q, "merchant": "DEMO"}`, sql), true, "bad_request")
	}
	r.WantRows("SELECT COUNT(*) FROM flat_demo.sales", "400")
	r.Must(c.Close()) // it fails unless the program ends well when its input does
}

func TestAnAssistantAndAQueryAreToldOfAFailingInput(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Must(r.Demo.Fill(t.Context(), 5, time.Now()))
	r.Config(`merchant: DEMO
tables:
  orders: {from: uc_orders, columns: [current_stage]}
models:
  stages: {sql: "SELECT current_stage FROM {{dataset}}.orders", materialized: view}
metrics:
  orders: {date: partition_date, measures: {orders: COUNT(*)}}`)
	r.WantExit(0, "apply")
	const throughView = "SELECT COUNT(*) AS n FROM {{dataset}}.stages"
	if text := r.WantExit(0, "query", "--sql", throughView); !strings.HasPrefix(text, "n\n5\n\nData as of ") {
		t.Errorf("with a healthy input:\n%s", text)
	}
	r.SQL("DROP VIEW `" + r.Demo.Orders.View + "`")
	r.WantExit(1, "run", "--mode", "full")
	r.WantText(askAssistant(r, metrics.Question{Measures: []string{"orders"}}), `"total":{"orders":5}`, "orders is failing")
	for _, format := range []string{"table", "json"} {
		r.WantText(r.CLI("query", "orders", "--format", format).Stdout, "orders is failing")
		r.WantText(r.CLI("query", "--sql", throughView, "--format", format).Stdout, "orders is failing")
	}
	session := inProcess(r)
	defer session.Close()
	session.want("query_sql", `{"sql": "`+throughView+`"}`, false, `"n":5`, `"as_of":"20`, "orders is failing")
	if text := r.WantExit(0, "query", "--sql", "SELECT 1 AS n"); text != "n\n1\n" {
		t.Errorf("with no input:\n%s", text)
	}
	if csv := r.CLI("query", "orders", "--format", "csv"); csv.Stdout != "orders\n5\n" || !strings.Contains(csv.Stderr, "orders is failing") {
		t.Errorf("as CSV: %+v", csv)
	}
}
