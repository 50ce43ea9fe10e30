package mcp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"

	"github.com/google/uuid"

	"qsched/service/input"
	"qsched/service/schedule"
	"qsched/service/scheduling"
)

// A result goes into a model's context, so a reply holds only a little of it.
const (
	defaultRows  = 100
	maxRows      = 1000
	maxDataBytes = 64 << 10
)

type resultChoice struct {
	Execution string `json:"execution,omitempty" jsonschema:"An execution's id. Give this or schedule."`
	Schedule  string `json:"schedule,omitempty" jsonschema:"A schedule's name or id, for its latest result."`
	Offset    int64  `json:"offset,omitempty" jsonschema:"How many rows to pass over."`
	Limit     int64  `json:"limit,omitempty" jsonschema:"The most rows to return: 100 by default, and at most 1000."`
}

type resultPart struct {
	ExecutionID uuid.UUID `json:"executionId"`
	// RowCount is that of the whole result.
	RowCount  int64 `json:"rowCount"`
	Truncated bool  `json:"truncated"`
	// NextOffset and Note are set if it is truncated.
	NextOffset int64             `json:"nextOffset,omitempty"`
	Note       string            `json:"note,omitempty"`
	Columns    []schedule.Column `json:"columns"`
	Rows       []json.RawMessage `json:"rows"`
}

func getResult(c *call, a resultChoice) (resultPart, error) {
	var bad schedule.FieldErrors
	offset := input.Within(&bad, "offset", &a.Offset, 0, 0, math.MaxInt64)
	limit := input.Within(&bad, "limit", new(cmp.Or(a.Limit, defaultRows)), defaultRows, 1, maxRows)
	if (a.Execution == "") == (a.Schedule == "") {
		bad.Addf("execution", "give either an execution or a schedule")
	}
	if err := bad.As(schedule.Invalid); err != nil {
		return resultPart{}, err
	}
	result, err := a.open(c)
	if err != nil {
		return resultPart{}, err
	}
	defer result.Close()
	part := resultPart{ExecutionID: result.Execution, RowCount: result.RowCount(), Columns: append([]schedule.Column{}, result.Columns()...)}
	if part.Rows, err = schedule.WholeRows(result, offset, limit, maxDataBytes); err != nil {
		return resultPart{}, err
	}
	part.explainCut(offset, limit, c.PublicURL)
	return part, nil
}

func (a resultChoice) open(c *call) (*scheduling.Download, error) {
	if a.Schedule != "" {
		found, err := getSchedule(c, namedSchedule{a.Schedule})
		if err != nil {
			return nil, err
		}
		return c.LatestResult(c.ctx, c.caller, found.ID, scheduling.ResultRequest{})
	}
	id, err := namedExecution{a.Execution}.id()
	if err != nil {
		return nil, err
	}
	return c.Result(c.ctx, c.caller, id, scheduling.ResultRequest{})
}

func (p *resultPart) explainCut(offset, limit int64, publicURL string) {
	shown := int64(len(p.Rows))
	if p.Truncated = shown < p.RowCount-offset; !p.Truncated {
		return
	}
	p.NextOffset = offset + max(shown, 1)
	cut := fmt.Sprintf("These are rows %d to %d of %d", offset+1, offset+shown, p.RowCount)
	if shown == 0 {
		cut = fmt.Sprintf("Row %d of %d is left out, as it is over %d KiB by itself", offset+1, p.RowCount, maxDataBytes>>10)
	} else if shown < limit {
		cut += fmt.Sprintf(", as no more fit in %d KiB", maxDataBytes>>10)
	}
	p.Note = fmt.Sprintf("%s. To go on, call again with this executionId and nextOffset. People can download it all at %s/executions/%s", cut, publicURL, p.ExecutionID)
}
