package cli

import (
	"context"

	"github.com/spf13/cobra"
)

func (a *app) statusCommand() *cobra.Command {
	cmd := command("status", "Show how fresh each table is, the recent runs and their cost; write nothing")
	return a.connected(cmd, func(ctx context.Context, _ []string) error {
		s := a.reader().Status(ctx, a.targets)
		emit(a, s, s.String())
		return failIf(!s.IsFullyRead())
	})
}
