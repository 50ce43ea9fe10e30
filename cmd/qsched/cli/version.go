package cli

import (
	"cmp"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// release is set by a release build: -ldflags "-X qsched/cmd/qsched/cli.release=v1.2.3".
var release string

// Version is the release's name or, failing that, what Go recorded of the commit.
func Version() string {
	var recorded string
	if info, ok := debug.ReadBuildInfo(); ok {
		recorded = info.Main.Version
	}
	return cmp.Or(release, recorded, "(devel)")
}

func versionCommand() *cobra.Command {
	command := &cobra.Command{Use: "version", Short: "Print this program's version", Args: takes(0, 0)}
	outputFlag(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		p, build := newPrinter(command), struct {
			Version  string `json:"version"`
			Go       string `json:"go"`
			Platform string `json:"platform"`
		}{Version(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
		return show(p, build, func() { p.say("qsched %s, built with %s for %s", build.Version, build.Go, build.Platform) })
	}
	return command
}
