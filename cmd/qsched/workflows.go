package main

import (
	"context"

	"qsched/service/conductor"
	"qsched/service/schedule"
	"qsched/service/scheduling"
	"qsched/service/workflow"
)

func (n *node) newInterpreter() schedule.Interpreter {
	return workflow.NewInterpreter(workflow.Config{
		Store: n.store, Box: n.box, Dial: n.guard.DialContext, Limits: workflow.Limits{Passes: n.limits.WorkflowPasses}, Logger: n.logger,
	})
}

func (n *node) mountConductor(context.Context) error {
	conductor.Mount(n.api, conductor.Config{
		Service: n.service, Searches: scheduling.Searches{Store: n.store}, Verify: n.verifier.Verify, MaxRequestBytes: n.maxRequestBytes, Logger: n.logger,
	})
	return nil
}
