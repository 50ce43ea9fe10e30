package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"qsched/cmd/qsched/archive"
	"qsched/repository"
	"qsched/service/durable"
)

func restoreCommand() *cobra.Command {
	var recovery recovery
	command := upkeepCommand(&cobra.Command{
		Use: "restore FILE", Short: "Check a backup, and unpack it into an empty data folder", Args: takesAnArchive,
		Long:    "Check a backup, and unpack it into an empty data folder.\n\n" + recoveryHelp,
		Example: "  qsched restore /backups/qsched-2027-03-01.tar.zst --data-dir /var/lib/qsched",
	}, func(command *cobra.Command, s *settings, args []string) error {
		if s.isCluster() {
			return errNotEmbedded
		}
		file, err := os.Open(args[0])
		if err != nil {
			return err
		}
		defer file.Close()
		made, err := s.restore(command.Context(), file, &recovery)
		if err != nil {
			return fmt.Errorf("%s was not restored: %w", args[0], err)
		}
		fmt.Fprintf(command.OutOrStdout(), "Restored the backup of %s into %s.\n", made.UTC().Format(time.RFC3339), s.dataDir)
		return recovery.report(command.OutOrStdout())
	})
	recovery.register(command.Flags())
	return command
}

// restore works inside the data folder, which may be a mount point, and moves nothing into place until all is checked.
func (s *settings) restore(ctx context.Context, from io.Reader, recovery *recovery) (made time.Time, err error) {
	if err := s.requireEmptyData(); err != nil {
		return made, err
	}
	lock, err := s.lockData()
	if err != nil {
		return made, err
	}
	defer lock.Close()
	staging := s.inData(restoringFolder)
	if err := os.Mkdir(staging, 0o700); err != nil {
		return made, err
	}
	if made, err = archive.Extract(ctx, from, staging); err == nil {
		err = recoverSQLite(ctx, filepath.Join(staging, stateFile), recovery)
	}
	if err != nil {
		return made, errors.Join(err, os.RemoveAll(staging))
	}
	return made, moveUp(staging)
}

func (s *settings) requireEmptyData() error {
	entries, err := os.ReadDir(s.dataDir)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	if slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() != lockFile && e.Name() != "lost+found" }) {
		return fmt.Errorf("%s is not empty; move it aside, or name another folder with --data-dir", s.dataDir)
	}
	return err
}

func recoverSQLite(ctx context.Context, path string, recovery *recovery) error {
	if _, err := os.Stat(path); err != nil {
		return errors.New("it holds no " + stateFile)
	}
	if err := repository.VerifySQLite(ctx, path); err != nil {
		return err
	}
	store, err := repository.OpenSQLite(ctx, path)
	if err != nil {
		return err
	}
	return errors.Join(recovery.apply(ctx, store), store.Close())
}

// moveUp puts what a folder holds in its place.
func moveUp(folder string) error {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	parent := filepath.Dir(folder)
	for _, entry := range entries {
		if err := os.Rename(filepath.Join(folder, entry.Name()), filepath.Join(parent, entry.Name())); err != nil {
			return err
		}
	}
	return errors.Join(os.Remove(folder), durable.SyncDir(parent))
}
