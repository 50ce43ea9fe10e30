package bench

import (
	"testing"

	"github.com/prometheus/procfs"
)

// cpuSeconds is what a process and its children have used so far. All of this file needs Linux.
func cpuSeconds(b *testing.B, pid int) (seconds float64) {
	const ticksPerSecond = 100
	processes, err := procfs.AllProcs()
	check(b, err)
	for _, process := range processes {
		// One that cannot be read has just ended, and its parent now has its time.
		if stat, err := process.Stat(); err == nil && (stat.PID == pid || stat.PPID == pid) {
			seconds += stat.CPUTime() + float64(stat.CUTime+stat.CSTime)/ticksPerSecond
		}
	}
	return seconds
}

func residentMegabytes(b *testing.B, pid int) float64 {
	return float64(statOf(b, pid).ResidentMemory()) / 1e6
}

func statOf(b *testing.B, pid int) procfs.ProcStat {
	process, err := procfs.NewProc(pid)
	check(b, err)
	stat, err := process.Stat()
	check(b, err)
	return stat
}
