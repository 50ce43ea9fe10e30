package main

import (
	"context"
	"net/http"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"qsched/cmd/qsched/cli"
	"qsched/service/httpapi"
	"qsched/service/mcp"
	"qsched/service/schedule"
)

func mcpCommand() *cobra.Command {
	return &cobra.Command{
		Use: "mcp", Short: "Offer qsched's tools to an AI assistant, over standard input and output", Args: cobra.NoArgs,
		Long: "Speak the Model Context Protocol on standard input and output, for an assistant that starts its servers as programs.\n" +
			"Each call goes to QSCHED_URL with the rights of QSCHED_TOKEN.",
		RunE: func(command *cobra.Command, _ []string) error {
			client, err := cli.Connect(localToken)
			if err != nil {
				return err
			}
			return mcp.Relay(command.Context(), &sdk.StdioTransport{}, client.URL+"/mcp", *client.HTTP)
		},
	}
}

func (n *node) mountMCP(ctx context.Context) error {
	server, err := mcp.New(mcp.Config{Service: n.service, Stopping: ctx.Done(), MaxRequestBytes: n.maxRequestBytes, Logger: n.logger})
	if err != nil {
		return err
	}
	n.api.Handle(http.MethodPost, "/mcp", httpapi.Guard(n.apiConfig, schedule.Viewer, server.Serve))
	return nil
}
