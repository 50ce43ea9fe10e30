//go:build cgo

package child

import (
	"fmt"
	"os"
	"syscall"
)

// capMemory has the kernel refuse allocations past the cap.
//
// RLIMIT_DATA counts writable memory when it is mapped, not when it is touched. So what is mapped
// but untouched at the start, mostly the far ends of threads' stacks, is left out of the count.
func capMemory(bytes int64) error {
	// If the whole machine runs short, the kernel should pick this process before the node.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)

	statm, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return err
	}
	var resident, data, other int64 // in pages
	if _, err := fmt.Sscan(string(statm), &other, &resident, &other, &other, &other, &data); err != nil {
		return err
	}
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_DATA, &limit); err != nil {
		return err
	}
	limit.Cur = min(limit.Cur, uint64(bytes+(data-resident)*int64(os.Getpagesize())))
	return syscall.Setrlimit(syscall.RLIMIT_DATA, &limit)
}
