package cli

import (
	"context"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/bqflat/bqflat/internal/metrics/assistant"
)

func (a *app) mcpCommand() *cobra.Command {
	cmd := command("mcp",
		"Answer an AI assistant's questions about the figures, on standard input and output; write nothing")
	return a.connected(cmd, func(ctx context.Context, _ []string) error {
		server := assistant.Assistant{BQ: a.bq, Config: a.chosen(), Now: time.Now}.Server()
		if err := server.Run(ctx, &mcp.StdioTransport{}); ctx.Err() == nil {
			return err
		}
		return nil // a client ends its server with a signal
	})
}
