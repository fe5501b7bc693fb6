package incident

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

// The versions of the stored form.
const (
	// inDescription is the whole state, as JSON.
	inDescription = 1
	// inColumns is for a state that is too long for that. The same JSON, gzipped
	// and in base64, is cut into the descriptions of the table's columns.
	inColumns = 2
)

// BigQuery's limits, in characters.
const (
	maxDescription       = 16384
	maxColumnDescription = 1024
)

// stored is the JSON form. Keys that share a record are listed together.
type stored struct {
	Version int     `json:"version"`
	Groups  []group `json:"groups,omitempty"`
	Billed  []int64 `json:"billed,omitempty"`
	Claims  []claim `json:"claims,omitempty"`
	// Parts is how many columns hold a state of version inColumns.
	Parts int `json:"parts,omitempty"`
}

type group struct {
	Track Track `json:"track"`
	record
	Names []string `json:"names"`
}

// Decode reads a state's JSON. Empty text is a healthy dataset.
func Decode(text string) (State, error) {
	if text == "" {
		return State{}, nil
	}
	var form stored
	if err := json.Unmarshal([]byte(text), &form); err != nil {
		return State{}, fmt.Errorf("the description of %s is not bqflat's state: %w", Table, err)
	}
	s := State{billed: form.Billed, claims: form.Claims}
	for _, g := range form.Groups {
		for _, name := range g.Names {
			s.set(Key{g.Track, name}, g.record)
		}
	}
	return s, nil
}

// Encode writes the state as JSON.
func (s State) Encode() string {
	type shared struct {
		track  Track
		record record
	}
	form := stored{Version: inDescription, Billed: s.billed, Claims: s.claims}
	keys := slices.SortedFunc(maps.Keys(s.records), func(a, b Key) int {
		return cmp.Or(cmp.Compare(a.Track, b.Track), cmp.Compare(a.Name, b.Name))
	})
	index := map[shared]int{}
	for _, key := range keys {
		r := s.records[key]
		i, seen := index[shared{key.Track, r}]
		if !seen {
			i = len(form.Groups)
			index[shared{key.Track, r}] = i
			form.Groups = append(form.Groups, group{Track: key.Track, record: r})
		}
		form.Groups[i].Names = append(form.Groups[i].Names, key.Name)
	}
	return form.String()
}

func (form stored) String() string {
	text, _ := json.Marshal(form) // plain values cannot fail
	return string(text)
}

func partName(i int) string { return fmt.Sprint("part_", i+1) }

// pack lays a state's JSON out as a table's description, and columns if it needs them.
func pack(text string) (description string, columns schema.Fields) {
	if len(text) <= maxDescription {
		return text, nil
	}
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, _ = io.WriteString(w, text) // a buffer cannot fail
	_ = w.Close()
	for part := range slices.Chunk(base64.StdEncoding.AppendEncode(nil, zipped.Bytes()), maxColumnDescription) {
		column := schema.Field{Name: partName(len(columns)), Type: schema.String, Description: string(part)}
		columns = append(columns, column)
	}
	return stored{Version: inColumns, Parts: len(columns)}.String(), columns
}

// unpack returns the JSON that pack laid out.
func unpack(table schema.Object) (string, error) {
	var form stored
	if json.Unmarshal([]byte(table.Description), &form) != nil || form.Version != inColumns {
		return table.Description, nil // Decode says if it is no state
	}
	var encoded strings.Builder
	for i := range min(form.Parts, len(table.Fields)) {
		column, _ := table.Fields.Find(partName(i)) // a missing part fails the checksum
		encoded.WriteString(column.Description)
	}
	var text []byte
	r, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(encoded.String())))
	if err == nil {
		text, err = io.ReadAll(r)
	}
	if err != nil {
		return "", fmt.Errorf("the columns of %s do not hold bqflat's state: %w", Table, err)
	}
	return string(text), nil
}
