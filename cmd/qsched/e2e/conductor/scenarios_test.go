package conductor

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"qsched/cmd/qsched/e2e"
)

// scenario is one of the eight that Conductor's scheduler examples show.
type scenario struct {
	// name starts the names of our own two files.
	name string
	// theirWorkflow and theirSchedule are Conductor's files.
	theirWorkflow, theirSchedule string
	check                        func(*stage)
}

var scenarios = []scenario{
	{"basic", "daily-report-workflow", "every-minute-schedule", basic},
	{"catchup", "catchup-workflow", "catchup-schedule", catchUp},
	{"window", "bounded-workflow", "bounded-schedule-template", window},
	{"fork", "multistep-workflow", "multistep-schedule", forkAndJoin},
	{"failure", "retry-workflow", "retry-schedule", failure},
	{"overlap", "concurrent-workflow", "concurrent-schedule", overlap},
	{"inputs", "input-param-workflow", "input-param-schedule", injectedInputs},
	{"loop", "dowhile-workflow", "dowhile-schedule", loop},
}

// stage is a scenario whose workflow and schedule have been saved.
type stage struct {
	client
	node *e2e.Node
	// period is the time between slots, and saved the reply to the schedule's save.
	period time.Duration
	saved  reply
}

// TestScenarios runs our own examples, which fire each second. With QSCHED_CONDUCTOR_EXAMPLES set to a copy of Conductor's
// scheduler/examples whose outside hosts are replaced by http://127.0.0.1:18099, it runs those instead, in about three minutes.
func TestScenarios(t *testing.T) {
	t.Parallel()
	theirs, mock, shared := os.Getenv("QSCHED_CONDUCTOR_EXAMPLES"), startMock(t), e2e.Start(t, e2e.Embedded(t))
	var running sync.WaitGroup
	defer running.Wait()
	for _, s := range scenarios {
		running.Go(func() {
			t.Run(s.name, func(t *testing.T) {
				folder, workflow, schedule, period := "testdata", s.name+"-workflow", s.name+"-schedule", time.Second
				if theirs != "" {
					folder, workflow, schedule, period = theirs, s.theirWorkflow, s.theirSchedule, time.Minute
				}
				node := shared
				if s.name == "catchup" {
					node = e2e.Start(t, e2e.Embedded(t).With(e2e.Settings{"LEASE": "3s"}))
				}
				st := &stage{client: ownerOf(t, node), node: node, period: period}
				opens := time.Now().Add(max(period, 15*time.Second)).Truncate(period)
				fill := strings.NewReplacer("http://127.0.0.1:18099", mock,
					"__START_MS__", fmt.Sprint(opens.UnixMilli()), "__END_MS__", fmt.Sprint(opens.Add(period).UnixMilli()))
				st.post("/metadata/workflow", fill.Replace(read(t, folder, workflow)))
				st.saved = st.post(schedules, fill.Replace(read(t, folder, schedule)))
				s.check(st)
				st.want(http.StatusOK, http.MethodDelete, schedules+"/"+st.name(), "")
			})
		})
	}
}

func read(t *testing.T, folder, name string) string {
	text, err := os.ReadFile(filepath.Join(folder, name+".json"))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// startMock serves a list of three, and a clock that never gives the same answer twice.
func startMock(t *testing.T) string {
	var ticks atomic.Int64
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/items", "/todos":
			fmt.Fprint(w, `[{"id":1},{"id":2},{"id":3}]`)
		case "/clock", "/api/time/current/zone":
			fmt.Fprintf(w, `{"dateTime":"tick %d"}`, ticks.Add(1))
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(mock.Close)
	return mock.URL
}

func (s *stage) name() string { return s.saved.Get("name").Str }

// fired returns the schedule's history, oldest first, once so many of its workflows have started.
func (s *stage) fired(count int) []gjson.Result {
	s.t.Helper()
	path := "/scheduler/search/executions?sort=scheduledTime:ASC&query=state+IN+(EXECUTED)&freeText=" + s.name()
	return s.until(path, func(r reply) bool { return r.Get("totalHits").Int() >= int64(count) }).Get("results").Array()
}

func (s *stage) run(firing gjson.Result, status string) reply {
	s.t.Helper()
	return s.ended(firing.Get("workflowId").Str, status)
}

// outputs lists the values of a run's outputs in order, whatever their names.
func outputs(run reply) []string {
	return slices.Sorted(slices.Values(texts(run.Get("output.@values"))))
}

func texts(list gjson.Result) (all []string) {
	for _, item := range list.Array() {
		all = append(all, item.String())
	}
	return all
}

// ticks lists what the clock told each of a run's HTTP tasks.
func ticks(run reply) []string {
	return texts(run.Get(`tasks.#(taskType=="HTTP")#.outputData.response.body.dateTime`))
}

func basic(s *stage) {
	e2e.Equal(s.t, "the next run, within its period", s.saved.Get("nextRunTime").Int()%s.period.Milliseconds(), 0)
	e2e.Equal(s.t, "the status and the length", outputs(s.run(s.fired(1)[0], "COMPLETED")), []string{"200", "3"})
}

func catchUp(s *stage) {
	s.run(s.fired(1)[0], "COMPLETED")
	s.node.Stop()
	stopped := time.Now()
	time.Sleep(time.Until(stopped.Truncate(s.period).Add(2*s.period + time.Second))) // the outage itself
	restarted := time.Now()
	s.node.Start()

	first := s.saved.Get("nextRunTime").Int()
	slots := int((restarted.UnixMilli()-first)/s.period.Milliseconds()) + 1
	history := s.until("/scheduler/search/executions?size=1000&sort=scheduledTime:ASC", func(r reply) bool {
		states := texts(r.Get("results.#.state"))
		return len(states) >= slots && !slices.Contains(states[:slots], "POLLED")
	})
	var missed []int64
	for i, firing := range history.Get("results").Array()[:slots] {
		e2e.Equal(s.t, "the slot", firing.Get("scheduledTime").Int(), first+int64(i)*s.period.Milliseconds())
		s.run(firing, "COMPLETED")
		if firing.Get("scheduledTime").Int() > stopped.UnixMilli() {
			missed = append(missed, firing.Get("executionTime").Int())
		}
	}
	if len(missed) < 2 || slices.Min(missed) < restarted.UnixMilli() {
		s.t.Errorf("at least two slots should have run after the restart, at %d: %v", restarted.UnixMilli(), missed)
	}
}

func window(s *stage) {
	opens, closes := s.saved.Get("scheduleStartTime"), s.saved.Get("scheduleEndTime")
	e2e.Equal(s.t, "the bound's type", opens.Type, gjson.Number)
	e2e.Equal(s.t, "the first run", s.saved.Get("nextRunTime").Int(), opens.Int())
	s.until(schedules+"/"+s.name(), func(r reply) bool { return !r.Get("nextRunTime").Exists() })
	history := s.until("/scheduler/search/executions?freeText="+s.name(), func(r reply) bool { return r.Get("results.0.state").Str == "EXECUTED" })
	e2e.Equal(s.t, "the last run", history.Get("results.0.scheduledTime").Int(), closes.Int())
	e2e.Equal(s.t, "runs before the window", history.Get("results.#(scheduledTime<"+opens.Raw+")#|#").Int(), 0)
	run := s.run(history.Get("results.0"), "COMPLETED")
	e2e.Equal(s.t, "the output", outputs(run), ticks(run))
}

func forkAndJoin(s *stage) {
	run := s.run(s.fired(1)[0], "COMPLETED")
	e2e.Equal(s.t, "tasks", texts(run.Get("tasks.#.taskType")), []string{"FORK", "HTTP", "HTTP", "JOIN"})
	e2e.Equal(s.t, "the outputs", outputs(run), slices.Sorted(slices.Values(ticks(run))))
	e2e.Equal(s.t, "what the join holds", run.Get("tasks.3.outputData.@values.#").Int(), 2)
}

func failure(s *stage) {
	for _, firing := range s.fired(2)[:2] {
		run := s.run(firing, "FAILED")
		holds(s.t, run.Get("reasonForIncompletion").Str, "404")
		e2e.Equal(s.t, "the task, tried once", texts(run.Get("tasks.#.status")), []string{"FAILED"})
		holds(s.t, strings.Join(outputs(run), " "), "404")
	}
	e2e.Equal(s.t, "paused", s.get(schedules+"/"+s.name()).Get("paused").Bool(), false)
}

// overlap looks on for two runs that overlapped, since a stalled machine can miss the slots between.
func overlap(s *stage) {
	for count := 2; count < 20; count++ {
		history := s.fired(count)
		earlier := s.run(history[count-2], "COMPLETED")
		e2e.Equal(s.t, "the outputs", outputs(earlier), slices.Sorted(slices.Values(ticks(earlier))))
		if took := earlier.Get("endTime").Int() - earlier.Get("startTime").Int(); took < s.period.Milliseconds()*3/2 {
			s.t.Fatalf("the run waited only %d ms", took)
		}
		if history[count-1].Get("executionTime").Int() < earlier.Get("endTime").Int() {
			return
		}
	}
	s.t.Error("no run started before the last had ended")
}

func injectedInputs(s *stage) {
	firing := s.fired(1)[0]
	run, slot := s.run(firing, "COMPLETED"), firing.Get("scheduledTime").Int()
	iso := func(millis int64) string { return time.UnixMilli(millis).UTC().Format("2006-01-02T15:04:05.000Z") }
	holds(s.t, run.Get("output").Raw, iso(slot), iso(slot-24*3600*1000), iso(firing.Get("executionTime").Int()))
	e2e.Equal(s.t, "the injected inputs", texts(run.Get("input.[_startedByScheduler,_scheduledTime,_executedTime,_executionId,_schedulerCron]")), []string{
		s.name(), fmt.Sprint(slot), firing.Get("executionTime").Raw, firing.Get("executionId").Str, s.saved.Get("cronExpression").Str + " UTC",
	})
	for name, value := range s.saved.Get("startWorkflowRequest.input").Map() {
		e2e.Equal(s.t, name, run.Get("input."+name).Raw, value.Raw)
	}
}

func loop(s *stage) {
	run := s.run(s.fired(1)[0], "COMPLETED")
	e2e.Equal(s.t, "tasks", texts(run.Get("tasks.#.taskType")), []string{"DO_WHILE", "HTTP", "HTTP", "HTTP", "INLINE"})
	e2e.Equal(s.t, "the count and the last sample", outputs(run), []string{"3", ticks(run)[2]})
	holds(s.t, run.Get("tasks.0.outputData.2").Raw, `"`+ticks(run)[1]+`"`)
}
