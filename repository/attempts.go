package repository

import (
	"encoding/json"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"qsched/service/schedule"
)

// attemptsColumn holds a JSON list. Most executions have one attempt that adds nothing to their own times but its node,
// and then it holds just that, after nodeMark: a row that grows little stays on its page, and touches no index.
// It must be read after those times.
var attemptsColumn = newColumn("attempts", self[executionRow], codec[executionRow, pgtype.Text]{
	sqlType: "text",
	target: func(e *executionRow) any {
		return scanInto[string](func(stored string) error {
			if node, plain := strings.CutPrefix(stored, nodeMark); plain {
				e.Attempts = []schedule.Attempt{plainAttempt(e, node)}
				return nil
			}
			return json.Unmarshal([]byte(stored), &e.Attempts)
		})
	},
	wire: func(e *executionRow) pgtype.Text {
		switch {
		case e.Attempts == nil:
			return pgtype.Text{}
		case len(e.Attempts) == 1 && e.Attempts[0] == plainAttempt(e, e.Attempts[0].Node):
			return pgtype.Text{String: nodeMark + e.Attempts[0].Node, Valid: true}
		default:
			return pgtype.Text{String: string(schedule.JSON(e.Attempts)), Valid: true}
		}
	},
	appendJSON: appendText,
})

const nodeMark = "@"

func plainAttempt(e *executionRow, node string) schedule.Attempt {
	return schedule.Attempt{Node: node, StartedAt: e.StartedAt, FinishedAt: e.FinishedAt}
}
