package bench

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/sandbox/sample"
)

// BenchmarkProcess starts the real program as a server. It times the first
// reply, and reads the peak memory after a refresh and a full reload.
func BenchmarkProcess(b *testing.B) {
	if runtime.GOOS != "linux" {
		b.Skip("peak memory is read from /proc")
	}
	const starts = 20
	for _, c := range []struct {
		name  string
		setUp func(r *rig.Rig) []*sample.Warehouse
	}{{"store_template", storeTemplate}, {"1M", millionOrders}} {
		b.Run(c.name, func(b *testing.B) {
			r := rig.New(b)
			stores := c.setUp(r)
			r.WantExit(0, "apply")
			program := r.Build()
			var waits []time.Duration
			var peak int
			for b.Loop() {
				for range starts {
					s := startServer(r, program)
					waits = append(waits, s.firstReply)
					s.stop()
				}
				for _, store := range stores {
					r.Must(store.Resave(b.Context(), 25, time.Now()))
				}
				s := startServer(r, program)
				for _, query := range []string{"mode=incremental", "mode=full"} {
					r.Must(wantOK(http.Post(s.url+"/?"+query, "", nil)))
					published := r.Published()
					if first := published[len(published)-1].Tables[0]; first.Status != outcome.Refreshed {
						b.Fatalf("%s is %s", first.Table, first.Status)
					}
				}
				peak = max(peak, r.PeakKiB(s.pid))
				s.stop()
			}
			slices.Sort(waits)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(milliseconds(waits[len(waits)/2]), "median-start-ms")
			b.ReportMetric(milliseconds(slices.Max(waits)), "worst-start-ms")
			b.ReportMetric(float64(peak)*1024/1e6, "peak-MB")
		})
	}
}

func millionOrders(r *rig.Rig) []*sample.Warehouse {
	fill(r, 1_000_000, tables[:2])
	return []*sample.Warehouse{r.Demo}
}

// storeTemplate is the config that `init --template store` writes, for 20 merchants.
func storeTemplate(r *rig.Rig) (stores []*sample.Warehouse) {
	var ids []string
	for i := range 20 {
		store := r.Warehouse(sample.Options{Merchant: fmt.Sprintf("SHOP%d", i), Store: true})
		r.Must(store.FillStore(r.T.Context(), 50, aWhileAgo()))
		ids = append(ids, store.Merchant)
		stores = append(stores, store)
	}
	path := filepath.Join(r.Dir, "bqflat.yaml")
	r.WantExit(0, "init", "--template", "store", "--merchant", "DEMO", "--config", path)
	text, err := os.ReadFile(path)
	r.Must(err)
	merchants := "dataset: flat_{{merchant}}\nmerchants: [" + strings.Join(ids, ", ") + "]"
	r.Config(strings.Replace(string(text), "merchant: DEMO", merchants, 1))
	return stores
}

type server struct {
	url        string
	pid        int
	firstReply time.Duration
	stop       func()
}

func startServer(r *rig.Rig, program string) server {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	r.Must(err)
	address := free.Addr().String()
	r.Must(free.Close())

	var log rig.Buffer
	cmd := r.Command(program, "serve", "--listen", address)
	cmd.Stderr = &log
	start := time.Now()
	r.Must(cmd.Start())
	s := server{url: "http://" + address, pid: cmd.Process.Pid, stop: func() {
		r.Must(cmd.Process.Kill())
		_ = cmd.Wait() // it reports the kill
	}}
	for wantOK(http.Get(s.url+"/health")) != nil {
		if time.Since(start) > 30*time.Second {
			r.T.Fatalf("the server does not answer:\n%s", &log)
		}
		time.Sleep(time.Millisecond)
	}
	s.firstReply = time.Since(start)
	return s
}

func wantOK(response *http.Response, err error) error {
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", response.Request.URL, response.Status)
	}
	return nil
}
