package backup

import (
	"testing"

	"github.com/bqflat/bqflat/internal/compile/sqlgen"
)

func TestPiecesOfAnEarlierReleaseAreJoined(t *testing.T) {
	saved, err := parseManifest(Backup{Routines: 1}, []sqlgen.ManifestRow{
		{Name: "long", Kind: "procedure", Piece: 1, SQL: "1; END", Definition: `"Kept"}`},
		{Name: "flat", Kind: datasetKind, Definition: "{}"},
		{Name: "long", Kind: "procedure", SQL: "BEGIN SELECT ", Definition: `{"description": `},
	})
	if err != nil {
		t.Fatal(err)
	}
	if o := saved.objects[0]; o.SQL != "BEGIN SELECT 1; END" || o.Description != "Kept" {
		t.Errorf("got %q, described as %q", o.SQL, o.Description)
	}
}
