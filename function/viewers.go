package function

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"google.golang.org/api/idtoken"
	"google.golang.org/api/option"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/outcome"
)

// Identity-Aware Proxy's signed header. The unsigned ones beside it can be forged, and are never read.
const (
	iapHeader = "X-Goog-Iap-Jwt-Assertion"
	iapIssuer = "https://cloud.google.com/iap"
)

// es256Token has a signature of 64 bytes, as all of the proxy's do. idtoken panics on a shorter one.
var es256Token = regexp.MustCompile(`^[\w-]+\.[\w-]+\.[\w-]{86}$`)

// Viewers serves the pages behind Identity-Aware Proxy. It starts no run, and shows each person only their merchants.
type Viewers struct {
	audience  string
	validator *idtoken.Validator
	mistakes  config.Mistakes
	log       *slog.Logger
	// sites has each viewer's pages, which are given no other merchant's part of the config.
	sites map[string]http.Handler
}

// NewViewers makes the handler of the service whose signed headers name the audience. keys fetches the proxy's
// public keys.
func NewViewers(
	c *config.Config, mistakes config.Mistakes, env config.Lookup, log *slog.Logger, audience string, keys *http.Client,
) (*Viewers, error) {
	if audience == "" {
		return nil, errors.New("without an audience, a header that was signed for any service would pass")
	}
	validator, err := idtoken.NewValidator(context.Background(), option.WithHTTPClient(keys))
	v := &Viewers{audience: audience, validator: validator, mistakes: mistakes, log: log, sites: map[string]http.Handler{}}
	shared := map[string]http.Handler{} // people who see the same merchants share clients and caches
	for _, address := range c.AllViewers() {
		seen := c.SeenBy(address)
		var merchants []string
		for _, t := range seen.Targets {
			merchants = append(merchants, t.Merchant)
		}
		key := fmt.Sprint(seen == c, merchants)
		if shared[key] == nil {
			h := NewHandler(seen, nil, env, log)
			h.readOnly, h.redacted = true, seen != c
			shared[key] = h.viewerRoutes()
		}
		v.sites[address] = shared[key]
	}
	return v, err
}

func (h *Handler) viewerRoutes() http.Handler {
	mux := http.NewServeMux()
	for pattern, page := range h.pages() {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { h.servePage(w, r, page) })
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		showProblem(w, r, http.StatusNotFound, outcome.Refusal("Check the address.", "There is no such page."))
	})
	return mux
}

func (v *Viewers) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	address, err := v.identify(r)
	site := v.sites[address]
	switch {
	case err != nil:
		v.log.WarnContext(r.Context(), "refused a request for a page", "error", err.Error())
		showProblem(w, r, http.StatusUnauthorized, outcome.Refusal(
			"Open the pages at their own address, and sign in again.", "Your sign-in could not be verified."))
	case !slices.Contains([]string{http.MethodGet, http.MethodHead}, r.Method):
		w.Header().Set("Allow", "GET, HEAD")
		showProblem(w, r, http.StatusMethodNotAllowed, outcome.Refusal(
			"Start a run with `bqflat run`, or in Cloud Scheduler.", "These pages change nothing."))
	case len(v.mistakes) > 0: // they can name any merchant, and leave in doubt who may see what
		v.log.ErrorContext(r.Context(), "the config has mistakes", "error", v.mistakes.Error())
		showProblem(w, r, http.StatusInternalServerError, &outcome.Problem{
			Kind: outcome.BadConfig, Message: "The config has mistakes.", Fix: "The service's log lists them.",
		})
	case site == nil:
		showProblem(w, r, http.StatusForbidden, outcome.Refusal(
			"Sign in with another account, or ask to be added to `viewers` in the config.", "%s is not a viewer.", address))
	default:
		site.ServeHTTP(w, r)
	}
}

// identify returns the address for which the proxy signed a request, in lower case.
func (v *Viewers) identify(r *http.Request) (string, error) {
	token := r.Header.Get(iapHeader)
	if !es256Token.MatchString(token) {
		return "", errors.New("the signed header is missing or malformed")
	}
	payload, err := v.validator.Validate(r.Context(), token, v.audience)
	if err != nil {
		return "", err
	}
	address, _ := payload.Claims["email"].(string)
	if payload.Issuer != iapIssuer || address == "" {
		return "", fmt.Errorf("the signed header is from %.100q, for the address %.100q", payload.Issuer, address)
	}
	return strings.ToLower(address), nil
}
