package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"syscall"

	"golang.org/x/sync/errgroup"

	"qsched/service/schedule"
	"qsched/service/scheduling"
)

// request is a call to the REST API.
type request struct {
	// method is GET if empty. The path is what follows /v1.
	method, path string
	// query's empty values are left out.
	query map[string]string
	// body is JSON unless the header gives another Content-Type.
	body   []byte
	header http.Header
}

func get(path string) request { return request{path: path} }

func post(path string, body []byte) request {
	return request{method: http.MethodPost, path: path, body: body}
}

// fetch makes a call, and reads its reply into a view.
func fetch[View any](s *session, r request) (view View, err error) {
	response, err := s.send(r)
	if err != nil {
		return view, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return view, s.unreachable(err)
	}
	if response.StatusCode != http.StatusNoContent && json.Unmarshal(body, &view) != nil {
		return view, s.foreignReply(response)
	}
	return view, nil
}

// fetchList reads up to limit items of a list, page by page, and reports whether there are more.
func fetchList[View any](s *session, r request, limit int) (items []View, more bool, err error) {
	const largestPage = 1000
	query := map[string]string{}
	maps.Copy(query, r.query)
	for r.query, items = query, []View{}; ; {
		query["limit"] = strconv.Itoa(min(limit-len(items), largestPage))
		page, err := fetch[scheduling.Page[View]](s, r)
		items = append(items, page.Items...)
		if page.NextCursor == nil || len(items) >= limit {
			return items, page.NextCursor != nil, err
		}
		query["cursor"] = *page.NextCursor
	}
}

// callsAtOnce is how many calls a command that is given many names has under way.
const callsAtOnce = 8

// fetchEach makes a call for each item, a few at a time. The replies and errors are in the items' order.
func fetchEach[Item, View any](items []Item, call func(Item) (View, error)) ([]View, []error) {
	views, errs := make([]View, len(items)), make([]error, len(items))
	var calls errgroup.Group
	calls.SetLimit(callsAtOnce)
	for i, item := range items {
		calls.Go(func() error {
			views[i], errs[i] = call(item)
			return nil
		})
	}
	_ = calls.Wait()
	return views, errs
}

// send returns the reply to a call that succeeded, which must be closed. A refusal is a [schedule.Error].
func (s *session) send(r request) (*http.Response, error) {
	query := url.Values{}
	for name, value := range r.query {
		if value != "" {
			query.Set(name, value)
		}
	}
	call, err := http.NewRequestWithContext(s.ctx, r.method, s.URL+"/v1"+r.path, bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	call.URL.RawQuery = query.Encode()
	if r.body != nil {
		call.Header.Set("Content-Type", "application/json")
	}
	maps.Copy(call.Header, r.header)
	response, err := s.HTTP.Do(call)
	if err != nil {
		return nil, s.unreachable(err)
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		return nil, s.refusal(response)
	}
	return response, nil
}

func (s *session) unreachable(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	message := "cannot reach qsched at %s (%v); start one with `qsched serve`, or set QSCHED_URL"
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) {
		message = "the connection to %s broke (%v); what was asked may have been done, so look before you repeat it"
	}
	return cmp.Or(s.ctx.Err(), schedule.Errorf(schedule.Unavailable, message, s.URL, err))
}

func (s *session) refusal(response *http.Response) error {
	var problem struct {
		Code   schedule.Code
		Detail string
		Errors schedule.FieldErrors
	}
	switch err := json.NewDecoder(response.Body).Decode(&problem); {
	case err != nil || problem.Code == "":
		return s.foreignReply(response)
	case problem.Code == schedule.Unauthenticated && s.signsLocally:
		problem.Detail = fmt.Sprintf("QSCHED_TOKEN is not set, and the server at %s does not use this data folder's key; set QSCHED_TOKEN, or QSCHED_DATA_DIR to that server's folder", s.URL)
	case problem.Code == schedule.Unauthenticated:
		problem.Detail = "QSCHED_TOKEN was refused: " + problem.Detail
	case problem.Errors.Has("X-Tenant-ID"):
		return schedule.Errorf(problem.Code, "QSCHED_TENANT is not the token's tenant; correct it, or unset it")
	}
	return &schedule.Error{Code: problem.Code, Message: problem.Detail, Fields: problem.Errors}
}

// foreignReply is for an answer that came from a proxy, or from some other program.
func (s *session) foreignReply(response *http.Response) error {
	code := schedule.Unreadable
	if response.StatusCode >= http.StatusInternalServerError {
		code = schedule.Unavailable
	}
	return schedule.Errorf(code, "%s answered %q, and not as qsched does; check QSCHED_URL", s.URL, response.Status)
}
