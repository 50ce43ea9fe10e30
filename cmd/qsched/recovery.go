package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/google/uuid"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"qsched/repository"
	"qsched/service/schedule"
)

const recoveryHelp = `A backup does not know what ran after it was taken. So schedules that write to anything but DuckDB are
paused, unless they are idempotent, and their unfinished runs end UNKNOWN. All others catch up.`

// recovery keeps restored state from sending a write twice.
type recovery struct {
	noPause bool
	paused  []*schedule.Schedule
}

func (r *recovery) register(f *pflag.FlagSet) {
	f.BoolVar(&r.noPause, "no-pause", false, "let writes catch up too: only if every node was stopped before the backup, and has not run since")
}

func (r *recovery) apply(ctx context.Context, store *repository.Store) error {
	const batch = 500
	ledger := schedule.Ledger{Store: store, Announcer: unheard{}, Limits: schedule.DefaultLimits}
	for after := uuid.Nil; !r.noPause; {
		ids, err := store.ScheduleIDs(ctx, after, batch)
		if err != nil || len(ids) == 0 {
			return err
		}
		err = ledger.Apply(ctx, func(tx schedule.Store, changes *schedule.Changes) error {
			locked, err := tx.LockSchedules(ctx, ids)
			for _, s := range locked {
				if changes.Restore(s) {
					r.paused = append(r.paused, s)
				}
			}
			return err
		})
		if err != nil {
			return err
		}
		after = ids[len(ids)-1]
	}
	return nil
}

// unheard announces nothing, as no node is running yet.
type unheard struct{}

func (unheard) Announce([]schedule.Timer, map[schedule.Signal]bool) {}

func (r *recovery) report(out io.Writer) error {
	if len(r.paused) == 0 {
		fmt.Fprintln(out, "No schedule was paused.")
		return nil
	}
	fmt.Fprint(out, "These schedules are paused, as they may have written after the backup was taken.\n"+
		"See what each wrote, then resume it, and backfill what is missing.\n\n")
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "TENANT\tID\tNAME")
	for _, s := range r.paused {
		fmt.Fprintf(table, "%s\t%s\t%q\n", s.Tenant, s.ID, s.Name)
	}
	return table.Flush()
}

func acceptRestoreCommand() *cobra.Command {
	var recovery recovery
	command := upkeepCommand(&cobra.Command{
		Use: "accept-restore", Short: "Make a database that was restored by other means safe to start nodes on", Args: cobra.NoArgs,
		Long: "Make a database that was restored by pg_restore, or from a snapshot, safe to start nodes on.\n\n" + recoveryHelp,
	}, func(command *cobra.Command, s *settings, _ []string) error {
		ctx, n := command.Context(), &node{settings: s}
		defer n.close()
		if err := n.open(ctx, n.checkUpkeep, n.lockDataFolder, n.openStore); err != nil {
			return err
		}
		err := recovery.apply(ctx, n.store)
		if err == nil && n.isCluster() {
			err = n.store.AdoptDump(ctx)
		}
		if err != nil {
			return err
		}
		return recovery.report(command.OutOrStdout())
	})
	recovery.register(command.Flags())
	return command
}

func (n *node) refuseUnacceptedDump(ctx context.Context) error {
	if !n.isCluster() {
		return nil
	}
	restored, err := n.store.IsFromDump(ctx)
	if restored {
		return errors.New("QSCHED_DATABASE_URL names a database that was restored from a dump, and would send again the writes made since; " +
			"run `qsched accept-restore` once, with the same settings")
	}
	return err
}
