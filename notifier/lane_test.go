package notifier

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"

	"qsched/notifier/transport"
	"qsched/service/schedule"
)

// pipes stands in for the network, under a clock that tests can run forward. The host "stuck" never answers.
type pipes struct{ open, answered atomic.Int32 }

func (p *pipes) dial(_ context.Context, _, address string) (net.Conn, error) {
	client, server := net.Pipe()
	p.open.Add(1)
	go func() {
		defer p.open.Add(-1)
		if request, err := http.ReadRequest(bufio.NewReader(server)); err == nil && !strings.HasPrefix(address, "stuck") {
			_, _ = io.Copy(io.Discard, request.Body)
			p.answered.Add(1)
			fmt.Fprint(server, "HTTP/1.1 204 No Content\r\n\r\n")
		}
		_, _ = io.Copy(io.Discard, server)
	}()
	return client, nil
}

func withPipes(t *testing.T, test func(*testing.T, *node, *pipes)) {
	inBubble(t, func(t *testing.T, n *node, _ *slowCarrier) {
		p := &pipes{}
		n.webhooks = transport.NewWebhooks(p.dial)
		test(t, n, p)
	})
}

func (n *node) hookOf(tenant, host string) uuid.UUID {
	failed := notice(schedule.EventFailed)
	failed.Tenant = schedule.TenantID(tenant)
	return n.hook("http://"+host+"/", schedule.WebhookJSON, failed)
}

func TestOneTenantsStuckWebhooksHoldUpNobodyElse(t *testing.T) {
	withPipes(t, func(t *testing.T, n *node, p *pipes) {
		var stuck []uuid.UUID
		for range 2 * maxQueued {
			stuck = append(stuck, n.hookOf("noisy", "stuck"))
		}
		mail, webhook := n.tell("ops@example.com"), n.hookOf("acme", "quick")
		time.Sleep(pollInterval / 2)
		n.wantNow(mail, schedule.DeliverySent)
		n.wantNow(webhook, schedule.DeliverySent)
		if open := p.open.Load(); open != tenantSenders {
			t.Errorf("the tenant has %d connections", open)
		}
		time.Sleep(webhookTimeout)
		if first := n.get(stuck[0]); first.LastError != "the webhook did not answer in time" {
			t.Errorf("the first ended with %q", first.LastError)
		}
	})
}

func TestNoSendOutlastsItsLease(t *testing.T) {
	withPipes(t, func(t *testing.T, n *node, p *pipes) {
		for range 10 * tenantSenders {
			n.hookOf("noisy", "stuck")
		}
		synctest.Wait()
		n.fail(true, false)
		time.Sleep(lease - outboxTimeout)
		if open := p.open.Load(); open != 0 {
			t.Fatalf("%d sends go on", open)
		}
	})
}

func TestFreeSendersGoToTheTenantWithFewest(t *testing.T) {
	withPipes(t, func(t *testing.T, n *node, p *pipes) {
		const tenants = webhookSenders / tenantSenders
		for i := range 2 * webhookSenders {
			n.hookOf(fmt.Sprint("noisy", i%tenants), "stuck")
		}
		synctest.Wait()
		mail, webhook := n.tell("ops@example.com"), n.hookOf("acme", "quick")
		time.Sleep(pollInterval)
		n.wantNow(mail, schedule.DeliverySent)
		if open := p.open.Load(); open != webhookSenders {
			t.Errorf("the node has %d connections", open)
		}
		time.Sleep(webhookTimeout)
		n.wantNow(webhook, schedule.DeliverySent)
	})
}

func TestWebhooksBeyondTheQueueAreSentOnce(t *testing.T) {
	withPipes(t, func(t *testing.T, n *node, p *pipes) {
		const quick = maxQueued + 100
		for range tenantSenders {
			n.hookOf("acme", "stuck")
		}
		for range quick {
			n.hookOf("acme", "quick")
		}
		time.Sleep(3 * lease)
		if answered := p.answered.Load(); answered != quick {
			t.Fatalf("%d of %d arrived", answered, quick)
		}
	})
}

func TestStuckMailServerDelaysWebhooksOnlyBriefly(t *testing.T) {
	withPipes(t, func(_ *testing.T, n *node, _ *pipes) {
		for range 10 * claimBatch {
			n.tell("stuck@example.com")
		}
		webhook := n.hookOf("acme", "quick")
		time.Sleep(stalledAfter + 2*pollInterval)
		n.wantNow(webhook, schedule.DeliverySent)
	})
}

func TestMailBacklogIsClaimedOnlyAsItCanBeSent(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node, carrier *slowCarrier) {
		const backlog = 1200 // takes longer than a claim may wait
		var last uuid.UUID
		for range backlog {
			last = n.tell("ops@example.com")
		}
		time.Sleep(backlog/mailSenders*100*time.Millisecond + pollInterval)
		if attempts, sent := n.wantNow(last, schedule.DeliverySent).Attempts, carrier.sent.Load(); attempts != 1 || sent != backlog {
			t.Fatalf("%d were sent, the last at attempt %d", sent, attempts)
		}
	})
}
