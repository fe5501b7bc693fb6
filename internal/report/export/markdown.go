package export

import (
	_ "embed" // for the page's template
	"reflect"
	"regexp"
	"slices"
	"strings"
	"text/template"
)

//go:embed markdown.md.tmpl
var markdownTemplate string

// Markdown writes a data dictionary. graph is a Mermaid flowchart.
func Markdown(datasets []Dataset, graph string) (string, error) {
	functions := template.FuncMap{"text": markdownText, "names": codeList, "cell": codeCell}
	page := template.Must(template.New("").Funcs(functions).Parse(markdownTemplate))
	var b strings.Builder
	err := page.Execute(&b, struct {
		Sections []section
		Graph    string
	}{sections(datasets), strings.TrimSpace(graph)})
	return b.String(), err
}

// section describes, once, the datasets that have the same tables.
type section struct {
	Datasets []string
	Tables   []Table
}

func sections(datasets []Dataset) []section {
	var all []section
	for _, d := range datasets {
		i := slices.IndexFunc(all, func(s section) bool { return reflect.DeepEqual(s.Tables, d.Tables) })
		if i < 0 {
			i = len(all)
			all = append(all, section{Tables: d.Tables})
		}
		all[i].Datasets = append(all[i].Datasets, d.Project+"."+d.Name)
	}
	return all
}

func codeList(names []string) string { return "`" + strings.Join(names, "`, `") + "`" }

// codeCell shows a name in a table's cell, which a | would end even inside backticks.
func codeCell(name string) string { return codeList([]string{strings.ReplaceAll(name, "|", `\|`)}) }

var (
	entities = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	// markup is what has a meaning anywhere in a line, at the edge of a word, or at the start of a paragraph.
	markup   = regexp.MustCompile("[\\\\`*\\[\\]|~$]|\\b_+|_+\\b|^[-+#]")
	numbered = regexp.MustCompile(`^(\d+)([.)] )`)
)

// markdownText makes text show as written, on one line, in a paragraph or a table's cell.
func markdownText(text string) string {
	text = entities.Replace(strings.Join(strings.Fields(text), " "))
	text = markup.ReplaceAllStringFunc(text, func(marks string) string {
		return `\` + strings.Join(strings.Split(marks, ""), `\`)
	})
	return numbered.ReplaceAllString(text, `$1\$2`)
}
