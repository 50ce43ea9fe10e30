package bench

import (
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"
)

// cpuSeconds is what a process and its children have used so far. All of this file needs Linux.
func cpuSeconds(b *testing.B, pid int) (seconds float64) {
	const ticksPerSecond = 100
	for _, stat := range family(b, pid) {
		seconds += stat.CPUTime() + float64(stat.CUTime+stat.CSTime)/ticksPerSecond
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

// processorClock starts timing the processor's work for some servers, their children, and this process's commands.
// Unlike cpuSeconds it is exact, but it forgets a server's child that ends meanwhile.
func processorClock(b *testing.B, servers ...int) (read func() time.Duration) {
	before := threadTimes(b, servers)
	return func() (spent time.Duration) {
		for thread, total := range threadTimes(b, servers) {
			spent += total - before[thread]
		}
		return spent
	}
}

func threadTimes(b *testing.B, servers []int) map[int]time.Duration {
	var commands syscall.Rusage
	check(b, syscall.Getrusage(syscall.RUSAGE_CHILDREN, &commands))
	times := map[int]time.Duration{0: time.Duration(commands.Utime.Nano() + commands.Stime.Nano())}
	for _, process := range family(b, servers...) {
		threads, _ := procfs.AllThreads(process.PID)
		for _, thread := range threads {
			if stat, err := thread.Schedstat(); err == nil {
				times[thread.PID] = time.Duration(stat.RunningNanoseconds)
			}
		}
	}
	return times
}

// family is some processes and their children.
func family(b *testing.B, pids ...int) (members []procfs.ProcStat) {
	processes, err := procfs.AllProcs()
	check(b, err)
	for _, process := range processes {
		// One that cannot be read has just ended, and its parent now has its time.
		if stat, err := process.Stat(); err == nil && (slices.Contains(pids, stat.PID) || slices.Contains(pids, stat.PPID)) {
			members = append(members, stat)
		}
	}
	return members
}
