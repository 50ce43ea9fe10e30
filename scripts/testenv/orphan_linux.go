package testenv

import "syscall"

func signalWhenOrphaned(process *syscall.SysProcAttr, signal syscall.Signal) {
	process.Pdeathsig = signal
}
