package scripts_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

// The server is a BigQuery in which every statement succeeds and does nothing,
// which no check may mistake for a pass.
func TestSmokeTestReportsFailuresAndCleansUp(t *testing.T) {
	t.Parallel()
	c := newCloud(t)
	c.write("bqflat.yaml", "viewers: me@example.com")
	c.deploy()

	var datasets sync.Map
	const api = "/bigquery/v2/projects/acme/"
	mux := http.NewServeMux()
	mux.HandleFunc(api, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"jobReference": {"jobId": "j"}, "status": {"state": "DONE"}, "statistics": {"totalBytesProcessed": "168"}}`)
	})
	mux.HandleFunc("POST "+api+"datasets", func(_ http.ResponseWriter, r *http.Request) {
		var body struct{ DatasetReference struct{ DatasetID string } }
		if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
			t.Error(err)
		}
		datasets.Store(body.DatasetReference.DatasetID, true)
	})
	mux.HandleFunc("DELETE "+api+"datasets/{id}", func(_ http.ResponseWriter, r *http.Request) { datasets.Delete(r.PathValue("id")) })
	mux.HandleFunc("GET /health", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer fake-token" {
			w.WriteHeader(http.StatusForbidden)
		}
	})
	mux.HandleFunc("GET /{$}", func(http.ResponseWriter, *http.Request) {}) // the pages are open to all
	mux.HandleFunc("POST /{$}", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"run_id": "r1", "error": "access_denied", "tables": [
			{"table": "a", "status": "refreshed", "rows_inserted": 0}, {"table": "b", "status": "refreshed"}]}`, http.StatusInternalServerError)
	})
	server := httptest.NewServer(mux)
	defer server.Close()

	r := c.try("scripts/smoke-test.sh", "BIGQUERY_EMULATOR_HOST="+server.Listener.Addr().String(), "FAKE_URL="+server.URL, "--project=acme")
	if r.code != 1 || strings.Count(r.stdout, "\nok ") != 1 {
		t.Errorf("exit code %d:\n%s%s", r.code, r.stdout, r.stderr)
	}
	has(t, r.stdout, "ok    the function answers /health", "read 168 of", "FAIL  Identity-Aware Proxy turns",
		"access_denied", "12 failed.", "a: row counts came back", "b: no row counts")
	for id := range datasets.Range {
		t.Errorf("left the dataset %v", id)
	}
}
