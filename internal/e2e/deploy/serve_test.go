package deploy_test

import (
	"net/http"
	"regexp"
	"testing"
	"time"

	"github.com/bqflat/bqflat/internal/e2e/rig"
)

// The program links the root package for its source, and so the functions that it registers.
func TestServeHasNoRoutesOfTheRootPackage(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	server := r.StartServer(r.Build())
	status := func(path string) int {
		response, err := http.Get(server.URL + path)
		r.Must(err)
		r.Must(response.Body.Close())
		return response.StatusCode
	}
	if got, want := status("/Alert"), status("/Unknown"); got != want {
		t.Errorf("/Alert answers %d, and an unknown path %d", got, want)
	}
}

func TestServeLogsThePortThatItTookAndRefusesAnotherSitesName(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	server := r.Start(r.Build(), "serve", "--listen", "127.0.0.1:0")
	address := regexp.MustCompile(`127\.0\.0\.1:[1-9]\d*`)
	status := func(host string) int {
		url := "http://" + address.FindString(server.Stdout.String()+server.Stderr.String()) + "/"
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
		r.Must(err)
		request.Host = host
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return 0 // it has yet to listen
		}
		r.Must(response.Body.Close())
		return response.StatusCode
	}
	for tries := 0; status("localhost") == 0; tries++ {
		if tries == 3000 {
			t.Fatalf("serve logged no address that answers:\n%s%s", &server.Stdout, &server.Stderr)
		}
		time.Sleep(20 * time.Millisecond)
	}
	if own, other := status("localhost"), status("other.example"); own == http.StatusForbidden || other != http.StatusForbidden {
		t.Errorf("its own name got %d, and another site's %d", own, other)
	}
}
