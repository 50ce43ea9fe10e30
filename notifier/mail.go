package notifier

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	netmail "net/mail"
	"strings"

	"github.com/wneessen/go-mail"
	"golang.org/x/net/idna"

	"qsched/notifier/compose"
	"qsched/notifier/transport"
	"qsched/service/schedule"
)

func (n *Notifier) sendMail(ctx context.Context, delivery schedule.Delivery) (schedule.DeliveryStatus, error) {
	switch allowed, err := n.postroom.MailAllowed(ctx, delivery.Notice.Tenant, delivery.Recipient); {
	case err != nil:
		return "", &transport.Error{Public: "the tenant's allowed mail domains could not be read", Cause: err}
	case !allowed:
		return "", &transport.Error{Public: "mail to this address is not allowed: an operator can add its domain to the tenant's allowedMailDomains", Permanent: true}
	}
	result, err := n.result(ctx, delivery)
	if err != nil {
		return "", err
	}
	status, err := n.sendLetter(ctx, delivery, result)
	if refusal, ok := errors.AsType[*transport.Error](err); ok && refusal.TooLarge && result != nil && result.Attachment.Data != nil {
		result.Attachment = compose.Attachment{Omitted: compose.RefusedByServer}
		return n.sendLetter(ctx, delivery, result)
	}
	return status, err
}

func (n *Notifier) sendLetter(ctx context.Context, delivery schedule.Delivery, result *compose.Result) (schedule.DeliveryStatus, error) {
	letter, err := n.letter(delivery, result)
	if err != nil {
		return "", err
	}
	return n.carrier.Send(ctx, letter)
}

// letter builds a delivery's mail. Its ID and date are the same at every attempt, so a repeat can be recognised.
func (n *Notifier) letter(delivery schedule.Delivery, result *compose.Result) (transport.Letter, error) {
	message := mail.NewMsg(mail.WithNoDefaultUserAgent())
	to, err := parseAddress(delivery.Recipient)
	if err != nil {
		return transport.Letter{}, &transport.Error{Public: "the recipient is not a mail address", Permanent: true, Cause: err}
	}
	content, err := compose.Mail(delivery.Notice, result, n.publicURL)
	if err != nil {
		return transport.Letter{}, err
	}
	domain := n.from.Address[strings.LastIndexByte(n.from.Address, '@')+1:]
	message.FromMailAddress(n.from)
	message.ToMailAddress(to)
	message.SetMessageIDWithValue(delivery.ID.String() + "@" + domain)
	message.SetDateWithValue(delivery.CreatedAt)
	// An invisible joiner stops mail programs from decoding a name that looks like an encoded word.
	message.Subject(strings.ReplaceAll(content.Subject, "=?", "=\u2060?"))
	message.SetGenHeader("Auto-Submitted", "auto-generated")
	message.SetGenHeader(mail.HeaderXAutoResponseSuppress, "OOF, AutoReply")
	message.SetGenHeader("X-Qsched-Event", string(delivery.Notice.Event))
	message.SetGenHeader("X-Qsched-Schedule", delivery.Notice.ScheduleID.String())
	message.SetBodyString(mail.TypeTextPlain, content.Text)
	message.AddAlternativeString(mail.TypeTextHTML, content.HTML)
	if content.FileName != "" {
		kind := mail.WithFileContentType(mail.ContentType(result.Format.ContentType()))
		message.AttachReadSeeker(content.FileName, bytes.NewReader(result.Attachment.Data), kind)
	}

	var data bytes.Buffer
	if _, err := message.WriteTo(&data); err != nil {
		return transport.Letter{}, fmt.Errorf("encode mail: %w", err)
	}
	return transport.Letter{ID: delivery.ID, From: n.from.Address, To: to.Address, Data: data.Bytes()}, nil
}

// parseAddress spells the domain in ASCII, which every mail server takes.
func parseAddress(text string) (*netmail.Address, error) {
	address, err := netmail.ParseAddress(text)
	if err != nil {
		return nil, err
	}
	split := strings.LastIndexByte(address.Address, '@') + 1
	domain, err := mailDomains.ToASCII(address.Address[split:])
	if err != nil {
		return nil, err
	}
	address.Address = address.Address[:split] + domain
	// A wide bracket or space has become a real one by now.
	return netmail.ParseAddress(address.String())
}

// mailDomains lets through the underscores, hyphens and brackets that private mail domains may have.
var mailDomains = idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.CheckHyphens(false))
