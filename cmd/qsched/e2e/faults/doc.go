// Package faults tests, on real processes, that crashes and outages neither lose nor double a run.
//
// The fault run is short by default. Its full form is:
//
//	go test ./cmd/qsched/e2e/faults -run TestFaultRunOnACluster -v -timeout 20m -faults 200 -slots 100000
//
// Add -seed for another sequence of faults.
package faults
