package trino

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	client "github.com/trinodb/trino-go-client/trino"
)

var (
	errMalformedPage = errors.New("a page is malformed")
	// errShortPage is for a reply that ended early with nothing else to show it, as behind an HTTP/1.0 gateway.
	errShortPage = errors.New("a page was cut short")
)

// maxDecodedBytes bounds the parts of a page that are decoded, which takes many times their size.
const maxDecodedBytes = 4 << 20

// page is one reply in a query's series. Its data and columns point into its body.
type page struct {
	envelope
	header  http.Header
	body    bytes.Buffer
	columns []byte
	data    []byte
	// rest is the page without its rows and columns. It outlives the page.
	rest []byte
}

// envelope is what a page says about its query.
type envelope struct {
	ID          string           `json:"id"`
	NextURI     string           `json:"nextUri"`
	UpdateType  string           `json:"updateType"`
	UpdateCount *int64           `json:"updateCount"`
	Error       *client.ErrTrino `json:"error"`
	Stats       struct {
		State     string      `json:"state"`
		RootStage *stageStats `json:"rootStage"`
	} `json:"stats"`
}

type stageStats struct {
	State           string       `json:"state"`
	TotalSplits     int64        `json:"totalSplits"`
	CompletedSplits int64        `json:"completedSplits"`
	ProcessedRows   int64        `json:"processedRows"`
	SubStages       []stageStats `json:"subStages"`
}

// committing reports whether a write may have begun to commit. That is the root stage's job, and its
// only input is what writers report as they end. Its figures can lag, so the writers' count too.
func (e *envelope) committing() bool {
	if e.UpdateCount != nil || e.Stats.State == "FINISHING" {
		return true
	}
	root := e.Stats.RootStage
	return root != nil && (root.ProcessedRows > 0 || !slices.ContainsFunc(root.SubStages, stageStats.stillWriting))
}

// stillWriting cannot go by the state alone: a cancel leaves some stages FINISHED.
func (s stageStats) stillWriting() bool {
	return s.State != "FINISHED" || s.ProcessedRows == 0 || s.hasWorkLeft()
}

func (s stageStats) hasWorkLeft() bool {
	return s.CompletedSplits < s.TotalSplits || slices.ContainsFunc(s.SubStages, stageStats.hasWorkLeft)
}

var pages = sync.Pool{New: func() any { return new(page) }}

func newPage() *page { return pages.Get().(*page) }

func (p *page) release() {
	p.body.Reset()
	*p = page{body: p.body}
	pages.Put(p)
}

// parse splits the body. The next request waits for this, so checking the data is left to validData.
func (p *page) parse() error {
	body := p.body.Bytes()
	s := scanner{text: body}
	p.rest = append(make([]byte, 0, 1024), '{')
	s.expect('{')
	for more := s.peek() != '}'; more; more = s.accept(',') {
		p.member(&s)
	}
	s.expect('}')
	p.rest = append(p.rest, '}')

	switch {
	case s.short:
		return errShortPage
	case s.bad || len(bytes.TrimSpace(body[s.at:])) > 0:
		return fmt.Errorf("%w: it is not a JSON object", errMalformedPage)
	case len(p.rest) > maxDecodedBytes || len(p.columns) > maxDecodedBytes:
		return fmt.Errorf("%w: its columns or its status are over %d MiB", errMalformedPage, maxDecodedBytes>>20)
	case json.Unmarshal(p.rest, &p.envelope) != nil || !isWord(p.ID) || len(p.ID) > maxSettingLength:
		return fmt.Errorf("%w: it describes no query", errMalformedPage)
	case p.Error != nil && p.Error.ErrorName == "":
		return fmt.Errorf("%w: its error has no name", errMalformedPage)
	}
	return nil
}

func (p *page) member(s *scanner) {
	key := s.value().text
	s.expect(':')
	value := s.value().text
	// encoding/json, which reads the rest, matches keys in any spelling; so must this.
	switch name := gjson.ParseBytes(key).Str; {
	case strings.EqualFold(name, "data"):
		p.data = value
	case strings.EqualFold(name, "columns"):
		p.columns = value
	default:
		if len(p.rest) > 1 {
			p.rest = append(p.rest, ',')
		}
		p.rest = append(append(append(p.rest, key...), ':'), value...)
	}
}

// spooled reports whether the page has segments in place of rows, as a client must ask for.
func (p *page) spooled() bool {
	return bytes.HasPrefix(p.data, []byte("{")) && gjson.GetBytes(p.data, "segments").Exists()
}

// validData reports whether the page has no data, or a list in valid JSON and UTF-8.
func (p *page) validData() bool {
	return p.data == nil || string(p.data) == "null" || gjson.ValidBytes(p.data) && p.data[0] == '[' && utf8.Valid(p.data)
}

// rows yields the elements of valid data.
func (p *page) rows(yield func(jsonValue) bool) {
	s := scanner{text: p.data}
	for s.accept('[') && s.peek() != ']' || s.accept(',') {
		if !yield(s.value()) {
			return
		}
	}
}
