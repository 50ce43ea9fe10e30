package notifier

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/wneessen/go-mail"

	"qsched/notifier/compose"
	"qsched/notifier/transport"
	"qsched/service/schedule"
)

// letter builds a delivery's mail. Its ID and date are the same at every attempt, so a repeat can be recognised.
func (n *Notifier) letter(delivery schedule.Delivery) (transport.Letter, error) {
	message := mail.NewMsg(mail.WithNoDefaultUserAgent())
	if err := message.To(delivery.Recipient); err != nil {
		return transport.Letter{}, &transport.Error{Public: "the recipient is not a mail address", Permanent: true, Cause: err}
	}
	content, err := compose.Mail(delivery.Notice, n.publicURL)
	if err != nil {
		return transport.Letter{}, err
	}
	domain := n.from.Address[strings.LastIndexByte(n.from.Address, '@')+1:]
	message.FromMailAddress(n.from)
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

	var data bytes.Buffer
	if _, err := message.WriteTo(&data); err != nil {
		return transport.Letter{}, fmt.Errorf("encode mail: %w", err)
	}
	return transport.Letter{ID: delivery.ID, From: n.from.Address, To: message.GetTo()[0].Address, Data: data.Bytes()}, nil
}
