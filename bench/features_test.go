package bench

import (
	"flag"
	"fmt"
	"html"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dustin/go-humanize"

	"qsched/cmd/qsched/e2e"
	"qsched/scripts/testenv"
)

var processorTime = flag.Bool("processor-time", false, "time features by the processor's work, which a busy machine disturbs less")

// mostGrowth is how many times as long a feature may take on ten times the input, before it is flagged.
const mostGrowth = 12

const sizeColumn = "Usual size"

// suite is the features whose work grows with one thing. Each size of it gets a tenant of its own.
type suite struct {
	name, units string
	// usual is the smaller size, which -size can raise to a tenth of the product's limit.
	usual, limit int
	try          func(t *trial)
}

var suites = []suite{
	{"schedules", "schedules", 200, 1_000_000, trySchedules},
	{"bulk", "schedules", 100, 1_000_000, tryBulk},
	{"as-code", "schedules", 200, 50_000, tryAsCode},
	{"library", "of each", 20, 100_000, tryLibrary},
	{"followers", "schedules", 200, 50_000, tryFollowers},
	{"preview", "slots", 100, 1000, tryPreview},
	{"calendar", "dates", 250, 10_000, tryCalendar},
	{"sql", "kB of SQL", 10, 900, tryLongSQL},
	{"rows", "rows", 2500, 10_000_000, tryLongResult},
	{"columns", "columns", 50, 1600, tryWideResult},
	{"history", "slots", 500, 100_000, tryHistory},
	{"backfill", "slots", 20, 100_000, tryBackfillToItsEnd},
	{"workflow", "steps", 10, 200, tryWorkflow},
	{"attachment", "rows", 1000, 50_000, tryAttachment},
	{"mail", "recipients", 5, 100, tryMail},
	{"webhooks", "webhook", 1, 10, tryWebhooks},
	{"backup", "schedules", 200, 50_000, tryBackup},
}

// BenchmarkFeatures times each feature through each interface that has it, at a usual size and at ten times that.
func BenchmarkFeatures(b *testing.B) {
	s, mailbox := startServer(b), testenv.Mailpit(b)
	r := startRig(b, s.newDatabase(), s.url)
	r.node.Stop()
	r.node = e2e.Start(b, r.node.Settings.With(e2e.Settings{"SMTP_URL": mailbox.SMTPURL}))
	featureTimings.columns = []string{sizeColumn}
	for _, via := range faces {
		featureTimings.columns = append(featureTimings.columns, string(via))
	}
	for i, suite := range suites {
		b.Run(suite.name, func(b *testing.B) {
			usual := min(scaled(suite.usual), suite.limit/10)
			var taken [2][]timing
			for j, size := range []int{usual, 10 * usual} {
				c := r.tenants[2*i+j]
				c.url = r.node.URL
				t := &trial{rig: r.in(b), caller: c, inputs: newInputs(), size: size, database: s, mailbox: mailbox}
				t.browser = t.signIn(c)
				suite.try(t)
				taken[j] = t.taken
			}
			for _, small := range taken[0] {
				featureTimings.set(small.feature, sizeColumn, humanize.Comma(int64(usual))+" "+suite.units)
				featureTimings.set(small.feature, string(small.via), small.beside(taken[1]))
			}
		})
	}
}

// beside writes a cell of the table. An interface may not take the larger input at all.
func (t timing) beside(larger []timing) string {
	i := slices.IndexFunc(larger, func(other timing) bool { return other.feature == t.feature && other.via == t.via })
	if i < 0 {
		return figure(t.milliseconds) + " / over its limit"
	}
	small, large := t.milliseconds, larger[i].milliseconds
	if large > mostGrowth*small {
		return fmt.Sprintf("%s / **%s (%.0fx)**", figure(small), figure(large), large/small)
	}
	return figure(small) + " / " + figure(large)
}

// face is an interface of the product.
type face string

const rest, cli, console, mcp, conductor face = "REST", "CLI", "Console", "MCP", "Conductor"

var faces = []face{rest, cli, console, mcp, conductor}

// ways holds how a thing is done through each interface that offers it.
type ways map[face]action

// attempt is one go at a feature, ready to be timed.
type attempt struct {
	ways ways
	// says is text that the answer must hold, and proof is any further check. Neither is timed.
	says  string
	proof func(answer string) bool
}

type timing struct {
	feature      string
	via          face
	milliseconds float64
}

// trial is a suite at one size.
type trial struct {
	*rig
	caller
	*inputs
	size     int
	database *server
	mailbox  *testenv.Mailbox
	// browser is signed in to the console, and page is where it is.
	browser caller
	page    string
	// via is the interface being timed, and leftovers are the paths to delete after its attempt.
	via       face
	leftovers []string
	taken     []timing
}

// time measures a feature through each interface. Prepare is called before every attempt, and is not timed.
func (t *trial) time(feature string, prepare func() attempt) {
	for _, t.via = range faces {
		var rounds []float64
		for len(rounds) < *roundCount {
			took, offered := t.measure(feature, prepare())
			if !offered {
				break
			}
			rounds = append(rounds, took)
		}
		if rounds != nil {
			t.taken = append(t.taken, timing{feature, t.via, median(rounds)})
		}
	}
	t.via = ""
}

// timeAsIs is for a feature that changes nothing.
func (t *trial) timeAsIs(feature string, a attempt) { t.time(feature, func() attempt { return a }) }

func (t *trial) measure(feature string, a attempt) (took float64, offered bool) {
	defer t.tidy()
	do, offered := a.ways[t.via]
	if !offered {
		return 0, false
	}
	elapsed := t.startClock()
	answer := do()
	took = milliseconds(elapsed())
	if t.via == console && strings.HasPrefix(answer, "<") {
		answer = html.UnescapeString(answer)
	}
	if a.says == "" && a.proof == nil || !strings.Contains(answer, a.says) || a.proof != nil && !a.proof(answer) {
		t.b.Fatalf("%s, through %s at size %d: the answer lacks %q, or its proof failed:\n%.3000s", feature, t.via, t.size, a.says, answer)
	}
	return took, true
}

func (t *trial) startClock() (read func() time.Duration) {
	if *processorTime {
		return processorClock(t.b, t.node.PID(), t.database.postgres.PID())
	}
	began := time.Now()
	return func() time.Duration { return time.Since(began) }
}
