package scheduling

import (
	"cmp"
	"context"

	"qsched/service/input"
	"qsched/service/schedule"
)

type previewRequest struct {
	TimingDraft
	After string `json:"after"`
	Count *int   `json:"count"`
}

// Preview is a timing in words, and its coming slots.
type Preview struct {
	Description string `json:"description"`
	Times       []Time `json:"times"`
}

// Preview works out the slots that a schedule with the given timing would run, by the code that runs them.
func (s *Service) Preview(ctx context.Context, caller schedule.Caller, body []byte) (Preview, error) {
	var request previewRequest
	b := s.newBuilder(ctx, schedule.Tenant{ID: caller.Tenant}, schedule.Now())
	if err := cmp.Or(caller.Require(schedule.Viewer), input.Decode[input.Nothing](body, &request, &b.bad)); err != nil {
		return Preview{}, err
	}
	if after := input.Time(&b.bad, "after", request.After, input.Zone(&b.bad, "timezone", request.Timezone)); !after.IsZero() {
		b.now = after
	}
	timing, table := b.timing(&request.TimingDraft)
	count := input.Within(&b.bad, "count", request.Count, 5, 1, maxPageSize)
	if request.After == "" {
		b.checkFuture(timing, table)
	}
	if err := b.err(); err != nil {
		return Preview{}, err
	}
	if timing.MaxRuns > 0 {
		count = int(min(int64(count), timing.MaxRuns))
	}
	preview := Preview{Description: table.Describe(), Times: []Time{}}
	rule := b.holidays.Except(table, table.Zone)
	for slot, ok := rule.Next(b.now); ok && len(preview.Times) < count; slot, ok = rule.Next(slot) {
		preview.Times = append(preview.Times, Time(slot))
	}
	return preview, nil
}
