//go:build !linux

package testenv

import "syscall"

// signalWhenOrphaned does nothing here, so a server outlives a test process that is killed.
func signalWhenOrphaned(*syscall.SysProcAttr, syscall.Signal) {}
