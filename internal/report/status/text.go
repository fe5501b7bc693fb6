package status

import (
	"strings"
	"sync"
	"text/tabwriter"
	"text/template"
)

var textTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("status.txt").Funcs(functions).ParseFS(templateFiles, "templates/status.txt"))
})

// String is the status as a terminal shows it.
func (s Status) String() string {
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	_ = textTemplate().Execute(w, s) // the template is fixed, and its data is typed
	w.Flush()
	return b.String()
}
