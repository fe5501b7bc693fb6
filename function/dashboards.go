package function

import (
	"bytes"
	"cmp"
	"fmt"
	"mime"
	"net/http"
	"strconv"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/metrics"
	"github.com/bqflat/bqflat/internal/metrics/dashboard"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/report/status"
)

// serveDashboard shows the first merchant's first dashboard, unless the request names others.
// With block and format, it sends that block's figures as a file.
func (h *Handler) serveDashboard(
	w http.ResponseWriter, r *http.Request, reader status.Reader, targets []config.Target,
) error {
	if len(reader.Config.Dashboards) == 0 {
		return outcome.NoSuchPage{Problem: outcome.Refusal(
			"Write `dashboards:` or `use: store` in the config, and run `bqflat apply`.", "this config has no dashboards")}
	}
	request, err := dashboard.ParseRequest(r.PathValue("name"), r.URL.Query())
	if err != nil {
		return err
	}
	if r.URL.Query().Has("block") {
		return h.serveDownload(w, r, reader, targets[0], request)
	}
	page, err := h.dashboards.Page(r.Context(), reader, targets[0], request)
	if err != nil {
		return err
	}
	for _, target := range reader.Config.Targets {
		page.Merchants = append(page.Merchants, target.Merchant)
	}
	w.Header().Set("Content-Security-Policy", dashboard.Policy())
	show(w, r, http.StatusOK, page, page.WritePage)
	return nil
}

// serveDownload asks for the figures only if the format is known.
func (h *Handler) serveDownload(
	w http.ResponseWriter, r *http.Request, reader status.Reader, target config.Target, request dashboard.Request,
) error {
	format := cmp.Or(r.URL.Query().Get("format"), "csv")
	write, contentType := metrics.Table.WriteCSV, "text/csv; charset=utf-8"
	switch format {
	case "csv":
	case "xlsx":
		write, contentType = metrics.Table.WriteXLSX, "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
	default:
		return outcome.Refusal("Write csv or xlsx.", "that is not a format")
	}
	block, _ := strconv.Atoi(r.URL.Query().Get("block")) // there is no block 0
	table, err := h.dashboards.Download(r.Context(), reader, target, request, block)
	var file bytes.Buffer
	if err == nil {
		err = write(table, &file)
	}
	if err != nil {
		return err
	}
	name := fmt.Sprintf("%s-%d.%s", request.Name, block, format)
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	_, _ = file.WriteTo(w) // it fails only when the browser has gone
	return nil
}
