// Command qsched runs people's SQL on a timetable, keeps the results and tells them when something fails.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"qsched/cmd/qsched/cli"
	"qsched/executor/duckdb"
)

func main() {
	duckdb.ServeIfChild()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(cli.Report(os.Stderr, rootCommand().ExecuteContext(ctx)))
}

func rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "qsched",
		Short: "Run SQL on a timetable, keep the results, and hear when something fails",
		Long: `Run SQL on a timetable, keep the results, and hear when something fails.

Commands call the server at QSCHED_URL (default http://127.0.0.1:8080) with the token in QSCHED_TOKEN.
A server that was started in the same folder on this machine needs neither.`,
		Example: `  qsched demo                       # in one terminal
  qsched list                       # in another
  qsched run "Daily Revenue Report"`,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	cli.AddCommands(root, localToken)
	cli.AddGroup(root, "Server", serveCommand(), demoCommand(), tokenCommand(), mcpCommand())
	cli.AddGroup(root, "Upkeep", backupCommand(), restoreCommand(), acceptRestoreCommand(), rotateKeysCommand())
	return root
}
