//go:build cgo

package child

import (
	"log"
	"syscall"
	"time"
)

// capMemory watches the process's peak size, as macOS enforces no limit on mapped memory.
func capMemory(bytes int64) error {
	go func() {
		for range time.Tick(20 * time.Millisecond) {
			var usage syscall.Rusage
			if syscall.Getrusage(syscall.RUSAGE_SELF, &usage) == nil && usage.Maxrss > bytes {
				log.Fatal("out of memory") // the node looks for these words
			}
		}
	}()
	return nil
}
