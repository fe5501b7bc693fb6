package status

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"io"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/version"
	"github.com/bqflat/bqflat/internal/warehouse/console"
	"github.com/bqflat/bqflat/internal/warehouse/price"
)

var (
	//go:embed templates/*.html templates/status.txt
	templateFiles embed.FS
	//go:embed templates/page.css
	pageCSS string
)

// functions serve both the pages and the text.
var functions = template.FuncMap{
	"style":     func() template.CSS { return template.CSS(pageCSS) },
	"version":   func() string { return version.Version },
	"formID":    rand.Text,
	"bytes":     outcome.FormatBytes,
	"oneLine":   outcome.OneLine,
	"dollars":   price.Format,
	"number":    humanize.Comma,
	"clock":     func(t time.Time) string { return t.Format(timeLayout) },
	"ago":       ago,
	"words":     words[outcome.TableStatus],
	"spans":     spans,
	"statusURL": statusURL,
	"runURL":    runURL,
	"tableURL":  tableURL,
	"jobURL":    console.Job,
	"headline":  Status.headline,
	"behind":    Table.behind,
	"rows":      Table.rows,
	"rate":      Cost.rate,
	"peak":      Cost.peak,
	"height":    Day.height,
	"backupAge": Backup.age,
	"notices":   Dataset.notices,
	"timeline":  timeline,
	"summarize": summarize,
	"draw":      draw,
	"listed":    func(runs []Run) []Run { return runs[:min(len(runs), listedRuns)] },
	"noTables":  func() string { return noTables },
}

var pages = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(functions).ParseFS(templateFiles, "templates/*.html"))
})

// StyleOnly is a Content-Security-Policy that allows one style sheet, no script, and nothing fetched.
// The image source is for an empty icon, which stops browsers from asking for one.
func StyleOnly(css string) string {
	sum := sha256.Sum256([]byte(css))
	return "default-src 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) +
		"'; img-src data:; form-action 'self'"
}

// Policy is the pages' Content-Security-Policy.
func Policy() string { return StyleOnly(pageCSS) + "; base-uri 'self'; frame-ancestors 'none'" }

// frame is what every page has around its content.
type frame struct {
	Title string
	// Base leads from the page's address to the status, and every link starts from there.
	// It is relative, so that the pages work behind any proxy or prefix.
	Base string
	// Merchant is the one, of several, through whose status the way back leads.
	Merchant string
	// HasOthers marks a status that lacks some merchants.
	HasOthers bool
}

const oneLevelDown = "../"

func forMerchant(id string) string {
	if id == "" {
		return ""
	}
	return "?merchant=" + url.QueryEscape(id)
}

func statusURL(merchant string) string { return "./" + forMerchant(merchant) }

func runURL(id, merchant string) string { return "runs/" + url.PathEscape(id) + forMerchant(merchant) }

func tableURL(name, merchant string) string {
	return "tables/" + url.PathEscape(name) + forMerchant(merchant)
}

// textSpan is a stretch of a message.
type textSpan struct {
	Text string
	Code bool
}

// spans finds what a message has between backticks.
func spans(text string) []textSpan {
	parts := strings.Split(text, "`")
	if len(parts)%2 == 0 {
		return []textSpan{{Text: text}}
	}
	all := make([]textSpan, len(parts))
	for i, part := range parts {
		all[i] = textSpan{Text: part, Code: i%2 == 1}
	}
	return all
}

// WritePage writes the status as one self-contained HTML page. With many
// merchants it shows only the worst few in full, so that it stays small.
func (s Status) WritePage(w io.Writer) error {
	const most = 4
	ranked := slices.SortedStableFunc(slices.Values(s.Datasets), func(a, b Dataset) int {
		return compareStates(b.State, a.State)
	})
	inFull := ranked
	if len(ranked) > most {
		inFull = slices.DeleteFunc(slices.Clone(ranked[:most]), func(d Dataset) bool { return d.State == OK })
	}
	f := frame{Title: title(s.State.Words(), s.merchant(), s.Project), HasOthers: s.hasOthers}
	return pages().ExecuteTemplate(w, "status.html", struct {
		Frame          frame
		Status         Status
		Merchant       string
		HasDashboards  bool
		Ranked, InFull []Dataset
	}{f, s, s.merchant(), s.hasDashboards, ranked, inFull})
}

// merchant is whose status this is, or "" if it has several.
func (s Status) merchant() string {
	if len(s.Datasets) != 1 {
		return ""
	}
	return s.Datasets[0].Merchant
}

func title(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " · ")
}

// maxRunPage bounds the results on a run's page, by the size of their JSON.
const maxRunPage = 200_000

// WritePage writes the run as one self-contained HTML page.
func (r RunRecord) WritePage(w io.Writer) error {
	r.Outcome = r.Trim(maxRunPage)
	f := frame{Title: title(string(r.Status), r.merchant, "run "+r.RunID), Base: oneLevelDown, Merchant: r.merchant}
	return pages().ExecuteTemplate(w, "run.html", struct {
		Frame   frame
		Run     RunRecord
		Notices notices
	}{f, r, r.notices()})
}

// WriteProblemPage writes the page that stands in for the one at path.
func WriteProblemPage(w io.Writer, path string, p outcome.Problem) error {
	depth := max(strings.Count(path, "/")-1, 0)
	f := frame{Title: words(p.Kind), Base: cmp.Or(strings.Repeat(oneLevelDown, depth), "./")}
	return pages().ExecuteTemplate(w, "problem.html", struct {
		Frame  frame
		Notice notice
	}{f, notice{Problem: p, State: Failing}})
}
