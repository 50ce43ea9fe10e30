package alert

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"math/bits"

	"github.com/zeebo/xxh3"

	"qsched/service/schedule"
)

// digest adds up the rows' hashes. A sum ignores their order and, unlike exclusive or, does not let equal rows cancel.
// Digests are stored, so any change to the recipe sets off every CHANGED alert once.
type digest struct {
	names     []string
	high, low uint64
}

func (d *digest) Columns(columns []schedule.Column) *schedule.Failure {
	for _, column := range columns {
		d.names = append(d.names, column.Name)
	}
	return nil
}

func (d *digest) Row(row []byte) *schedule.Failure {
	hash := xxh3.Hash128(row)
	low, carry := bits.Add64(d.low, hash.Lo, 0)
	d.high, d.low = d.high+hash.Hi+carry, low
	return nil
}

func (d *digest) finding(rows int64) schedule.Finding {
	sum := sha256.Sum256(fmt.Appendf(nil, "%+q %d %x %x", d.names, rows, d.high, d.low))
	return schedule.Finding{Digest: hex.EncodeToString(sum[:16])}
}
