package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"qsched/service/auth"
	"qsched/service/schedule"
)

const newSecretNote = "Made a new secret in %s, which had none. A node with another data folder will refuse this token: name that folder with --data-dir.\n"

func tokenCommand() *cobra.Command {
	s, identity := &settings{}, pflag.NewFlagSet("settings", pflag.ContinueOnError)
	s.registerIdentity(identity)
	var caller schedule.Caller
	var lifetime time.Duration
	command := &cobra.Command{
		Use: "token --tenant TENANT --user USER [--role ROLE]", Short: "Print a JWT", Args: cobra.NoArgs,
		Long: "Print a JWT, signed with QSCHED_JWT_SECRET or else with the secret in the data folder.",
		RunE: func(command *cobra.Command, _ []string) error {
			if err := readEnvironment(identity); err != nil {
				return err
			}
			hadSecret := s.dataHolds(jwtSecretFile)
			if err := s.loadJWTSecret(); err != nil {
				return err
			}
			if !hadSecret && s.dataHolds(jwtSecretFile) {
				fmt.Fprintf(command.ErrOrStderr(), newSecretNote, s.dataDir)
			}
			if len(s.auth.Secret) == 0 {
				return errors.New("QSCHED_JWT_SECRET is not set; give the one that the nodes have")
			}
			if command.Flags().Changed("role") && caller.Role == schedule.NoRole {
				return errors.New("--role must be viewer, editor, admin or operator")
			}
			token, err := auth.Issue(s.auth, caller, lifetime)
			if err == nil {
				fmt.Fprintln(command.OutOrStdout(), token)
			}
			return err
		},
	}
	f := command.Flags()
	f.AddFlagSet(identity)
	f.StringVar((*string)(&caller.Tenant), "tenant", "", "the tenant's id")
	f.StringVar((*string)(&caller.User.ID), "user", "", "the user's id")
	f.StringVar(&caller.User.Email, "email", "", "where the user's failures are mailed when a schedule names nobody")
	f.Var(&parsedValue[schedule.Role]{target: &caller.Role, parse: auth.ParseRole, kind: "role"}, "role", "viewer, editor, admin or operator (default: the nodes' default role)")
	define(f, &lifetime, "ttl", "24h", "duration", duration(time.Second), "how long the token lasts")
	cobra.CheckErr(errors.Join(command.MarkFlagRequired("tenant"), command.MarkFlagRequired("user")))
	return command
}
