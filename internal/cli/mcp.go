package cli

import (
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/bqflat/bqflat/internal/metrics/assistant"
)

func (a *app) mcpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Answer an AI assistant's questions about the figures, on standard input and output; write nothing",
		Args:  cobra.NoArgs,
	}
	merchants := merchantFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		bq, targets, err := a.connect(*merchants)
		if err != nil {
			return err
		}
		chosen := *a.config
		chosen.Targets = targets
		server := assistant.Assistant{BQ: bq, Config: &chosen, Now: time.Now}.Server()
		if err := server.Run(cmd.Context(), &mcp.StdioTransport{}); cmd.Context().Err() == nil {
			return err
		}
		return nil // a client ends its server with a signal
	}
	return cmd
}
