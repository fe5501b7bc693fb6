package function

import (
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/bqflat/bqflat/internal/outcome"
)

// RefuseOtherHosts guards a server on loopback against DNS rebinding, by which another site's page
// reaches it under that site's name. It lets through this machine's names, and the host of pagesURL.
func RefuseOtherHosts(pagesURL string, next http.Handler) http.Handler {
	hostOf := func(u *url.URL) string { return strings.TrimSuffix(strings.ToLower(u.Hostname()), ".") }
	named := "localhost"
	if u, err := url.Parse(pagesURL); err == nil && u.Host != "" {
		named = hostOf(u)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host := hostOf(&url.URL{Host: r.Host})
		if host == "localhost" || host == named || net.ParseIP(host).IsLoopback() {
			next.ServeHTTP(w, r)
			return
		}
		showProblem(w, r, http.StatusForbidden, outcome.Refusal(
			"Use localhost. Behind a proxy, set `url` to the address that people open.",
			"this server is on loopback, and does not answer for the host %.100q", r.Host))
	})
}
