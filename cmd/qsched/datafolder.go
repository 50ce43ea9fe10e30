package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// What the data folder holds.
const (
	stateFile        = "state.db"
	secretKeyFile    = "secret-key"
	jwtSecretFile    = "jwt-secret"
	previousKeysFile = "previous-keys.json"
	resultsFolder    = "results"
	duckDBFolder     = "duckdb"
	mailFolder       = "mail"
	lockFile         = "lock"
	// restoringFolder is there from the start of a restore until its end.
	restoringFolder = ".restoring"
)

func (s *settings) inData(name string) string { return filepath.Join(s.dataDir, name) }

func (s *settings) dataHolds(name string) bool {
	_, err := os.Stat(s.inData(name))
	return err == nil
}

// lockData makes the data folder if need be, and keeps other processes from using it.
func (s *settings) lockData() (io.Closer, error) {
	if err := os.MkdirAll(s.dataDir, 0o700); err != nil {
		return nil, blame("QSCHED_DATA_DIR", err)
	}
	lock := flock.New(s.inData(lockFile))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		err = fmt.Errorf("another qsched is using %s; stop it, choose another folder, or use PostgreSQL to run several nodes", s.dataDir)
	}
	return lock, blame("QSCHED_DATA_DIR", err)
}

// checkRestoreEnded refuses what a killed restore has left.
func (s *settings) checkRestoreEnded() error {
	if s.dataHolds(restoringFolder) {
		return fmt.Errorf("QSCHED_DATA_DIR: a restore into %s did not finish; empty the folder, and restore again", s.dataDir)
	}
	return nil
}

// requireState keeps a command that is given the wrong folder from starting an empty state there.
func (s *settings) requireState() error {
	if s.isCluster() || s.dataHolds(stateFile) {
		return nil
	}
	return errors.New("there is no " + s.inData(stateFile) + "; name the node's data folder with --data-dir")
}
