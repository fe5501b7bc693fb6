package manifest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/config"
)

// Mermaid draws what depends on what, as a flowchart. Names are letters, digits and underscores; the prefixes keep
// them from being Mermaid's keywords.
func (ns Nodes) Mermaid() string {
	lines := []string{"flowchart LR"}
	for _, n := range ns {
		box := "t_" + n.Name + fmt.Sprintf(mermaidShape(n.Kind), n.Name)
		if source := n.Source.Name; source != "" {
			if line := fmt.Sprintf(`s_%s[("%[1]s")]`, source); !slices.Contains(lines, line) {
				lines = append(lines, line)
			}
			box = "s_" + source + " --> " + box
		}
		lines = append(lines, box)
		for _, input := range n.Inputs {
			lines = append(lines, "t_"+input+" --> t_"+n.Name)
		}
	}
	return strings.Join(lines, "\n  ") + "\n"
}

func mermaidShape(kind config.Kind) string {
	switch traits := kind.Traits(); {
	case traits.IsScript:
		return `(["%s"])`
	case traits.LoadedByApply:
		return `[("%s")]`
	case kind.IsVirtual():
		return `[/"%s"/]`
	case traits.IsModel:
		return `[["%s"]]`
	}
	return `["%s"]`
}
