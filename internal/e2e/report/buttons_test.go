package report

import (
	"context"
	"html"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/sandbox/faults"
)

var (
	formAction  = regexp.MustCompile(`method="post" action="([^"]*)"`)
	hiddenInput = regexp.MustCompile(`type="hidden" name="(\w+)" value="([^"]*)"`)
)

// openForm opens the page that confirms a run of items. Each call of press sends its form, as a browser
// would, and returns the path and the text of the page on which the browser ends.
func openForm(r *rig.Rig, site, mode string) (press func() (path, page string)) {
	r.T.Helper()
	_, form := get(r, site+"/tables/items?confirm="+mode, "text/html", http.StatusOK)
	action := formAction.FindStringSubmatch(form)
	if action == nil {
		r.T.Fatalf("no button starts a run in mode %s", mode)
	}
	fields := url.Values{}
	for _, input := range hiddenInput.FindAllStringSubmatch(form, -1) {
		fields.Add(input[1], html.UnescapeString(input[2]))
	}
	return func() (string, string) {
		request, err := http.NewRequestWithContext(r.T.Context(), http.MethodPost,
			site+"/"+html.UnescapeString(action[1]), strings.NewReader(fields.Encode()))
		r.Must(err)
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		request.Header.Set("Accept", "text/html")
		response, err := http.DefaultClient.Do(request)
		r.Must(err)
		defer response.Body.Close()
		page, err := io.ReadAll(response.Body)
		r.Must(err)
		return response.Request.URL.Path, string(page)
	}
}

func TestOnePressMendsATableAndAllThatDependsOnIt(t *testing.T) {
	r := withOrders(t)
	apply(r, itemsConfig+"  stages: {from: uc_orders, columns: [current_stage]}\n"+totalsModel)
	site := r.Serve().URL
	const counts = "SELECT (SELECT COUNT(*) FROM ultracart_flat.stages), SUM(units) FROM ultracart_flat.totals"

	write(r, order("D", week(2), ago(0), "d"))
	openForm(r, site, "incremental")()
	r.WantRows(counts, "5|7")

	r.SQL("UPDATE ultracart_flat.items SET quantity = 9 WHERE order_id = 'B'")
	verify(r)
	openForm(r, site, "repair")()
	r.WantRows(counts, "5|7")
	if page := r.WantExit(0, "status"); strings.Contains(page, "differs") {
		t.Errorf("after the repair, the status is:\n%s", page)
	}
}

func TestAButtonStartsOneRunWhichIsShownAtItsOwnAddress(t *testing.T) {
	r := withOrders(t)
	apply(r, itemsConfig+"    checks: [{name: No z, fail_if: merchant_item_id = 'z'}]\n")
	site := r.Serve().URL
	wantOneRun := func(mode string, presses int, says string) {
		t.Helper()
		before, press := len(r.Published()), openForm(r, site, mode)
		var path, page string
		for range presses {
			path, page = press()
		}
		runs := r.Published()[before:]
		if len(runs) != 1 {
			t.Errorf("%d presses started %d runs", presses, len(runs))
		} else if _, body, _ := strings.Cut(page, "<h1"); path != "/runs/"+runs[0].RunID || !strings.Contains(body, says) {
			t.Errorf("the run %s, which%s, is shown at %s as: %.200s", runs[0].RunID, says, path, body)
		}
	}

	write(r, order("A", week(0), ago(time.Minute), "z"))
	wantOneRun("incremental", 1, " failed")
	write(r, order("A", week(0), ago(time.Second), "x"))
	wantOneRun("incremental", 2, " succeeded")

	// The history takes the row, and does not show it yet.
	r.Proxy.On(faults.Match{Path: "/refresh_runs/insertAll"}, func(*faults.Exchange) faults.Reply {
		return faults.Reply{Status: http.StatusOK, Body: []byte("{}")}
	})
	wantOneRun("full", 1, " succeeded")
}

func TestAnotherSitesPageCannotReachTheButtonsOnLoopback(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	r.Must(err)
	address := free.Addr().String()
	r.Must(free.Close())
	ended := make(chan rig.Result, 1)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	go func() { ended <- r.CLIContext(ctx, "serve", "--listen", address) }()

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/", nil)
	r.Must(err)
	request.Host = "other.example"
	for {
		if response, err := http.DefaultClient.Do(request); err == nil {
			r.Must(response.Body.Close())
			if response.StatusCode != http.StatusForbidden {
				t.Errorf("the answer is %s", response.Status)
			}
			stop()
			<-ended
			return
		}
		select {
		case result := <-ended:
			t.Fatalf("serve did not start: %+v", result)
		case <-time.After(20 * time.Millisecond):
		}
	}
}
