// Command bare is the least that an API on gin and PostgreSQL can do: one query for each request, with no token, rule or check.
// It reads qsched's own tables, and takes a listen address and a database URL.
package main

import (
	"context"
	"encoding/json"
	"log"
	"net/http"
	"os"

	"github.com/gin-gonic/gin"
	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

type schedule struct {
	ID, Status string
	NextSlot   *int64
	Definition json.RawMessage
}

type execution struct {
	ID, Status                         string
	ScheduledAt, StartedAt, FinishedAt *int64
	Attempts                           *string
}

const selectSchedules = `SELECT st.id, st.status, st.next_slot, r.definition
	FROM schedule_states st JOIN schedule_revisions r ON r.schedule_id = st.id AND r.revision = st.revision `

func main() {
	pool, err := pgxpool.New(context.Background(), os.Args[2])
	if err == nil {
		_, err = pool.Exec(context.Background(), `CREATE TABLE IF NOT EXISTS bare (id uuid PRIMARY KEY, body text NOT NULL)`)
	}
	if err != nil {
		log.Fatal(err)
	}
	gin.SetMode(gin.ReleaseMode)
	router := gin.New()
	router.GET("/readyz", func(*gin.Context) {})
	router.GET("/v1/schedules/:id", func(c *gin.Context) {
		answer[schedule](c, pool, selectSchedules+`WHERE st.id = $1`, c.Param("id"))
	})
	router.GET("/v1/schedules", func(c *gin.Context) {
		answer[schedule](c, pool, selectSchedules+`JOIN (SELECT id, name_key FROM schedules WHERE tenant_id = $1 ORDER BY name_key LIMIT 100) AS s
			ON s.id = st.id ORDER BY s.name_key`, c.GetHeader("X-Tenant-ID"))
	})
	router.GET("/v1/schedules/:id/executions", func(c *gin.Context) {
		answer[execution](c, pool, `SELECT id, status, scheduled_at, started_at, finished_at, attempts FROM executions
			WHERE schedule_id = $1 ORDER BY id DESC LIMIT 100`, c.Param("id"))
	})
	router.POST("/v1/schedules", func(c *gin.Context) {
		body, _ := c.GetRawData()
		answer[struct{ ID string }](c, pool, `INSERT INTO bare VALUES ($1, $2) RETURNING id`, uuid.Must(uuid.NewV7()).String(), body)
	})
	log.Fatal(router.Run(os.Args[1]))
}

func answer[Row any](c *gin.Context, pool *pgxpool.Pool, query string, args ...any) {
	rows, _ := pool.Query(c.Request.Context(), query, args...) // CollectRows reports its error
	found, err := pgx.CollectRows(rows, pgx.RowToStructByPos[Row])
	if err != nil || len(found) == 0 {
		c.String(http.StatusInternalServerError, "%d rows: %v", len(found), err)
		return
	}
	c.JSON(http.StatusOK, found)
}
