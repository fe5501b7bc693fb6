package sandbox_test

import (
	"net/http"
	"testing"

	"cloud.google.com/go/bigquery"
	"github.com/google/go-cmp/cmp"
)

func TestADatasetHasAnAccessList(t *testing.T) {
	f, ctx := start(t), t.Context()
	dataset := f.client.Dataset("d")
	md, err := dataset.Metadata(ctx)
	check(t, err)
	if len(md.Access) != 3 {
		t.Errorf("a new dataset has %d entries, want one for each of the project's basic roles", len(md.Access))
	}
	reader := &bigquery.AccessEntry{Role: bigquery.ReaderRole, EntityType: bigquery.UserEmailEntity, Entity: "a@example.com"}
	want := append(md.Access, reader)
	md, err = dataset.Update(ctx, bigquery.DatasetMetadataToUpdate{Access: want}, md.ETag)
	check(t, err)
	if diff := cmp.Diff(want, md.Access); diff != "" {
		t.Errorf("the access list (-want +got):\n%s", diff)
	}
	_, err = dataset.Update(ctx, bigquery.DatasetMetadataToUpdate{Access: []*bigquery.AccessEntry{reader}}, "")
	wantStatus(t, err, http.StatusBadRequest)
}

func TestACopyHasItsSourcesPolicyTagsAndAQueryResultHasNone(t *testing.T) {
	f, ctx := start(t), t.Context()
	tags := &bigquery.PolicyTagList{Names: []string{"projects/p/locations/us/taxonomies/1/policyTags/2"}}
	columns := bigquery.Schema{{Name: "email", Type: bigquery.StringFieldType, PolicyTags: tags}}
	check(t, f.client.Dataset("d").Table("t").Create(ctx, &bigquery.TableMetadata{Schema: columns}))
	f.expect("CREATE TABLE d.copied COPY d.t; CREATE TABLE d.selected AS SELECT * FROM d.t; SELECT 1", "[1]")
	for name, want := range map[string]*bigquery.PolicyTagList{"t": tags, "copied": tags, "selected": nil} {
		md, err := f.client.Dataset("d").Table(name).Metadata(ctx)
		check(t, err)
		if diff := cmp.Diff(want, md.Schema[0].PolicyTags); diff != "" {
			t.Errorf("the tags of %s (-want +got):\n%s", name, diff)
		}
	}
}
