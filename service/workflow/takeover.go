package workflow

import (
	"context"

	"qsched/service/schedule"
)

// LostWrite implements [schedule.Interpreter]. It walks the run as one that has been told to stop, which starts no step.
func (in *Interpreter) LostWrite(ctx context.Context, run *schedule.Run) (*schedule.Failure, []schedule.Step, error) {
	host := &idleHost{}
	e, err := in.load(ctx, run, host)
	if err != nil {
		return nil, nil, err
	}
	ctx, stop := context.WithCancel(ctx)
	stop()
	if failure := e.advance(ctx).Failure; failure != nil && failure.Uncertain {
		return failure, host.records, nil
	}
	return nil, nil, nil
}

// idleHost is a [schedule.StepHost] that only collects records, which a journal gives it one flush at a time.
type idleHost struct{ records []schedule.Step }

func (h *idleHost) Record(steps ...schedule.Step) *schedule.Failure {
	h.records = append(h.records, steps...)
	return nil
}

func (*idleHost) Room() int64 { return maxRunBytes }

func (*idleHost) Query(context.Context, schedule.SourceName, schedule.Query, schedule.Observer, bool) (schedule.Yield, *schedule.Failure) {
	return schedule.Yield{}, stopped()
}
