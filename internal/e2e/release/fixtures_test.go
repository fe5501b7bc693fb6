package release

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"
)

var checksums = map[Release]string{
	Flat:  "6cf9c5e49d5bfc8f81db5a25c6a78d46842bb5e4d76d5d5694018217f4df626f",
	Store: "3c8959985c1d4ab385e9d63a56e76b70061d0e195e1a0bd0f5b0ebe43e8ca2b6",
}

// eachRelease runs a test for each release, side by side.
func eachRelease(t *testing.T, test func(*testing.T, Release)) {
	t.Parallel()
	for v := range checksums {
		t.Run(string(v), func(t *testing.T) {
			t.Parallel()
			test(t, v)
		})
	}
}

func TestTheFixturesAreAsReleased(t *testing.T) {
	eachRelease(t, func(t *testing.T, v Release) {
		sum := sha256.New()
		err := fs.WalkDir(os.DirFS(v.Path("")), ".", func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				fmt.Fprintf(sum, "%q %q\n", path, v.Read(t, path))
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprintf("%x", sum.Sum(nil)); got != checksums[v] {
			t.Errorf("the checksum of %s is %s. Users hold such data: restore it, and change the program", v, got)
		}
	})
}

func (v Release) lines(t testing.TB, path string) []string {
	t.Helper()
	return strings.Split(strings.TrimSpace(v.Read(t, path)), "\n")
}

func decode[T any](t testing.TB, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return value
}
