package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"qsched/cmd/qsched/archive"
	"qsched/executor/duckdb"
	"qsched/repository"
	"qsched/repository/resultstore"
	"qsched/service/durable"
)

var errNotEmbedded = errors.New("QSCHED_DATABASE_URL is set, and this is for embedded mode; " +
	"for a cluster use pg_dump and pg_restore, copy the results store, and then run `qsched accept-restore`")

func takesAnArchive(command *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("name one archive; the usage is: %s", command.UseLine())
	}
	return nil
}

func backupCommand() *cobra.Command {
	var wait time.Duration
	command := upkeepCommand(&cobra.Command{
		Use: "backup FILE", Short: "Write an embedded node's state, results, DuckDB data and keys to one archive", Args: takesAnArchive,
		Long: `Write an embedded node's state, results, DuckDB data, saved mail and generated keys to one archive.

The node may be running: its DuckDB writes wait while the state and the DuckDB files are copied.
The archive holds the keys, so keep it as you would a password.`,
		Example: "  qsched backup /backups/qsched-$(date +%F).tar.zst",
	}, func(command *cobra.Command, s *settings, args []string) error {
		if err := s.backUp(command.Context(), args[0], wait); err != nil {
			return err
		}
		return s.describeBackup(command.OutOrStdout(), args[0])
	})
	define(command.Flags(), &wait, "wait", "1m", "duration", duration(time.Millisecond), "how long to wait for DuckDB writes that are under way, while new ones wait too")
	return command
}

func (s *settings) backUp(ctx context.Context, file string, wait time.Duration) error {
	if s.isCluster() {
		return errNotEmbedded
	}
	if err := errors.Join(s.requireState(), s.checkRestoreEnded(), s.checkBackupFile(file)); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(filepath.Dir(file), ".qsched-backup-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	return durable.Replace(file, func(to io.Writer) error {
		packed, err := archive.NewWriter(ctx, to)
		if err != nil {
			return err
		}
		if err := s.packDatabases(ctx, packed, scratch, wait); err != nil {
			return err
		}
		// A result's file is written before its row and never changes, so all that the copied state names are there by now.
		err = packed.Add(s.dataDir, secretKeyFile, jwtSecretFile, previousKeysFile, mailFolder+"/*.eml")
		if err == nil {
			err = packed.Add(s.dataDir, within(resultsFolder+"/*", resultstore.FinishedPatterns)...)
		}
		if err != nil {
			return err
		}
		return packed.Close()
	})
}

func (s *settings) checkBackupFile(file string) error {
	if existing, err := os.Stat(file); file == "-" || err == nil && !existing.Mode().IsRegular() {
		return fmt.Errorf("%s is not a file; name the archive to write, such as qsched-backup.tar.zst", file)
	}
	folder, err := realPath(filepath.Dir(file))
	if err != nil {
		return fmt.Errorf("the archive's folder: %w", err)
	}
	data, _ := realPath(s.dataDir) // one that is missing is reported by requireState
	if fromData, err := filepath.Rel(data, folder); err == nil && filepath.IsLocal(fromData) {
		return fmt.Errorf("%s is in the data folder, and would be lost with it; name a file elsewhere", file)
	}
	return nil
}

func realPath(path string) (string, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

// packDatabases copies the state and DuckDB's data as of one moment, so that the history tells which writes the tables hold.
func (s *settings) packDatabases(ctx context.Context, packed *archive.Writer, scratch string, wait time.Duration) error {
	if s.dataHolds(duckDBFolder) {
		waiting, cancel := context.WithTimeout(ctx, wait)
		defer cancel()
		letGo, err := duckdb.HoldWrites(waiting, s.inData(duckDBFolder))
		if errors.Is(err, context.DeadlineExceeded) {
			return fmt.Errorf("a DuckDB write, or another backup, was still under way after %s; try again, or raise --wait", wait)
		} else if err != nil {
			return err
		}
		defer letGo()
	}
	if err := repository.CopySQLite(ctx, s.inData(stateFile), filepath.Join(scratch, stateFile)); err != nil {
		return fmt.Errorf("copy %s: %w", s.inData(stateFile), err)
	}
	if err := packed.Add(scratch, stateFile); err != nil {
		return err
	}
	return packed.Add(s.dataDir, within(duckDBFolder, duckdb.DataPatterns)...)
}

func within(folder string, patterns []string) (inside []string) {
	for _, pattern := range patterns {
		inside = append(inside, folder+"/"+pattern)
	}
	return inside
}

func (s *settings) describeBackup(out io.Writer, file string) error {
	written, err := os.Stat(file)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "Wrote %s (%s).\n", file, humanize.IBytes(uint64(written.Size())))
	if s.secretKey != "" || !s.dataHolds(secretKeyFile) {
		fmt.Fprintln(out, "The node is given its QSCHED_SECRET_KEY, so that is not in the archive. A restore needs it.")
	}
	if s.resultsURL != "" || !s.dataHolds(resultsFolder) {
		fmt.Fprintln(out, "Results over 16 KB are at QSCHED_RESULTS_URL, so they are not in the archive. Copy them now.")
	}
	return nil
}
