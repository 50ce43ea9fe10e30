package scheduling

import "runtime"

// A node lets its heap grow to several times what is live, which suits runs. A large import has a hundred megabytes live
// and makes ten times that in litter, so it collects as it goes.
const (
	collectEveryBatches = 10
	collectAfterBytes   = 1 << 20
)

// endBatch notes that a batch of schedules has been planned or written.
func (p *ImportPlan) endBatch() {
	if p.batches++; p.batches%collectEveryBatches == 0 {
		runtime.GC()
	}
}

// collectAfterReading frees a document's tree, which would otherwise set how far the heap may grow.
func collectAfterReading(document []byte) {
	if len(document) > collectAfterBytes {
		runtime.GC()
	}
}
