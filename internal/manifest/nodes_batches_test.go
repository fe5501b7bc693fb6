package manifest

import (
	"strings"
	"testing"

	"github.com/bqflat/bqflat/internal/config"
)

func TestModelsShareABatchUnlessAStepStandsBetweenThem(t *testing.T) {
	kinds := map[byte]config.Kind{'t': config.FlatTable, 'm': config.TableModel, 'v': config.ViewModel, 's': config.StepKind}
	for given, want := range map[string]string{ // each word is a node, and then its inputs
		"t1 t2 m1,t1 v1,m1 m2,v1":       "t1 t2 | m1 v1 m2",
		"m1 s1,m1 m2":                   "m1 m2 | s1",
		"m1 s1 s2 m2,s2":                "s1 | s2 | m1 m2",
		"m1 s1,m1 m2,s1 m3":             "m1 m3 | s1 | m2",
		"m1 s1 m2,s1 s2,m2 m3,s2 m4,m1": "s1 | m1 m2 m4 | s2 | m3",
	} {
		var nodes Nodes
		for word := range strings.FieldsSeq(given) {
			names := strings.Split(word, ",")
			n := Node{Name: names[0], Kind: kinds[word[0]], Inputs: names[1:]}
			if n.Kind == config.FlatTable {
				n.Source.Name = "source"
			}
			nodes = append(nodes, n)
		}
		var got []string
		for _, batch := range nodes.Batches() {
			got = append(got, strings.Join(batch.Names(), " "))
		}
		if strings.Join(got, " | ") != want {
			t.Errorf("%s runs as %q, want %s", given, got, want)
		}
	}
}
