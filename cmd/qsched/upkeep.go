package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// upkeepCommand makes a command that works on a node's stored state. It reads the
// node's settings, but offers as flags only those that say where the state is.
func upkeepCommand(command *cobra.Command, run func(command *cobra.Command, s *settings, args []string) error) *cobra.Command {
	s, all := &settings{}, pflag.NewFlagSet("settings", pflag.ContinueOnError)
	s.register(all)
	all.VisitAll(func(flag *pflag.Flag) { flag.Hidden = flag.Name != "data-dir" && flag.Name != "database-url" })
	command.Flags().AddFlagSet(all)
	command.RunE = func(command *cobra.Command, args []string) error {
		if err := readEnvironment(all); err != nil {
			return err
		}
		s.adoptSettings = false // only a node may, as it checks all that it adopts
		return run(command, s, args)
	}
	return command
}

func (n *node) checkUpkeep(context.Context) error {
	return errors.Join(n.checkCluster(), n.requireState())
}
