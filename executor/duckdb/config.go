package duckdb

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize"
)

const (
	memorySetting = "QSCHED_DUCKDB_MEMORY"
	minMemory     = 256 << 20
)

// Config says where the databases live and how much of the machine they may take.
type Config struct {
	// Dir gets a folder for each tenant.
	Dir string
	// MemoryBytes is the hard cap on each tenant's process. Zero means 1 GiB.
	MemoryBytes int64
	// MaxProcesses is how many tenants can run statements at once. Zero means 4.
	MaxProcesses int
	// IdleTimeout is how long a process outlives its last statement. Zero means five minutes.
	IdleTimeout time.Duration
	Logger      *slog.Logger
}

// resolved fills in the defaults, and refuses what could not work.
func (c Config) resolved() (Config, error) {
	c.MemoryBytes = cmp.Or(c.MemoryBytes, 1<<30)
	c.MaxProcesses = cmp.Or(c.MaxProcesses, 4)
	c.IdleTimeout = cmp.Or(c.IdleTimeout, 5*time.Minute)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	switch {
	case c.Dir == "":
		return c, errors.New("DuckDB needs a folder for its databases")
	case c.MemoryBytes < minMemory:
		return c, fmt.Errorf("%s must be at least %s, not %d bytes", memorySetting, humanize.IBytes(minMemory), c.MemoryBytes)
	case c.MaxProcesses < 0 || c.IdleTimeout < 0:
		return c, errors.New("DuckDB's number of processes and idle timeout cannot be negative")
	}
	var err error
	c.Dir, err = filepath.Abs(c.Dir)
	return c, err
}
