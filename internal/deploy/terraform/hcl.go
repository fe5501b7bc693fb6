package terraform

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"text/template"
	"time"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/bqflat/bqflat/internal/deploy"
)

// mark sets an expression apart from the text around it. No flag, variable or name can hold one.
const mark = "\x00"

// expression returns HCL that can be joined to text, and that quote will interpolate.
func expression(hcl string) string { return mark + hcl + mark }

// quote writes text as an HCL string. All but its expressions stays text, ${ included.
func quote(text string) string {
	parts := strings.Split(text, mark)
	if len(parts) == 3 && parts[0] == "" && parts[2] == "" {
		return parts[1]
	}
	for i, part := range parts {
		if i%2 == 1 {
			parts[i] = "${" + part + "}"
			continue
		}
		literal := hclwrite.TokensForValue(cty.StringVal(part)).Bytes()
		parts[i] = string(literal[1 : len(literal)-1])
	}
	return `"` + strings.Join(parts, "") + `"`
}

func list(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = quote(item)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

var notInLabel = regexp.MustCompile(`\W+`)

// label is a resource's name within the module: bqflat-dead-letters is dead_letters.
func (m module) label(name string) string {
	return notInLabel.ReplaceAllString(strings.TrimPrefix(name, m.Defaults.Name+"-"), "_")
}

// grantLabel is as in runner_publisher_outcomes.
func (m module) grantLabel(g deploy.Grant) string {
	role := strings.TrimPrefix(path.Ext("."+path.Base(g.Role)), ".")
	words := []string{g.To.Key, role}
	if g.On.Kind != deploy.KindProject && g.On.Kind != deploy.KindAccount {
		words = append(words, m.label(g.On.Name))
	}
	return strings.Join(words, "_")
}

// email refers to one of our accounts, so that Terraform makes it first.
func email(a deploy.Account) string {
	if a.Key == "builder" {
		return expression("local.builder") // a variable can name another
	}
	if a.ID != "" {
		return expression("google_service_account." + a.Key + ".email")
	}
	return a.Email
}

func (m module) functions() template.FuncMap {
	d := m.Deployment
	return template.FuncMap{
		"quote":      quote,
		"list":       list,
		"lower":      strings.ToLower,
		"label":      m.label,
		"grantLabel": m.grantLabel,
		"email":      func(a deploy.Account) string { return quote(email(a)) },
		"member":     func(a deploy.Account) string { return quote("serviceAccount:" + email(a)) },
		"expression": expression,
		"duration":   func(d time.Duration) string { return quote(deploy.Seconds(d)) },
		"seconds":    func(d time.Duration) int { return int(d.Seconds()) },
		"accountKey": func(account deploy.Ref) string {
			id, _, _ := strings.Cut(account.Name, "@")
			return m.label(id)
		},
		"grants": func(kind deploy.Kind) []deploy.Grant {
			return slices.DeleteFunc(slices.Clone(d.Grants), func(g deploy.Grant) bool { return g.On.Kind != kind })
		},
		"functions": func() []deploy.Program {
			return slices.DeleteFunc([]deploy.Program{d.Alert, d.Refresh}, deploy.Program.IsJob)
		},
	}
}
