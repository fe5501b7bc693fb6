package function

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestAFormStartsOneRunWhichHasItsPageWithoutAHistory(t *testing.T) {
	h, _ := unserved(t)
	browse := func(method, target, body string) *httptest.ResponseRecorder {
		r, w := httptest.NewRequest(method, target, strings.NewReader(body)), httptest.NewRecorder()
		r.Header.Set("Accept", "text/html")
		h.ServeHTTP(w, r)
		return w
	}
	send := func(form string) string {
		w := browse(http.MethodPost, "/runs/?form="+form, "mode=full")
		if w.Code != http.StatusSeeOther {
			t.Fatalf("got %d %s", w.Code, w.Body)
		}
		return w.Header().Get("Location")
	}
	first := send("a")
	if again, other := send("a"), send("b"); again != first || other == first {
		t.Errorf("one form led to %s and %s, and another to %s", first, again, other)
	}
	if w := browse(http.MethodGet, "/runs/"+first, ""); w.Code != http.StatusOK ||
		!strings.Contains(w.Body.String(), " failed</h1>") {
		t.Errorf("the failed run's page is %d %s", w.Code, w.Body)
	}
	if w := browse(http.MethodPost, "/runs/?form=a", "mode=sideways"); w.Code != http.StatusBadRequest {
		t.Errorf("a bad form got %d", w.Code)
	}
}

func TestAServerOnLoopbackAnswersOnlyForItsOwnNames(t *testing.T) {
	h, _ := unserved(t)
	site := RefuseOtherHosts("https://Flat.example.com/pages", h)
	for host, want := range map[string]int{
		"localhost:8080": 200, "127.0.0.1:8080": 200, "[::1]:8080": 200, "flat.example.com": 200,
		"other.example": 403, "localhost.other.example:8080": 403, "127.0.0.1.other.example": 403,
	} {
		r, w := httptest.NewRequest(http.MethodGet, "/health", nil), httptest.NewRecorder()
		r.Host = host
		site.ServeHTTP(w, r)
		if w.Code != want {
			t.Errorf("%s: got %d, want %d", host, w.Code, want)
		}
	}
}
