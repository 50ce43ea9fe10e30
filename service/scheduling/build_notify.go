package scheduling

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"qsched/service/input"
	"qsched/service/schedule"
)

func (b *builder) notify(draft *Draft, results schedule.ResultPolicy) schedule.NotifyPolicy {
	n := schedule.NotifyPolicy{
		OnFailure:       input.Or(draft.NotifyOnFailure, true),
		Emails:          b.recipients("notificationEmails", draft.NotificationEmails),
		FailureEmails:   b.recipients("failureEmails", draft.FailureEmails),
		Webhooks:        b.webhooks(draft.Webhooks),
		Attach:          input.Choice(&b.bad, "attachResult", draft.AttachResult, "", schedule.AttachCSV, schedule.AttachXLSX),
		Alert:           b.alert(draft.Alert),
		DeadlineSeconds: input.Within(&b.bad, "deadlineSeconds", draft.DeadlineSeconds, 0, 1, secondsPerYear),
	}
	isReport := n.Attach != "" && n.Alert == nil
	n.OnSuccess = input.Or(draft.NotifyOnSuccess, isReport)
	b.derive("notifyOnSuccess", draft.NotifyOnSuccess == nil, n.OnSuccess == isReport)
	if n.Attach != "" && !results.Store {
		b.bad.Addf("attachResult", "it needs the result to be stored; set storeResults to true")
	}
	return n
}

func (b *builder) recipients(field string, list input.List) []string {
	addresses := input.Addresses(&b.bad, field, list)
	if len(addresses) > b.Limits.Recipients {
		b.bad.Addf(field, "it has %d addresses, and the limit is %d (QSCHED_MAX_RECIPIENTS); use a mailing list", len(addresses), b.Limits.Recipients)
	}
	var faults input.Faults
	for _, address := range addresses {
		if !b.tenant.MayMail(address) {
			faults.Addf("%s is outside the tenant's allowedMailDomains", address)
		}
	}
	faults.Blame(&b.bad, field, " ("+strings.Join(b.tenant.MailDomains, ", ")+"); remove it, or ask the operator")
	return addresses
}

func (b *builder) webhooks(drafts []WebhookDraft) []schedule.Webhook {
	if len(drafts) > b.Limits.Webhooks {
		b.bad.Addf("webhooks", "it has %d, and the limit is %d (QSCHED_MAX_WEBHOOKS)", len(drafts), b.Limits.Webhooks)
		return nil
	}
	var webhooks []schedule.Webhook
	for i, draft := range drafts {
		item := fmt.Sprintf("webhooks[%d]", i)
		if b.bad.Has(item) {
			continue
		}
		field := item + "."
		webhook, ok := b.webhook(field, draft)
		if ok && slices.ContainsFunc(webhooks, func(w schedule.Webhook) bool { return w.ShownURL == webhook.ShownURL }) {
			b.bad.Addf(field+"url", "it is listed twice; keep one")
		}
		webhooks = append(webhooks, webhook)
	}
	return webhooks
}

const (
	redactedPath = "/redacted-"
	maxURL       = 4000
	secretPrefix = "whsec_"
)

// webhook keeps what is stored for a URL that the schedule already has, given in full or redacted.
func (b *builder) webhook(field string, draft WebhookDraft) (schedule.Webhook, bool) {
	address := input.Line(&b.bad, field+"url", draft.URL, maxURL)
	parsed, err := url.Parse(address)
	if err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		b.bad.Addf(field+"url", "it must be a URL that starts with https:// or http://")
		return schedule.Webhook{}, false
	}
	scope := string(b.tenant.ID)
	shown := parsed.Scheme + "://" + parsed.Host + redactedPath + b.Box.Digest("webhook", scope, address)[:12]
	webhook := schedule.Webhook{Format: schedule.WebhookJSON, ShownURL: shown, SealedURL: b.Box.Seal(scope, address)}
	if parsed.Hostname() == "hooks.slack.com" {
		webhook.Format = schedule.WebhookSlack
	}
	stored := b.old.Notify.Webhooks
	if i := slices.IndexFunc(stored, func(w schedule.Webhook) bool { return w.ShownURL == shown || w.ShownURL == address }); i >= 0 {
		webhook = stored[i]
	} else if strings.HasPrefix(parsed.Path, redactedPath) {
		b.bad.Addf(field+"url", "it is redacted, and is not one of this schedule's; give the whole URL")
	}
	webhook.Format = input.Choice(&b.bad, field+"format", draft.Format, webhook.Format, schedule.WebhookJSON, schedule.WebhookSlack)
	b.signingSecret(field+"secret", strings.TrimSpace(draft.Secret), &webhook)
	return webhook, true
}

func (b *builder) signingSecret(field, given string, webhook *schedule.Webhook) {
	scope := string(b.tenant.ID)
	stored, _ := b.Box.Open(scope, webhook.SealedSecret)
	switch {
	case stored != "" && (given == "" || given == stored):
		return
	case given == "":
		key := make([]byte, 32)
		_, _ = rand.Read(key) // it never fails
		given = secretPrefix + base64.StdEncoding.EncodeToString(key)
		if webhook.Format == schedule.WebhookJSON {
			b.newSecrets[webhook.ShownURL] = given
		}
	default:
		encoded, ok := strings.CutPrefix(given, secretPrefix)
		if key, err := base64.StdEncoding.DecodeString(encoded); !ok || err != nil || len(key) < 24 || len(key) > 64 {
			b.bad.Addf(field, "it must be %s and then 24 to 64 bytes in base64; leave it out to have one made", secretPrefix)
		}
	}
	webhook.SealedSecret = b.Box.Seal(scope, given)
}

// comparisonAliases are other spellings of the operators.
var comparisonAliases = map[string]string{"gt": ">", "gte": ">=", "lt": "<", "lte": "<=", "eq": "=", "==": "=", "ne": "!=", "<>": "!="}

func (b *builder) alert(draft *AlertDraft) *schedule.Alert {
	if draft == nil {
		return nil
	}
	bad := &b.bad
	alert := &schedule.Alert{When: input.Choice(bad, "alert.when", draft.When, "", schedule.AlertKinds...)}
	if alert.When != schedule.WhenChanged {
		alert.RepeatAfterSeconds = input.Within(bad, "alert.repeatAfterSeconds", draft.RepeatAfterSeconds, secondsPerDay, 0, secondsPerYear)
	} else if draft.RepeatAfterSeconds != nil {
		bad.Addf("alert.repeatAfterSeconds", "CHANGED tells of each change once, and never repeats; remove it")
	}
	switch {
	case alert.When == "":
		bad.Addf("alert.when", "it is required: ROWS, NO_ROWS, CHANGED or THRESHOLD")
	case alert.When == schedule.WhenThreshold:
		b.threshold(draft, alert)
	case draft.Column != "" || draft.Operator != "" || draft.Value != nil:
		bad.Addf("alert.when", "column, operator and value belong to THRESHOLD; remove them, or change this")
	}
	return alert
}

func (b *builder) threshold(draft *AlertDraft, alert *schedule.Alert) {
	bad := &b.bad
	if alert.Column = input.Line(bad, "alert.column", draft.Column, maxID); alert.Column == "" {
		bad.Addf("alert.column", "THRESHOLD needs it: the name of a column of the result")
	}
	operator := strings.ToLower(strings.TrimSpace(draft.Operator))
	if symbol, ok := comparisonAliases[operator]; ok {
		operator = symbol
	}
	if alert.Operator = input.Choice(bad, "alert.operator", operator, "", schedule.Comparisons...); alert.Operator == "" {
		bad.Addf("alert.operator", "THRESHOLD needs it: >, >=, <, <=, = or !=")
	}
	var value input.Scalar
	if json.Unmarshal(draft.Value, &value) != nil {
		bad.Addf("alert.value", "THRESHOLD needs it: a number, or text")
	}
	// Results spell decimals as strings, so a number in quotes is a number too.
	alert.Value = input.Line(bad, "alert.value", string(value), maxID)
	alert.Numeric = jsonNumber.MatchString(alert.Value)
}
