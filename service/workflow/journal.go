package workflow

import (
	"slices"
	"strconv"
	"sync"

	"github.com/tidwall/gjson"

	"qsched/service/schedule"
)

// journal is an execution's step records. Notes gather until a flush, so the end of one step and
// the start of the next cost a single commit. Nothing is sent, and nothing waits, before a flush.
type journal struct {
	host schedule.StepHost
	// flushing keeps records in the order of their notes.
	flushing sync.Mutex
	broken   *schedule.Failure

	mu      sync.Mutex
	records map[string]schedule.Step
	unsaved []string
	bytes   int
	// latest is the run of each step whose output its name stands for.
	latest map[string]stepRun
	yield  schedule.Yield

	// A journal that was read from a bookmark lacks the unread records, until it calls readAll.
	fromBookmark bool
	unread       schedule.StepTally
	readAll      func() ([]schedule.Step, error)
}

type stepRun struct {
	step *Step
	at   place
}

func (r stepRun) key() string { return r.at.key(r.step) }

func newJournal(host schedule.StepHost, records []schedule.Step) *journal {
	j := &journal{host: host, records: make(map[string]schedule.Step, len(records)), latest: map[string]stepRun{}}
	for _, record := range records {
		j.keep(record)
	}
	return j
}

func (j *journal) keep(record schedule.Step) {
	j.bytes += len(record.Output) - len(j.records[record.Key].Output)
	if j.records[record.Key] = record; record.Yield != nil {
		j.yield = *record.Yield
	}
}

func (j *journal) find(key string) (schedule.Step, bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	record, found := j.records[key]
	return record, found
}

func (j *journal) note(records ...schedule.Step) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, record := range records {
		j.keep(record)
		j.unsaved = append(j.unsaved, record.Key)
	}
}

// flush returns once all that has been noted is durable. After one failure, it always fails.
func (j *journal) flush() *schedule.Failure {
	j.flushing.Lock()
	defer j.flushing.Unlock()
	j.mu.Lock()
	var records []schedule.Step
	for _, key := range slices.Compact(j.unsaved) {
		records = append(records, j.records[key])
	}
	j.unsaved = nil
	j.mu.Unlock()
	if j.broken == nil && len(records) > 0 {
		j.broken = j.host.Record(records...)
	}
	return j.broken
}

// held sums up all of the execution's records.
func (j *journal) held() schedule.StepTally {
	j.mu.Lock()
	defer j.mu.Unlock()
	return schedule.StepTally{Records: len(j.records) + j.unread.Records, Bytes: j.bytes + j.unread.Bytes}
}

func (j *journal) publish(step *Step, at place) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.latest[step.Name] = stepRun{step, at}
}

// output is a [scope]'s.
func (j *journal) output(name, key string) (value, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	run, found := j.latest[name]
	if !found {
		return value{}, nil
	}
	recorded, isLoop := j.records[run.key()], run.step.Repeat != nil
	switch pass, _ := strconv.Atoi(key); {
	case isLoop && key == "":
		err := j.recall()
		return value{json: j.outputOf(run)}, err
	case isLoop && pass > 0 && pass <= iterationOf(recorded):
		err := j.recall()
		return value{json: j.outputsOfPass(run, pass)}, err
	case key == "":
		return value{json: string(recorded.Output)}, nil
	default:
		return value{json: string(recorded.Output)}.member(key), nil
	}
}

// ownOutput is a step's latest output as it was recorded.
func (j *journal) ownOutput(name string) string {
	j.mu.Lock()
	defer j.mu.Unlock()
	if run, found := j.latest[name]; found {
		return string(j.records[run.key()].Output)
	}
	return ""
}

// outputOf adds each pass to the output of a loop, whose own record holds only their count.
func (j *journal) outputOf(run stepRun) string {
	record := j.records[run.key()]
	if run.step.Repeat == nil || iterationOf(record) == 0 {
		return string(record.Output)
	}
	var output object
	output.add(iterationKey, strconv.Itoa(iterationOf(record)))
	for pass := 1; pass <= iterationOf(record); pass++ {
		output.add(strconv.Itoa(pass), j.outputsOfPass(run, pass))
	}
	return output.String()
}

func (j *journal) outputsOfPass(loop stepRun, pass int) string {
	var outputs object
	for step := range allOf(loop.step.Repeat) {
		outputs.add(step.Name, j.outputOf(stepRun{step, loop.at.pass(pass)}))
	}
	return outputs.String()
}

const iterationKey = "iteration"

// iterationOf returns how many passes of a loop have begun.
func iterationOf(loop schedule.Step) int { return int(gjson.GetBytes(loop.Output, iterationKey).Int()) }

func isOver(record schedule.Step) bool {
	return slices.Contains([]schedule.StepStatus{schedule.StepSucceeded, schedule.StepSkipped}, record.Status)
}
