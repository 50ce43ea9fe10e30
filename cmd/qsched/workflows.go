package main

import (
	"context"

	"github.com/spf13/pflag"

	"qsched/service/schedule"
	"qsched/service/workflow"
)

type workflowSettings struct{}

func (s *workflowSettings) register(*pflag.FlagSet) {}

func (n *node) newInterpreter() schedule.Interpreter {
	return workflow.NewInterpreter(workflow.Config{
		Store: n.store, Box: n.box, Dial: n.guard.DialContext, MaxPasses: n.limits.WorkflowPasses, Logger: n.logger,
	})
}

func (n *node) mountConductor(context.Context) error { return nil }
