package notifier

import (
	"context"
	"fmt"
	"iter"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"

	"qsched/repository/resultstore"
	"qsched/service/schedule"
)

const (
	signingSecret    = "whsec_dGhlIHNpZ25pbmcgc2VjcmV0IG9mIGEgdGVzdCE="
	forbiddenDomain  = "forbidden.example"
	unknowableDomain = "unknowable.example"
)

// testPostroom keeps results in a real store, and counts how much of them is read.
type testPostroom struct {
	store   *resultstore.Store
	results sync.Map // of schedule.ResultData, by execution
	away    atomic.Bool
	read    atomic.Int64
}

func newPostroom(t *testing.T) *testPostroom {
	store, err := resultstore.Open(t.Context(), "file://"+t.TempDir())
	must(t, err)
	return &testPostroom{store: store}
}

func (p *testPostroom) OpenResult(ctx context.Context, tenant schedule.TenantID, execution uuid.UUID) (schedule.ResultReader, error) {
	if p.away.Load() {
		return nil, errAway
	}
	data, ok := p.results.Load(execution)
	if !ok || tenant != "acme" {
		return nil, schedule.Errorf(schedule.NotFound, "no such result")
	}
	reader, err := p.store.Open(ctx, data.(schedule.ResultData))
	return countingReader{reader, &p.read}, err
}

func (*testPostroom) ResultLink(tenant schedule.TenantID, execution uuid.UUID, format string, expires time.Time) string {
	return fmt.Sprintf("https://qsched.example.com/r/%s/%s?format=%s&until=%d", tenant, execution, format, expires.Unix())
}

func (*testPostroom) MailAllowed(_ context.Context, _ schedule.TenantID, address string) (bool, error) {
	if strings.HasSuffix(address, unknowableDomain) {
		return false, errAway
	}
	return !strings.HasSuffix(address, forbiddenDomain), nil
}

func (*testPostroom) OpenWebhook(_ schedule.TenantID, webhook schedule.Webhook) (url, secret string, err error) {
	return webhook.SealedURL, signingSecret, nil
}

type countingReader struct {
	schedule.ResultReader
	read *atomic.Int64
}

func (r countingReader) Rows(offset, limit int64) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for chunk, err := range r.ResultReader.Rows(offset, limit) {
			if r.read.Add(int64(len(chunk))); !yield(chunk, err) {
				return
			}
		}
	}
}

// report stores a result, and returns the notice that shows it. Its slot is on 1 February in its own zone.
func (n *node) report(attach schedule.Attachment, columns []schedule.Column, rows ...string) schedule.Notice {
	n.t.Helper()
	report := notice(schedule.EventSucceeded)
	report.ShowsResult, report.Attach, report.Timezone = true, attach, "Europe/Berlin"
	run := report.Execution
	run.Status, run.RowCount = schedule.Success, int64(len(rows))
	run.ScheduledAt, run.ResultExpiresAt = time.Date(2027, 1, 31, 23, 30, 0, 0, time.UTC), time.Now().AddDate(0, 0, 30)

	writer := n.room.store.Create(n.t.Context(), run.ID, uuid.New(), math.MaxInt64)
	check := func(failure *schedule.Failure) {
		if failure != nil {
			n.t.Fatal(failure)
		}
	}
	check(writer.Columns(columns))
	for _, row := range rows {
		check(writer.Row([]byte(row)))
	}
	data, failure := writer.Commit()
	check(failure)
	n.room.results.Store(run.ID, data)
	return report
}

// exactReport has values that a careless format would change.
func (n *node) exactReport(attach schedule.Attachment) schedule.Notice {
	columns := []schedule.Column{{Name: "id", Type: "bigint"}, {Name: "id", Type: "decimal(30,10)"}, {Name: "note", Type: "varchar"}}
	return n.report(attach, columns, `[9223372036854775807,"98765432109876543210.0123456780","=1+1"]`, `[-9007199254740995,null,"<!channel>"]`)
}

var exactNumbers = []string{"9223372036854775807", "-9007199254740995", "98765432109876543210.0123456780"}

// largeReport holds about the given number of bytes, which compress poorly.
func (n *node) largeReport(attach schedule.Attachment, size int) schedule.Notice {
	rows := make([]string, size/40)
	for i := range rows {
		rows[i] = fmt.Sprintf(`["%s"]`, uuid.NewSHA1(uuid.Nil, fmt.Append(nil, i)))
	}
	return n.report(attach, []schedule.Column{{Name: "token", Type: "varchar"}}, rows...)
}
