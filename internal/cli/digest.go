package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bqflat/bqflat/internal/bqsql/suggest"
	"github.com/bqflat/bqflat/internal/metrics/digest"
	"github.com/bqflat/bqflat/internal/notify/alert"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse/diagnose"
)

func (a *app) digestCommand() *cobra.Command {
	cmd := command("digest NAME", "Print one of the config's digests now; send nothing")
	return a.connected(cmd, func(ctx context.Context, args []string) error {
		var names []string
		for _, d := range a.config.Digests {
			names = append(names, d.Name.Value)
		}
		name := strings.ToLower(strings.Join(args, ""))
		wanted := a.config.Digest(name)
		switch {
		case names == nil:
			return outcome.Refusal("Write `digests:` in the config.", "there is no digest to print")
		case !wanted.IsSet:
			return outcome.Refusal("Name one of: "+strings.Join(names, ", ")+".",
				"there is no digest %.100q; %s", name, suggest.Hint(name, names))
		}
		var result struct {
			Digests     []outcome.Digest `json:"digests"`
			Error       *outcome.Problem `json:"error,omitempty"`
			BytesBilled int64            `json:"bytes_billed"`
		}
		var texts []string
		for _, target := range a.targets {
			if !wanted.Only.Includes(target) {
				continue
			}
			maker := digest.Maker{Reader: a.reader(), Target: target}
			made, err := maker.Digest(ctx, wanted)
			result.BytesBilled += maker.BytesBilled
			if err != nil { // the other merchants' are still printed
				problem := *diagnose.Problem(err, diagnose.Subject{Settings: a.config.Settings, Dataset: target.Dataset})
				problem.Message = target.Dataset + ": " + problem.Message
				result.Error = diagnose.Join(result.Error, &problem)
				continue
			}
			result.Digests, texts = append(result.Digests, made), append(texts, alert.DigestText(made))
		}
		switch {
		case result.Digests == nil && result.Error == nil:
			return outcome.Refusal("Leave --merchant out.", "`only` keeps the digest %s for other merchants", name)
		case result.Digests == nil:
			return result.Error
		case result.Error != nil:
			texts = append(texts, result.Error.Text())
		}
		emit(a, result, strings.Join(texts, "\n"))
		return failIf(result.Error != nil)
	})
}
