package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"qsched/repository"
)

const jwtSecretFile = "jwt-secret"

func (s *settings) hasJWTSecretFile() bool {
	_, err := os.Stat(filepath.Join(s.dataDir, jwtSecretFile))
	return err == nil
}

// loadJWTSecret gives embedded mode a secret of its own, unless an identity provider is to be the only way in.
func (s *settings) loadJWTSecret() (err error) {
	if s.jwtSecret == "" && s.auth.JWKSURL == "" && !s.isCluster() {
		s.jwtSecret, err = generatedKey(s.dataDir, jwtSecretFile)
	}
	s.auth.Secret = []byte(s.jwtSecret)
	return err
}

// generatedKey returns the key in a file of the data folder, making it on first use.
// The file is linked into place whole, so two commands that start together get the same key.
func generatedKey(dir, name string) (string, error) {
	path := filepath.Join(dir, name)
	key, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err = writeKey(dir, path); err == nil || errors.Is(err, fs.ErrExist) {
			key, err = os.ReadFile(path)
		}
	}
	return strings.TrimSpace(string(key)), blame("QSCHED_DATA_DIR", err)
}

func writeKey(dir, path string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(dir, ".key-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = fmt.Fprintln(file, rand.Text()+rand.Text())
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Link(file.Name(), path)
}

// agreement is something that every node, and every start of one, must have the same.
type agreement struct {
	// name is the stored setting. variables are those that decide it, and stake is what a change costs.
	name, fingerprint, variables, stake string
}

func (s *settings) agree(ctx context.Context, store *repository.Store, agreements ...agreement) (err error) {
	for _, a := range agreements {
		if s.adoptSettings {
			err = errors.Join(err, store.SaveSetting(ctx, a.name, a.fingerprint))
			continue
		}
		agreed, failed := store.AgreeSetting(ctx, a.name, a.fingerprint)
		if failed == nil && agreed != a.fingerprint {
			failed = fmt.Errorf("%s differs from what this database was set up with; correct it, or start once with --adopt-settings to change it (%s)", a.variables, a.stake)
		}
		err = errors.Join(err, failed)
	}
	return err
}
