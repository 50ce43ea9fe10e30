package notifier

import (
	"context"

	"qsched/notifier/compose"
	"qsched/notifier/transport"
	"qsched/service/schedule"
)

func (n *Notifier) sendWebhook(ctx context.Context, delivery schedule.Delivery) error {
	url, secret, err := n.postroom.OpenWebhook(delivery.Notice.Tenant, *delivery.Webhook)
	if err != nil {
		return &transport.Error{Public: "the webhook's URL could not be decrypted: an operator should check QSCHED_SECRET_KEY", Cause: err}
	}
	result, err := n.result(ctx, delivery)
	if err != nil {
		return err
	}
	post := transport.Post{ID: delivery.ID, URL: url, Secret: secret}
	if delivery.Webhook.Format == schedule.WebhookSlack {
		post.Body, err = compose.Slack(delivery.Notice, result, n.publicURL)
	} else {
		post.Body, err = compose.JSON(delivery.Notice, result, n.publicURL, delivery.CreatedAt)
	}
	if err != nil {
		return err
	}
	return n.webhooks.Send(ctx, post)
}
