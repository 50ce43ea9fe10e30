package main

import (
	"context"

	"github.com/spf13/pflag"

	"qsched/service/schedule"
)

type workflowSettings struct{}

func (s *workflowSettings) register(*pflag.FlagSet) {}

func (n *node) newInterpreter() schedule.Interpreter { return nil }

func (n *node) mountConductor(context.Context) error { return nil }
