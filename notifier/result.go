package notifier

import (
	"context"
	"time"

	"qsched/notifier/compose"
	"qsched/notifier/transport"
	"qsched/service/resultformat"
	"qsched/service/schedule"
)

const (
	linkLifetime = 7 * 24 * time.Hour
	// maxRowsBytes bounds the rows in a JSON webhook, which are whole or left out.
	maxRowsBytes = 64 << 10
)

// result gathers what a delivery shows of its run's result. It is nil if that is nothing.
func (n *Notifier) result(ctx context.Context, delivery schedule.Delivery) (*compose.Result, error) {
	if !delivery.Notice.ShowsResult {
		return nil, nil
	}
	if time.Now().After(delivery.Notice.Execution.ResultExpiresAt) {
		return &compose.Result{Gone: true}, nil
	}
	result, err := n.readResult(ctx, delivery)
	switch schedule.CodeOf(err) {
	case "":
		return result, nil
	case schedule.Gone, schedule.NotFound:
		return &compose.Result{Gone: true}, nil
	}
	return nil, &transport.Error{Public: "the result could not be read from storage", Cause: err}
}

func (n *Notifier) readResult(ctx context.Context, delivery schedule.Delivery) (*compose.Result, error) {
	notice := delivery.Notice
	reader, err := n.postroom.OpenResult(ctx, notice.Tenant, notice.Execution.ID)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	if len(reader.Columns()) == 0 {
		return nil, nil
	}
	result := &compose.Result{Columns: reader.Columns(), RowCount: reader.RowCount(), Format: resultformat.CSV}
	if notice.Attach == schedule.AttachXLSX {
		result.Format = resultformat.XLSX
	}
	if delivery.Webhook == nil && notice.Attach != "" {
		if result.Attachment, err = n.attachments.convert(notice.Execution.ID, reader, result.Format); err != nil {
			return nil, err
		}
		if result.Attachment.Omitted == compose.TooWide {
			result.Format = resultformat.CSV
		}
	}
	n.link(result, delivery)
	if delivery.Webhook != nil && delivery.Webhook.Format != schedule.WebhookSlack {
		result.Rows, err = schedule.WholeRows(reader, 0, compose.HeadRows, maxRowsBytes)
	} else {
		result.Head, err = resultformat.Head(reader, compose.HeadRows)
	}
	return result, err
}

// link counts from the delivery's creation, so that every attempt holds the same link.
func (n *Notifier) link(result *compose.Result, delivery schedule.Delivery) {
	run, expires := delivery.Notice.Execution, delivery.CreatedAt.Add(linkLifetime)
	if run.ResultExpiresAt.Before(expires) {
		expires = run.ResultExpiresAt
	}
	if time.Now().Before(expires) {
		result.Link, result.LinkExpires = n.postroom.ResultLink(delivery.Notice.Tenant, run.ID, string(result.Format), expires), expires
	}
}
