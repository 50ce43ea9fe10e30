package main

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"qsched/service/durable"
	"qsched/service/secret"
)

// previousKeys are the generated keys that the present ones replaced.
type previousKeys struct {
	SecretKey string `json:"secretKey,omitempty"`
	JWTSecret string `json:"jwtSecret,omitempty"`
	// Until is when the links and tokens that they signed stop working.
	Until time.Time `json:"until"`
}

// loadJWTSecret gives embedded mode a secret of its own, unless an identity provider is to be the only way in.
func (s *settings) loadJWTSecret() (err error) {
	secret := s.jwtSecret
	if s.generatesJWTSecret() {
		secret, err = s.generatedKey(jwtSecretFile)
	}
	s.auth.Secret = []byte(secret)
	return err
}

func (s *settings) generatesJWTSecret() bool {
	return s.jwtSecret == "" && s.auth.JWKSURL == "" && !s.isCluster()
}

// loadKeys also loads those that are being replaced. Any that is not a setting comes from the data folder.
func (s *settings) loadKeys() (*secret.Box, error) {
	generated, err := s.readPreviousKeys()
	if err != nil {
		return nil, err
	}
	s.auth.PreviousSecret = []byte(s.previousJWTSecret)
	if s.previousJWTSecret == "" && s.generatesJWTSecret() {
		s.auth.PreviousSecret, s.auth.PreviousUntil = []byte(generated.JWTSecret), generated.Until
	}
	box, err := s.loadSecretKey(generated)
	return box, errors.Join(err, s.loadJWTSecret())
}

func (s *settings) loadSecretKey(generated previousKeys) (box *secret.Box, err error) {
	key, previous, until := s.secretKey, s.previousSecretKey, time.Time{}
	if key == "" {
		if key, err = s.generatedKey(secretKeyFile); err != nil {
			return nil, err
		}
		if previous == "" {
			previous, until = generated.SecretKey, generated.Until
		}
	}
	if box, err = secret.NewBox(key); err != nil || previous == "" {
		return box, blame("QSCHED_SECRET_KEY", err)
	}
	return box, blame("QSCHED_PREVIOUS_SECRET_KEY", box.AcceptPrevious(previous, until))
}

func (s *settings) readPreviousKeys() (keys previousKeys, err error) {
	if s.isCluster() || !s.dataHolds(previousKeysFile) {
		return keys, nil
	}
	text, err := os.ReadFile(s.inData(previousKeysFile))
	if err == nil && json.Unmarshal(text, &keys) != nil {
		err = fmt.Errorf("%s is damaged; take it from a backup, or remove it", s.inData(previousKeysFile))
	}
	return keys, blame("QSCHED_DATA_DIR", err)
}

// generatedKey returns the key in a file of the data folder, making it on first use.
func (s *settings) generatedKey(name string) (string, error) {
	key, err := os.ReadFile(s.inData(name))
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(s.dataDir, 0o700); err == nil {
			err = durable.CreateOnce(s.inData(name), newKey())
		}
		if err == nil {
			key, err = os.ReadFile(s.inData(name))
		}
	}
	return strings.TrimSpace(string(key)), blame("QSCHED_DATA_DIR", err)
}

func newKey() durable.Content { return durable.Bytes([]byte(rand.Text() + rand.Text() + "\n")) }

// replaceGeneratedKeys keeps the old keys before it overwrites either, so that a crash loses none. It returns the files that it replaced.
func (s *settings) replaceGeneratedKeys(keepUntil time.Time) (replaced []string, err error) {
	previous := previousKeys{Until: keepUntil}
	if s.secretKey == "" {
		if previous.SecretKey, err = s.generatedKey(secretKeyFile); err != nil {
			return nil, err
		}
		replaced = append(replaced, s.inData(secretKeyFile))
	}
	if s.generatesJWTSecret() {
		previous.JWTSecret, replaced = string(s.auth.Secret), append(replaced, s.inData(jwtSecretFile))
	}
	if len(replaced) == 0 {
		return nil, nil
	}
	text, err := json.Marshal(previous) //nolint:gosec // the file is as private as the keys' own
	if err == nil {
		err = durable.Replace(s.inData(previousKeysFile), durable.Bytes(text))
	}
	for _, path := range replaced {
		if err == nil {
			err = durable.Replace(path, newKey())
		}
	}
	return replaced, err
}
