package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"qsched/service/manifest"
	"qsched/service/recurrence"
	"qsched/service/schedule"
	"qsched/service/scheduling"
)

var (
	timezoneField = field{"timezone", "timezone", words, "the `ZONE` of the times, such as Europe/Paris (default UTC)"}
	dialectField  = field{"dialect", "cronDialect", words, "the cron expression's `DIALECT`: unix, spring or quartz (default: inferred)"}

	timingFields = []field{
		{"cron", "cronExpression", words, "run by a cron `EXPRESSION`, such as \"0 6 * * *\""},
		{"repeat", "scheduleType", words, "run each `PERIOD` from --start: daily, weekly or monthly"},
		{"start", "startTime", words, "the `TIME` of the first run, or before which there is none"},
	}
	otherFields = []field{
		{"end", "endTime", words, "the `TIME` after which there is no run"},
		timezoneField, dialectField,
		{"calendar", "calendar", words, "skip the dates of the calendar with this `NAME`"},
		{"max-runs", "maxRuns", whole, "complete after this many runs"},
		{"source", "dataSource", words, "run on the data source with this `NAME`"},
		{"engine", "engineType", words, "run on the server's own `ENGINE`: trino or duckdb"},
		{"catalog", "catalog", words, "the catalog of names that have none"},
		{"schema", "schema", words, "the schema of names that have none"},
		{"description", "description", words, "what the schedule is for"},
		{"catch-up", "catchUp", words, "the `RULE` for overdue slots: latest, all or none"},
		{"overlap", "overlap", words, "the `RULE` when a run is still going: skip, queue, allow or replace"},
		{"timeout", "timeoutSeconds", seconds, "limit on each attempt (default 1h)"},
		{"retries", "maxRetries", whole, "attempts after the first (default 3)"},
		{"retry-delay", "retryDelaySeconds", seconds, "wait between attempts (default 1m)"},
		{"priority", "priority", whole, "from 1, the first, to 10 (default 5)"},
		{"keep-days", "resultRetentionDays", whole, "days for which results are kept (default 30)"},
		{"notify", "notificationEmails", words, "mail `ADDRESSES`, with commas between"},
		{"notify-on-success", "notifyOnSuccess", onOff, "mail successes as well as failures"},
		{"attach", "attachResult", words, "mail each result in this `FORMAT`: csv or xlsx"},
		{"paused", "paused", onOff, "do not run until resumed"},
		{"owner", "owner", words, "the `USER` that it runs as; only an admin may set this"},
	}
)

// draftFlags are the flags that create and edit share.
type draftFlags struct {
	body, parameters          object
	sqlFile, savedQuery, file string
}

func (a *app) addDraftFlags(command *cobra.Command) *draftFlags {
	d, f := &draftFlags{body: object{}, parameters: object{}}, command.Flags()
	f.SortFlags = false
	field{"sql", "queryText", words, "the `SQL` to run"}.addTo(command, d.body)
	f.StringVar(&d.sqlFile, "sql-file", "", "read the SQL from a `FILE`, or - for standard input")
	f.StringVar(&d.savedQuery, "saved-query", "", "run the saved query with this `NAME`")
	field{"workflow", "workflowName", words, "run the workflow with this `NAME`"}.addTo(command, d.body)
	parameterFlag(command, d.parameters, "a value for {{NAME}}; may be repeated, or given a type: since:date=2031-03-01")
	addFields(command, d.body, timingFields...)
	f.Var(setter{"DURATION", d.setInterval}, "every", "run at an interval, such as 15m or 1d")
	f.Var(setter{"TIME", d.setOnce}, "at", `run once, such as at "2031-03-01 09:00"`)
	addFields(command, d.body, otherFields...)
	f.StringVarP(&d.file, "file", "f", "", "take the whole schedule from a YAML or JSON `FILE`, such as one that a refused edit left")
	outputFlag(command)

	setsField(command, "sql-file", "queryText")
	setsField(command, "saved-query", "savedQueryId")
	setsField(command, "every", "intervalSeconds", "intervalMs")
	setsField(command, "at", "startTime", "scheduleType")
	command.MarkFlagsMutuallyExclusive("sql", "sql-file", "saved-query", "workflow")
	command.MarkFlagsMutuallyExclusive("cron", "every", "at", "repeat")
	command.MarkFlagsMutuallyExclusive("at", "start")
	suggest(command, "repeat", []schedule.Type{schedule.Daily, schedule.Weekly, schedule.Monthly})
	suggest(command, "dialect", recurrence.Dialects)
	cobra.CheckErr(command.RegisterFlagCompletionFunc("saved-query", a.completeNames("/saved-queries")))
	cobra.CheckErr(command.RegisterFlagCompletionFunc("workflow", a.completeNames("/workflows")))
	return d
}

func (d *draftFlags) setInterval(text string) error {
	interval, err := duration(text, time.Millisecond)
	if interval%time.Second == 0 {
		d.body["intervalSeconds"] = schedule.JSON(interval / time.Second)
	} else {
		d.body["intervalMs"] = schedule.JSON(interval / time.Millisecond)
	}
	return err
}

func (d *draftFlags) setOnce(text string) error {
	d.body["scheduleType"], d.body["startTime"] = schedule.JSON(schedule.Once), schedule.JSON(text)
	return nil
}

// fields returns what the flags say, once files have been read and names looked up.
func (d *draftFlags) fields(s *session) (object, error) {
	d.body.addParameters(d.parameters)
	if d.sqlFile != "" {
		sql, err := s.readText(d.sqlFile)
		if err != nil {
			return nil, fmt.Errorf("--sql-file: %w", err)
		}
		d.body["queryText"] = schedule.JSON(sql)
	}
	if d.savedQuery != "" {
		query, err := s.savedQueryID(d.savedQuery)
		if err != nil {
			return nil, fmt.Errorf("--saved-query: %w", err)
		}
		d.body["savedQueryId"] = schedule.JSON(query)
	}
	if d.file != "" && len(d.body) > 0 {
		return nil, errors.New("--file holds the whole schedule, so give no other setting with it")
	}
	return d.body, nil
}

// readText reads a file, or standard input for "-". A byte-order mark and CRLF make no difference to it.
func (s *session) readText(path string) (string, error) {
	from := s.in
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return "", err
		}
		defer file.Close()
		from = file
	}
	return s.unlessInterrupted(func() (string, error) {
		text, err := manifest.ReadText(from)
		if err != nil {
			return "", fmt.Errorf("%s: %w", path, err)
		}
		return string(text), nil
	})
}

func (s *session) savedQueryID(nameOrID string) (uuid.UUID, error) {
	if id, err := uuid.Parse(strings.TrimSpace(nameOrID)); err == nil {
		return id, nil
	}
	query, err := named(s, "saved query", "/saved-queries", nameOrID, "qsched queries", func(v scheduling.SavedQueryView) string { return v.Name })
	return query.ID, err
}
