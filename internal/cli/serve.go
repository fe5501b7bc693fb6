package cli

import (
	"cmp"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/GoogleCloudPlatform/functions-framework-go/funcframework"
	"github.com/spf13/cobra"

	"github.com/bqflat/bqflat/function"
	"github.com/bqflat/bqflat/internal/notify/logging"
	"github.com/bqflat/bqflat/internal/outcome"
)

func (a *app) serveCommand() *cobra.Command {
	cmd := command("serve", "Serve the handler at / and the alert subscriber at /alert")
	listen := cmd.Flags().String("listen", "",
		"the `host:port` to listen on (default 127.0.0.1:8080, or PORT; on Cloud Run, every interface)")
	audience := cmd.Flags().String("iap-audience", "",
		"serve only the pages, to viewers whose header Identity-Aware Proxy has signed for this `audience`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		// Nothing but Cloud Run's IAM guards the handler, so elsewhere it stays on loopback.
		host := "127.0.0.1"
		onCloudRun := a.env("K_SERVICE") != ""
		if onCloudRun {
			host = ""
		} else if err := a.mistakes.Err(); err != nil {
			return err
		}
		address := cmp.Or(strings.TrimSpace(*listen), a.env("PORT"), "8080")
		if !strings.Contains(address, ":") {
			address = host + ":" + address
		}
		if _, _, err := net.SplitHostPort(address); err != nil {
			return outcome.Refusal("Write --listen HOST:PORT.", "%v", err)
		}
		bound, err := resolveListener(address)
		if err != nil {
			return outcome.Refusal("Choose another --listen.", "%v", err)
		}
		host, port, _ := net.SplitHostPort(bound.String())
		if strings.Contains(host, ":") {
			host = "[" + host + "]"
		}
		a.log = logging.New(a.stderr, a.config.Project) // on a terminal too: the log is all that it prints
		subscriber := function.NewSubscriberFor(a.config, a.env, a.log)
		if err := subscriber.Err(); err != nil && !onCloudRun {
			return &outcome.Problem{
				Kind:    outcome.BadConfig,
				Message: err.Error(),
				Fix:     "Correct that variable, or unset it.",
			}
		}

		ctx := cmd.Context()
		handler := function.NewHandler(a.config, a.mistakes, a.env, a.log)
		defer handler.Shutdown()
		// With a target that names no function, the framework gives every path to the last one registered.
		// Otherwise it would also serve those of the root package, which know nothing of the flags.
		if err := os.Setenv("FUNCTION_TARGET", "serve"); err != nil {
			return err
		}
		routes := http.NewServeMux()
		routes.Handle("/", handler)
		routes.Handle("/alert", subscriber)
		var site http.Handler = routes
		if *audience != "" {
			keys := &http.Client{Timeout: 10 * time.Second}
			if site, err = function.NewViewers(a.config, a.mistakes, a.env, a.log, *audience, keys); err != nil {
				return err
			}
		}
		if bound.IP.IsLoopback() {
			site = function.RefuseOtherHosts(a.config.URL, site)
		}
		if err := funcframework.RegisterHTTPFunctionContext(ctx, "/", site.ServeHTTP); err != nil {
			return err
		}
		failed := make(chan error, 1)
		go func() { failed <- funcframework.StartHostPort(host, port) }()
		a.log.InfoContext(ctx, "listening", "address", bound.String())
		select {
		case <-ctx.Done():
			return nil
		case err := <-failed:
			return outcome.Refusal("Choose another --listen.", "%v", err)
		}
	}
	return cmd
}

// resolveListener finds the address that listening will take, with a free port for port 0.
// The Functions Framework accepts no listener, and does not report its address.
func resolveListener(address string) (*net.TCPAddr, error) {
	asked, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, err
	}
	listener, err := net.ListenTCP("tcp", asked)
	if err != nil {
		return nil, err
	}
	asked.Port = listener.Addr().(*net.TCPAddr).Port
	return asked, listener.Close()
}
