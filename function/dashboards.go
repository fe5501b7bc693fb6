package function

import (
	"bytes"
	"errors"
	"mime"
	"net/http"
	"strconv"

	"github.com/bqflat/bqflat/internal/metrics"
	"github.com/bqflat/bqflat/internal/metrics/dashboard"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/report/status"
)

// serveDashboard shows the first merchant's first dashboard, unless the request names others.
// With block and format, it sends that block's figures as a file.
func (h *Handler) serveDashboard(w http.ResponseWriter, r *http.Request) error {
	reader, targets, err := h.reader(r)
	if err != nil {
		return err
	}
	if len(reader.Config.Dashboards) == 0 {
		return dashboard.NotFound{Problem: &outcome.Problem{
			Kind:    outcome.BadRequest,
			Message: "this config has no dashboards",
			Fix:     "Write `dashboards:` or `use: store` in the config, and run `bqflat apply`.",
		}}
	}
	request, err := dashboard.ParseRequest(r.PathValue("name"), r.URL.Query())
	if err != nil {
		return err
	}
	engine, err := h.dashboards.Engine(r.Context(), reader, targets[0])
	if err != nil {
		return err
	}
	if r.URL.Query().Has("block") {
		return serveDownload(w, r, engine, request)
	}
	page, err := h.dashboards.Page(r.Context(), reader, engine, request)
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

func serveDownload(w http.ResponseWriter, r *http.Request, engine *metrics.Engine, request dashboard.Request) error {
	format := r.URL.Query().Get("format")
	write, contentType := metrics.Table.WriteCSV, "text/csv; charset=utf-8"
	switch format {
	case "", "csv":
		format = "csv"
	case "xlsx":
		write, contentType = metrics.Table.WriteXLSX, "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
	default:
		return &outcome.Problem{Kind: outcome.BadRequest, Message: "that is not a format", Fix: "Write csv or xlsx."}
	}
	block, _ := strconv.Atoi(r.URL.Query().Get("block")) // there is no block 0
	table, err := dashboard.Download(r.Context(), engine, request, block)
	var file bytes.Buffer
	if err == nil {
		err = write(table, &file)
	}
	if err != nil {
		return err
	}
	name := request.Name + "-" + strconv.Itoa(block) + "." + format
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	_, _ = file.WriteTo(w) // it fails only when the browser has gone
	return nil
}

func isMissingPage(err error) bool {
	_, isStatus := errors.AsType[*status.NoSuchPage](err)
	_, isDashboard := errors.AsType[dashboard.NotFound](err)
	return isStatus || isDashboard
}
