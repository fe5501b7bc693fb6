package cli

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/goccy/go-yaml"
	"github.com/spf13/cobra"

	"github.com/bqflat/bqflat/internal/compile"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/config/ultracart"
	"github.com/bqflat/bqflat/internal/manifest/discover"
	"github.com/bqflat/bqflat/internal/migrate/inspect"
	"github.com/bqflat/bqflat/internal/outcome"
)

func (a *app) fieldsCommand() *cobra.Command {
	cmd := command("fields [PATH]", "List what a view or an array offers, ready to paste; without PATH, list the views",
		"fields uc_orders.items")
	merchant := cmd.Flags().String("merchant", "", "the merchant `id` to look at (default: the config's first)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			emitField(a, "views", ultracart.Views(), strings.Join(ultracart.Views(), "\n")+"\n")
			return nil
		}
		// A config that is being written may have mistakes, and this is how they get corrected.
		if a.config.Project == "" || len(a.config.Targets) == 0 {
			return a.mistakes.Err()
		}
		path := strings.Split(strings.TrimSuffix(strings.ReplaceAll(args[0], "`", ""), ".*"), ".")
		source, mistakes := a.config.Source(config.Text{Value: path[0]})
		if mistakes != nil {
			return mistakes
		}
		target := a.config.Targets[0]
		if known, err := a.config.Select([]string{*merchant}); *merchant != "" && err == nil {
			target = known[0]
		} else if *merchant != "" {
			target.Merchant = strings.TrimSpace(*merchant)
		}
		ref, _, mistakes := target.Locate(source)
		if mistakes != nil {
			return mistakes
		}
		bq, err := a.clients.Warehouse()
		if err != nil {
			return err
		}
		view, err := discover.Source(cmd.Context(), bq, ref)
		if err != nil {
			return err
		}
		tiers, _ := inspect.Tiers(cmd.Context(), bq, ref, view.Fields) // without the base tier, names decide
		listing, err := compile.List(target, source, tiers, path[1:])
		if err != nil {
			return outcome.Refusal("Start with `bqflat fields "+source.Name.Value+"`.", "%v", err)
		}
		emit(a, listing, listingText(listing))
		return nil
	}
	return cmd
}

// yamlText quotes a value if YAML would otherwise read it as something else.
func yamlText(value string) string {
	text, _ := yaml.MarshalWithOptions(value, yaml.Flow(true)) // a string cannot fail
	return strings.TrimSpace(string(text))
}

func listingText(listing compile.Listing) string {
	var b, arrays strings.Builder
	fmt.Fprintf(&b, "    from: %s\n    columns:\n", listing.From)
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	for _, listed := range listing.Fields {
		if listed.Array {
			fmt.Fprintf(&arrays, "    #   %s\n", listed.Path)
			continue
		}
		about := string(listed.Type)
		if listed.Personal {
			about += ", personal data"
		}
		if description := strings.Join(strings.Fields(listed.Description), " "); description != "" {
			about += fmt.Sprintf(": %.90s", description)
		}
		item := yamlText(listed.Path)
		if listed.Name != "" {
			item = fmt.Sprintf("{name: %s, path: %s}", yamlText(listed.Name), item)
		}
		fmt.Fprintf(w, "      - %s\t# %s\n", item, about)
	}
	w.Flush()
	if arrays.Len() > 0 {
		b.WriteString("    # Arrays, each the `from` of another table:\n" + arrays.String())
	}
	return b.String()
}
