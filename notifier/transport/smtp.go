package transport

import (
	"context"
	"sync"

	"qsched/service/schedule"
)

// SMTP sends mail through one server. It is safe for concurrent use, and keeps connections open until Rest.
type SMTP struct {
	server Server

	mu   sync.Mutex
	idle []*session
}

// NewSMTP does not contact the server.
func NewSMTP(server Server) *SMTP { return &SMTP{server: server} }

// Send hands the letter to the server, and gives up at ctx's deadline.
func (s *SMTP) Send(ctx context.Context, letter Letter) (schedule.DeliveryStatus, error) {
	session, err := s.begin(ctx, letter)
	if err != nil {
		return "", err
	}
	if err := session.deliver(letter); err != nil {
		session.quit()
		return "", err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idle = append(s.idle, session)
	return schedule.DeliverySent, nil
}

// begin returns a session in which the server has accepted the sender.
func (s *SMTP) begin(ctx context.Context, letter Letter) (*session, error) {
	if used := s.takeIdle(); used != nil {
		if used.begin(ctx, letter) == nil {
			return used, nil
		}
		// Servers drop connections that have idled, or carried many messages. That is no fault of this letter.
		used.quit()
	}
	fresh, err := connect(ctx, &s.server)
	if err != nil {
		return nil, err
	}
	if err := fresh.begin(ctx, letter); err != nil {
		fresh.quit()
		return nil, err
	}
	return fresh, nil
}

// Rest closes the idle connections.
func (s *SMTP) Rest() {
	for session := s.takeIdle(); session != nil; session = s.takeIdle() {
		session.quit()
	}
}

func (s *SMTP) takeIdle() *session {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.idle) == 0 {
		return nil
	}
	oldest := s.idle[0]
	s.idle = s.idle[1:]
	return oldest
}
