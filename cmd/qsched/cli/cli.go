// Package cli holds the commands that call a qsched server. They know its REST API, and none of its rules.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"qsched/service/scheduling"
)

// AddCommands gives root the client commands, in their groups.
func AddCommands(root *cobra.Command, signLocally LocalSigner) {
	a := &app{signLocally: signLocally}
	root.SetFlagErrorFunc(explainFlagError)
	AddGroup(root, "Schedules",
		a.listCommand(), a.showCommand(), a.createCommand(), a.editCommand(),
		a.statusCommand(scheduling.Pause, "Stop schedules from running for now"),
		a.statusCommand(scheduling.Resume, "Let paused schedules run again, from their next slots"),
		a.statusCommand(scheduling.Disable, "Turn schedules off"),
		a.statusCommand(scheduling.Enable, "Turn schedules on, and start counting their failures anew"),
		a.deleteCommand(), nextCommand())
	AddGroup(root, "Runs and results",
		a.runCommand(), a.historyCommand(), a.resultCommand(), a.cancelCommand(), a.retryCommand(), a.backfillCommand())
	AddGroup(root, "Schedules as code", a.exportCommand(), a.diffCommand(), a.applyCommand())
	AddGroup(root, "What schedules use", a.workflowsCommand(), a.queriesCommand(), a.calendarsCommand(), a.sourcesCommand())
	root.AddCommand(versionCommand())
}

// AddGroup puts commands under a heading of their own in the help.
func AddGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, command := range commands {
		command.GroupID = title
	}
	root.AddCommand(commands...)
}

// app makes the commands.
type app struct{ signLocally LocalSigner }

// session is what a command has to work with.
type session struct {
	*Client
	*printer
	ctx context.Context
	in  io.Reader
}

// calling makes a command run with a session. Fields that the server refuses are shown as the flags that set them: see setsField.
func (a *app) calling(command *cobra.Command, run func(s *session, args []string) error) *cobra.Command {
	command.RunE = func(command *cobra.Command, args []string) error {
		s, err := a.open(command)
		if err != nil {
			return err
		}
		out := &checkedWriter{Writer: s.out}
		s.out = out
		return cmp.Or(byFlag(command, run(s, args)), out.err)
	}
	return command
}

func (a *app) open(command *cobra.Command) (*session, error) {
	client, err := Connect(a.signLocally)
	return &session{Client: client, printer: newPrinter(command), ctx: command.Context(), in: command.InOrStdin()}, err
}

// unlessInterrupted is for a read that only Ctrl-C can end early. The process is about to exit if it does.
func (s *session) unlessInterrupted(read func() (string, error)) (string, error) {
	var text string
	done := make(chan error, 1)
	go func() {
		var err error
		text, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return text, err
	case <-s.ctx.Done():
		return "", s.ctx.Err()
	}
}

// exitError ends the process with a status other than 1. With no message, it prints nothing.
type exitError struct {
	status  int
	message string
}

func (e *exitError) Error() string { return e.message }

// exitInterrupted is what a shell reports for a program that Ctrl-C ended.
const exitInterrupted = 130

// Report prints a command's error, and returns the status to exit with.
func Report(to io.Writer, err error) int {
	if err == nil {
		return 0
	}
	exit, chosen := errors.AsType[*exitError](err)
	if !chosen && errors.Is(err, context.Canceled) {
		return exitInterrupted
	}
	if message := strings.TrimSpace(err.Error()); message != "" {
		fmt.Fprintln(to, "qsched:", harmless(message))
	}
	if chosen {
		return exit.status
	}
	return 1
}
