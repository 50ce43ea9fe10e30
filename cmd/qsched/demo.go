package main

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"qsched/service/auth"
	"qsched/service/schedule"
	"qsched/service/scheduling"
)

var (
	//go:embed demo/orders.sql
	demoOrders string
	//go:embed demo/schedules.json
	demoSchedules []byte

	// demoCaller is the local user with a made-up address, so that the demo has mail to show.
	demoCaller = schedule.Caller{Tenant: localCaller.Tenant, User: schedule.User{ID: localCaller.User.ID, Email: "demo@example.com"}, Role: localCaller.Role}
)

func demoCommand() *cobra.Command {
	command := nodeCommand("demo", "Run a node with sample data and a few live schedules", func(command *cobra.Command, n *node) error {
		n.console.invited = demoCaller
		if err := n.loadSampleData(command.Context()); err != nil {
			return err
		}
		first, err := n.startSampleSchedules(command.Context())
		if err != nil {
			return err
		}
		token, err := auth.Issue(n.auth, demoCaller, 24*time.Hour)
		if err == nil {
			fmt.Fprintf(command.OutOrStdout(), demoGreeting, n.publicURL, token, demoCaller.Tenant, first, n.dataDir)
		}
		return err
	})
	format := command.Flags().Lookup("log-format")
	format.DefValue = "text"
	cobra.CheckErr(format.Value.Set(format.DefValue))
	return command
}

const demoGreeting = `qsched is running at %[1]s, with sample orders and three schedules.
State, results and mail are in %[5]s. Ctrl-C stops it.

Try these in another terminal:

export QSCHED_URL=%[1]s QSCHED_TENANT=%[3]s QSCHED_TOKEN=%[2]s
curl -H "Authorization: Bearer $QSCHED_TOKEN" -H "X-Tenant-ID: $QSCHED_TENANT" "$QSCHED_URL/v1/schedules/%[4]s/result?format=csv"
qsched list
qsched run "Daily Revenue Report"

`

// loadSampleData leaves alone an orders table that is already there.
func (n *node) loadSampleData(ctx context.Context) error {
	source, ok := n.router.Default(demoCaller.Tenant, schedule.DefaultSource(schedule.DuckDB))
	if !ok {
		return errors.New("the demo runs on DuckDB: leave QSCHED_DATABASE_URL unset, and build with cgo")
	}
	query := schedule.Query{Tenant: demoCaller.Tenant, RunAs: demoCaller.User, SQL: demoOrders, Zone: time.UTC, Access: schedule.Write}
	if _, failure := n.router.Run(ctx, source, query, schedule.Unobserved); failure != nil {
		return fmt.Errorf("load the sample data: %w", failure)
	}
	return nil
}

// startSampleSchedules adds those that are missing, triggers each, and returns the first.
func (n *node) startSampleSchedules(ctx context.Context) (first uuid.UUID, err error) {
	var samples []json.RawMessage
	if err := json.Unmarshal(demoSchedules, &samples); err != nil {
		return first, err
	}
	for _, sample := range samples {
		saved, err := n.service.CreateSchedule(ctx, demoCaller, sample)
		if schedule.CodeOf(err) == schedule.Conflict {
			saved, err = n.findSample(ctx, sample)
		}
		if err == nil {
			_, err = n.service.Trigger(ctx, demoCaller, saved.ID, nil)
		}
		if err != nil {
			return first, fmt.Errorf("start a sample schedule: %w", err)
		}
		first = cmp.Or(first, saved.ID)
	}
	return first, nil
}

func (n *node) findSample(ctx context.Context, sample []byte) (scheduling.ScheduleView, error) {
	var draft scheduling.Draft
	if err := json.Unmarshal(sample, &draft); err != nil {
		return scheduling.ScheduleView{}, err
	}
	page, err := n.service.Schedules(ctx, demoCaller, scheduling.ScheduleSearch{Text: draft.Name}, scheduling.Paging{})
	for _, found := range page.Items {
		if strings.EqualFold(found.Name, draft.Name) {
			return found, nil
		}
	}
	return scheduling.ScheduleView{}, cmp.Or(err, fmt.Errorf("%q was not found", draft.Name))
}
