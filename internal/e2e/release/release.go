// Package release tests today's program against each folder of testdata/releases:
// what that release stored must still open, and what it offered must still work.
// Other tests use it to start from a released dataset.
package release

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	api "google.golang.org/api/bigquery/v2"

	"github.com/bqflat/bqflat/internal/e2e/rig"
)

// Release names a folder of testdata/releases, whose README says what the folder holds.
type Release string

// The releases.
const (
	// Flat had flat tables and steps.
	Flat Release = "427af21"
	// Store added models, the store template, master tables and backups.
	Store Release = "9362d6c"
)

// Path is the place of one of the release's files.
func (v Release) Path(name string) string {
	return filepath.Join(rig.Root(), "testdata", "releases", string(v), name)
}

// Read returns one of the release's files.
func (v Release) Read(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile(v.Path(name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// watermarkSetting is the one setting that a config must lose to be read today.
var watermarkSetting = regexp.MustCompile(`detect: watermark,?\s+lookback: \w+`)

// WithSources starts a sandbox that has the release's config and sources, and no flat dataset.
func (v Release) WithSources(t testing.TB) *rig.Rig {
	t.Helper()
	r := rig.New(t)
	r.CopyConfig(v.Path("config"))
	for _, file := range []string{"bqflat.yaml", "every-key.yaml"} {
		if text, err := os.ReadFile(filepath.Join(r.Dir, file)); err == nil {
			r.File(file, watermarkSetting.ReplaceAllString(string(text), "detect: digest"))
		}
	}
	if v == Store {
		r.SQL("DROP SCHEMA `ultracart-dw-demo.ultracart_dw` CASCADE;" +
			"DROP SCHEMA `ultracart-dw-demo.ultracart_dw_streaming` CASCADE")
		createTables(r, v.Read(t, "sources.json"), 0)
	}
	r.SQL(v.Read(t, "sources.sql"))
	return r
}

// Restore starts a sandbox with the release's sources and dataset, as if the release had last run a minute ago.
func (v Release) Restore(t testing.TB) *rig.Rig {
	t.Helper()
	r := v.WithSources(t)
	age := v.age(t)
	createTables(r, v.Read(t, "stored/tables.json"), age)
	r.SQL(age.moveRows(v.Read(t, "stored/rows.sql")))
	r.SQL(v.Read(t, "stored/procedures.sql"))
	if v == Store {
		// Filling the tables has just modified them, which to a model that was built earlier is an edit by hand.
		r.SQL(`UPDATE ultracart_flat.load_state
			SET updated_at = CURRENT_TIMESTAMP(), bqflat_updated_at = CURRENT_TIMESTAMP()
			WHERE bqflat_config IS NOT NULL`)
	}
	return r
}

// AddBackups gives a sandbox the backup that the release Store made, and its export.
func AddBackups(r *rig.Rig) {
	r.T.Helper()
	createTables(r, Store.Read(r.T, "stored/backups.json"), Store.age(r.T))
	r.SQL(Store.Read(r.T, "stored/backups.sql"))
	rules := r.Box.Rules()
	rules.Buckets = r.T.TempDir()
	r.Must(os.CopyFS(rules.Buckets, os.DirFS(Store.Path("stored/buckets"))))
	r.Box.SetRules(rules)
}

// createTables takes a list of table resources of BigQuery's REST API, and makes their datasets too.
func createTables(r *rig.Rig, resources string, by age) {
	r.T.Helper()
	var tables []api.Table
	r.Must(json.Unmarshal([]byte(resources), &tables))
	datasets := map[string]bool{}
	for _, table := range tables {
		datasets[table.TableReference.ProjectId+"."+table.TableReference.DatasetId] = true
	}
	for dataset := range datasets {
		r.SQL("CREATE SCHEMA `" + dataset + "` OPTIONS (location = 'US')")
	}
	for _, table := range tables {
		ref, columns := table.TableReference, table.Schema
		path := fmt.Sprintf("projects/%s/datasets/%s/tables", ref.ProjectId, ref.DatasetId)
		by.moveTable(&table)
		if table.View == nil {
			send(r, http.MethodPost, path, table)
			continue
		}
		// A view takes its columns' descriptions only once it exists.
		table.Schema, table.View.ForceSendFields = nil, []string{"UseLegacySql"}
		send(r, http.MethodPost, path, table)
		send(r, http.MethodPatch, path+"/"+ref.TableId, api.Table{Schema: columns})
	}
}

func send(r *rig.Rig, method, path string, table api.Table) {
	r.T.Helper()
	body, err := json.Marshal(&table)
	r.Must(err)
	url := "http://" + r.Box.BigQueryAddr + "/bigquery/v2/" + path
	request, err := http.NewRequestWithContext(r.T.Context(), method, url, bytes.NewReader(body))
	r.Must(err)
	response, err := http.DefaultClient.Do(request)
	r.Must(err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(response.Body)
		r.T.Fatalf("%s\nfor: %s", text, body)
	}
}
