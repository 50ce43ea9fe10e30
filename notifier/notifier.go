// Package notifier empties the outbox. Package compose words each notice, and package transport carries it.
package notifier

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	netmail "net/mail"
	"strings"

	"qsched/notifier/transport"
	"qsched/service/netguard"
	"qsched/service/schedule"
)

// localSender is good enough for mail that is saved, or handed to a server on this machine.
const localSender = "qsched <qsched@localhost>"

// Config says how notices leave this node.
type Config struct {
	// SMTPURL names the mail server. If it is empty or "none", mail is saved as .eml files in SaveDir.
	SMTPURL string
	From    string
	SaveDir string
	// PublicURL is where recipients reach the console.
	PublicURL string
	// MaxAttachmentBytes bounds an attached result. A larger one is only linked.
	MaxAttachmentBytes int64
	// Dial makes every connection of a webhook. If it is nil, only public addresses are reached.
	Dial netguard.DialFunc
	// Monitor may be nil.
	Monitor schedule.DeliveryMonitor
	Logger  *slog.Logger
}

// carrier takes mail away. Its errors are *transport.Error.
type carrier interface {
	Send(ctx context.Context, letter transport.Letter) (schedule.DeliveryStatus, error)
	// Rest lets go of whatever was kept open for the next message.
	Rest()
}

// Notifier delivers notices. Any number of nodes may run one on the same outbox.
type Notifier struct {
	outbox      schedule.Outbox
	postroom    schedule.Postroom
	signals     schedule.Signals
	carrier     carrier
	webhooks    *transport.Webhooks
	attachments *attachments
	from        *netmail.Address
	publicURL   string
	monitor     schedule.DeliveryMonitor
	logger      *slog.Logger
}

// New checks the settings, without contacting the mail server.
func New(config Config, outbox schedule.Outbox, postroom schedule.Postroom, signals schedule.Signals) (*Notifier, error) {
	carrier, local, err := newCarrier(config)
	if err != nil {
		return nil, err
	}
	if config.From == "" && !local {
		return nil, errors.New("QSCHED_MAIL_FROM is not set: give an address that the mail server may send from, such as reports@example.com")
	}
	from, err := parseAddress(cmp.Or(config.From, localSender))
	if err != nil {
		return nil, fmt.Errorf("QSCHED_MAIL_FROM is %q: write one address, as reports@example.com or Reports <reports@example.com>", config.From)
	}
	if config.Dial == nil {
		config.Dial = netguard.New(nil).DialContext
	}
	return &Notifier{
		outbox:      outbox,
		postroom:    postroom,
		signals:     signals,
		carrier:     carrier,
		webhooks:    transport.NewWebhooks(config.Dial),
		attachments: &attachments{limit: config.MaxAttachmentBytes},
		from:        from,
		publicURL:   strings.TrimRight(config.PublicURL, "/"),
		monitor:     config.Monitor,
		logger:      cmp.Or(config.Logger, slog.Default()),
	}, nil
}

// newCarrier also reports whether the mail stays on this machine.
func newCarrier(config Config) (_ carrier, local bool, _ error) {
	address := strings.TrimSpace(config.SMTPURL)
	if address == "" || strings.EqualFold(address, "none") {
		if config.SaveDir == "" {
			return nil, false, errors.New("mail has nowhere to go: set QSCHED_SMTP_URL, or QSCHED_DATA_DIR to save it there")
		}
		return transport.Folder(config.SaveDir), true, nil
	}
	server, err := transport.ParseServer(address)
	if err != nil {
		return nil, false, fmt.Errorf("QSCHED_SMTP_URL: %w", err)
	}
	return transport.NewSMTP(server), server.Loopback, nil
}
