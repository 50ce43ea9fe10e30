package compose

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"qsched/service/resultformat"
	"qsched/service/schedule"
)

// HeadRows is how many of a result's rows a message shows.
const HeadRows = 10

// Result is what a message shows of a run's result.
type Result struct {
	// Gone is set, and nothing else, if the result is no longer stored.
	Gone     bool
	Columns  []schedule.Column
	RowCount int64
	// The first rows are in Head for people, and in Rows, as they are stored, for JSON.
	Head [][]resultformat.Cell
	Rows []json.RawMessage

	// Format is that of the link and the attachment.
	Format resultformat.Format
	// Link is empty if its time has already passed.
	Link        string
	LinkExpires time.Time
	Attachment  Attachment
}

// Attachment is a result as a file, or the reason why there is none. It is zero if none was asked for.
type Attachment struct {
	Data    []byte
	Omitted Omission
	// Limit is the most bytes that may be attached.
	Limit int64
}

// Omission is why a result is not attached.
type Omission int

// The omissions.
const (
	OverLimit Omission = iota + 1
	RefusedByServer
	// TooWide is a result with more columns than a sheet has.
	TooWide
)

// shownResult is a result in words.
type shownResult struct {
	Table *table
	// Warning says why something that the reader expects is missing.
	Warning string
	Link    *link
	// Notes are the small print under the link.
	Notes string
}

type link struct {
	Text, URL string
}

func (s *story) shownResult() *shownResult {
	r := s.result
	switch {
	case r == nil:
		return nil
	case r.Gone:
		return &shownResult{Warning: "The result is no longer stored, so it cannot be shown or downloaded. It expired or was deleted before this was sent."}
	}
	shown := &shownResult{Table: newTable(r, HeadRows), Warning: r.Attachment.excuse()}
	var attached, expiry string
	if size := len(r.Attachment.Data); size > 0 {
		attached = fmt.Sprintf("The whole result is attached as %s (%s)", s.fileName(), humanize.Bytes(uint64(size)))
	}
	if r.Link != "" {
		shown.Link = &link{"Download " + strings.ToUpper(string(r.Format)), r.Link}
		expiry = "Anyone who has the link can download the result until " + s.when(r.LinkExpires.Truncate(time.Minute))
	}
	shown.Notes = sentences(attached, expiry)
	return shown
}

func (a Attachment) excuse() string {
	switch a.Omitted {
	case OverLimit:
		return fmt.Sprintf("The result is too large to attach: the limit is %s (QSCHED_MAX_ATTACHMENT_BYTES). Download it instead.", humanize.Bytes(uint64(a.Limit)))
	case RefusedByServer:
		return "The result is too large to attach: the mail server refused a message of that size. Download it instead."
	case TooWide:
		return "The result is not attached, as it has more columns than a spreadsheet holds. Download it instead."
	}
	return ""
}

func (s *story) fileName() string {
	return s.result.Format.FileName(s.name, s.run.ScheduledAt.In(s.zone))
}
