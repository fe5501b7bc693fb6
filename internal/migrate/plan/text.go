package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/compile/nodes"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/outcome"
)

// String is the change on one line.
func (c Change) String() string {
	line := fmt.Sprintf("%-7s %s %s", c.Action, c.Kind, c.Name)
	if c.Detail != "" {
		line += ": " + c.Detail
	}
	if c.Bytes > 0 {
		line += " (about " + outcome.FormatBytes(c.Bytes) + ")"
	}
	return line
}

// isSupporting reports a change that only serves the others, and that has nothing for a reviewer to judge.
func (c Change) isSupporting() bool {
	if c.Blocked != "" || len(c.Risks)+len(c.Redefines)+len(c.Breaks) > 0 {
		return false
	}
	isInstalled := c.Action == Create || c.Action == Replace
	isOwn := c.Kind == ManifestObject || strings.HasPrefix(c.Name, "bqflat_") || c.Name == manifest.StateTable
	return (c.Trial && c.Action != Rebuild) || manifest.IsStaging(c.Name) ||
		(isOwn && len(c.Downstream) == 0 && c.Action != Save && !strings.HasPrefix(c.Name, manifest.StepPrefix)) ||
		(isInstalled && c.Kind == ProcedureObject && strings.HasPrefix(c.Name, manifest.RefreshPrefix))
}

// Text is the plan as a terminal shows it. Unless verbose is set, or there are no others,
// supporting changes are only counted.
func (p Plan) Text(verbose bool) string {
	shown := slices.DeleteFunc(slices.Clone(p.Changes), func(c Change) bool {
		makesIt := func(other Change) bool { return other.Name == c.Name && other.Action != Describe }
		return c.isSupporting() || (c.Kind == ViewObject && c.Action == Describe && slices.ContainsFunc(p.Changes, makesIt))
	})
	if verbose || len(shown) == 0 {
		shown = p.Changes
	}
	var b strings.Builder
	fmt.Fprintf(&b, "%s.%s\n", p.Project, p.Dataset)
	for _, c := range shown {
		fmt.Fprintf(&b, "  %s\n", c)
		for _, r := range c.Redefines {
			subject := "the filter of " + r.Table
			if r.Column != "" {
				subject = r.Table + "." + r.Column
			}
			fmt.Fprintf(&b, "          %s\n            was: %s\n            now: %s\n",
				subject, cmp.Or(r.Before, "none"), cmp.Or(r.After, "none"))
		}
		for _, risk := range c.Risks {
			fmt.Fprintf(&b, "          risk: %s\n", risk)
		}
		if len(c.Downstream) > 0 {
			fmt.Fprintf(&b, "          downstream: %s\n", strings.Join(c.Downstream, ", "))
		}
		if len(c.Breaks) > 0 {
			fmt.Fprintf(&b, "          would break: %s\n", strings.Join(c.Breaks, ", "))
		}
		if c.Blocked != "" {
			fmt.Fprintf(&b, "          BLOCKED: %s\n", c.Blocked)
		}
	}
	if hidden := len(p.Changes) - len(shown); hidden > 0 {
		fmt.Fprintf(&b, "  and %d to staging tables, procedures and state, which --verbose lists\n", hidden)
	}
	for _, note := range p.Notes {
		fmt.Fprintf(&b, "  note    %s\n", note)
	}
	for _, reason := range p.Breaks {
		fmt.Fprintf(&b, "  warning %s\n", reason)
	}
	for _, failed := range p.Failed {
		fmt.Fprintf(&b, "  FAILED  %s\n", failed.Error.Message)
	}
	if len(p.Changes) == 0 {
		b.WriteString("  No changes.\n")
	} else {
		fmt.Fprintf(&b, "  Changes: %d. Estimated to bill %s.\n", len(p.Changes), outcome.FormatBytes(p.Bytes))
	}
	return b.String()
}

// Graph draws the nodes that a config declares for any of its merchants. It needs no BigQuery.
func Graph(c *config.Config) string {
	var all manifest.Nodes
	for _, target := range c.Targets {
		own := nodes.Declared(c, target).Link(target.Ref(""))
		all = append(all, own.Where(func(n manifest.Node) bool { return !all.Has(n.Name) })...)
	}
	return all.Mermaid()
}
