package main

import (
	"context"
	"io"

	"github.com/spf13/pflag"
)

type consoleSettings struct{}

func (s *consoleSettings) register(*pflag.FlagSet) {}

func (n *node) mountConsole(context.Context) error { return nil }

func (n *node) invite(io.Writer) {}
