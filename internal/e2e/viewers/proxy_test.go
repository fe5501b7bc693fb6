// Package viewers tests the pages as Identity-Aware Proxy reaches them, with keys and a key server of its own.
package viewers

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/bqflat/bqflat/function"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/notify/logging"
)

const audience = "/projects/123/locations/us-central1/services/bqflat-pages"

var encode = base64.RawURLEncoding.EncodeToString

// proxy stands in for Identity-Aware Proxy, in front of the pages.
type proxy struct {
	*rig.Rig
	key   *ecdsa.PrivateKey
	pages http.Handler
}

// toServer sends every request to one local server, whatever its address.
type toServer struct{ *httptest.Server }

func (s toServer) RoundTrip(*http.Request) (*http.Response, error) { return s.Client().Get(s.URL) }

func newKey(r *rig.Rig) *ecdsa.PrivateKey {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	r.Must(err)
	return key
}

// newProxy serves the rig's present config.
func newProxy(t *testing.T, r *rig.Rig) *proxy {
	t.Helper()
	p := &proxy{Rig: r, key: newKey(r)}
	point, err := p.key.PublicKey.Bytes()
	r.Must(err)
	keys := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"keys": [{"kid": "k", "alg": "ES256", "x": %q, "y": %q}]}`, encode(point[1:33]), encode(point[33:]))
	}))
	t.Cleanup(keys.Close)
	c, mistakes := config.Load(func(string) string { return "" }, r.Getenv)
	log := logging.New(&rig.Buffer{}, c.Project)
	p.pages, err = function.NewViewers(c, mistakes, r.Getenv, log, audience, &http.Client{Transport: toServer{keys}})
	r.Must(err)
	return p
}

type claims struct {
	Issuer   string `json:"iss"`
	Audience string `json:"aud"`
	Expires  int64  `json:"exp"`
	Email    string `json:"email"`
}

func claimsOf(address string) claims {
	return claims{"https://cloud.google.com/iap", audience, time.Now().Add(10 * time.Minute).Unix(), address}
}

func (p *proxy) sign(key *ecdsa.PrivateKey, algorithm string, c claims) string {
	payload, err := json.Marshal(c)
	p.Must(err)
	signed := encode(fmt.Appendf(nil, `{"alg": %q, "kid": "k"}`, algorithm)) + "." + encode(payload)
	hash := sha256.Sum256([]byte(signed))
	r, s, err := ecdsa.Sign(rand.Reader, key, hash[:])
	p.Must(err)
	return signed + "." + encode(append(r.FillBytes(make([]byte, 32)), s.FillBytes(make([]byte, 32))...))
}

func (p *proxy) token(address string) string { return p.sign(p.key, "ES256", claimsOf(address)) }

// send returns the status, and the headers with the body.
func (p *proxy) send(method, target, token, accept string) (status int, reply string) {
	request := httptest.NewRequestWithContext(p.T.Context(), method, target, nil)
	request.Header.Set("Accept", accept)
	request.Header.Set("X-Goog-Authenticated-User-Email", "accounts.google.com:me@agency.example")
	if token != "" {
		request.Header.Set("X-Goog-Iap-Jwt-Assertion", token)
	}
	w := httptest.NewRecorder()
	p.pages.ServeHTTP(w, request)
	return w.Code, fmt.Sprint(w.Header()) + w.Body.String()
}
