package repository

import (
	"context"
	"database/sql"
	"encoding/json"
	"slices"
	"strings"

	"qsched/service/schedule"
	"qsched/service/secret"
)

// Resealing counts the rows that [Store.Reseal] changed, and those with a secret that no key opens.
type Resealing struct{ Changed, Unreadable int }

// sealedColumn is a column whose values may hold sealed text.
type sealedColumn struct {
	table, name string
	// key is the table's primary key, scope is an expression for what its secrets are bound to, and holding picks the rows that have any.
	key            []string
	scope, holding string
	binary         bool
	secrets        func(scope, value string) ([]secret.Sealed, error)
}

type sealedRow struct {
	key   []any
	scope string
	// value is null if it holds no secret.
	value sql.NullString
}

const resealBatch = 400

// Reseal has every tenant's stored secrets encrypted with the box's active key, in small transactions. It is safe to repeat.
func (s *Store) Reseal(ctx context.Context, box *secret.Box, inWorkflow func(*schedule.Workflow) ([]secret.Sealed, error)) (Resealing, error) {
	whole := func(scope, value string) ([]secret.Sealed, error) {
		return []secret.Sealed{{Scope: scope, Text: value}}, nil
	}
	var tally Resealing
	for _, column := range []sealedColumn{
		{table: "data_sources", name: "sealed_url", key: []string{"tenant_id", "name"}, scope: "tenant_id", holding: "TRUE", secrets: whole},
		{table: "requests", name: "reply", key: []string{"key"}, scope: "key", holding: "TRUE", binary: true, secrets: whole},
		{
			table: "schedule_revisions", name: "definition", key: []string{"schedule_id", "revision"},
			scope: "COALESCE((SELECT tenant_id FROM schedule_states WHERE id = schedule_id), '')", holding: `definition LIKE '%"sealedUrl"%'`,
			secrets: inDocument(func(tenant string, d *schedule.Definition) ([]secret.Sealed, error) {
				return inWebhooks(tenant, d.Notify.Webhooks...), nil
			}),
		},
		{
			table: "deliveries", name: "webhook", key: []string{"id"}, scope: "tenant_id", holding: `webhook LIKE '%"sealedUrl"%'`,
			secrets: inDocument(func(tenant string, w *schedule.Webhook) ([]secret.Sealed, error) { return inWebhooks(tenant, *w), nil }),
		},
		{
			table: "workflow_versions", name: "document", key: []string{"id", "version"}, scope: "tenant_id", holding: "TRUE",
			secrets: inDocument(func(_ string, w *schedule.Workflow) ([]secret.Sealed, error) { return inWorkflow(w) }),
		},
	} {
		if err := s.resealColumn(ctx, box, column, &tally); err != nil {
			return tally, err
		}
	}
	return tally, nil
}

func inDocument[T any](find func(scope string, document *T) ([]secret.Sealed, error)) func(scope, value string) ([]secret.Sealed, error) {
	return func(scope, value string) ([]secret.Sealed, error) {
		var document T
		if err := json.Unmarshal([]byte(value), &document); err != nil {
			return nil, err
		}
		return find(scope, &document)
	}
}

func inWebhooks(tenant string, webhooks ...schedule.Webhook) (secrets []secret.Sealed) {
	for _, w := range webhooks {
		secrets = append(secrets, secret.Sealed{Scope: tenant, Text: w.SealedURL}, secret.Sealed{Scope: tenant, Text: w.SealedSecret})
	}
	return secrets
}

func (s *Store) resealColumn(ctx context.Context, box *secret.Box, column sealedColumn, tally *Resealing) error {
	var after []any
	for {
		rows, err := column.read(ctx, s, after)
		if err != nil || len(rows) == 0 {
			return err
		}
		after = rows[len(rows)-1].key
		if rows = slices.DeleteFunc(rows, func(row sealedRow) bool { return !row.value.Valid }); len(rows) == 0 {
			continue
		}
		if err := s.transact(ctx, func(tx *Store) error { return column.reseal(ctx, tx, box, rows, tally) }); err != nil {
			return err
		}
	}
}

func (c sealedColumn) reseal(ctx context.Context, tx *Store, box *secret.Box, rows []sealedRow, tally *Resealing) error {
	for _, row := range rows {
		resealed, whole := c.resealed(box, row)
		if !whole {
			tally.Unreadable++
		}
		changed, err := c.replace(ctx, tx, row, resealed)
		if err != nil {
			return err
		}
		tally.Changed += int(changed)
	}
	return nil
}

// resealed swaps the sealed texts alone, so that a document keeps all else, byte for byte.
func (c sealedColumn) resealed(box *secret.Box, row sealedRow) (value string, whole bool) {
	secrets, err := c.secrets(row.scope, row.value.String)
	value, whole = row.value.String, err == nil
	for _, old := range secrets {
		if text, err := box.Reseal(old); err == nil {
			value = strings.ReplaceAll(value, old.Text, text)
		} else {
			whole = false
		}
	}
	return value, whole
}

// compareKey is a condition on the whole key, with an argument for each of its columns.
func (c sealedColumn) compareKey(operator string) string {
	return "(" + strings.Join(c.key, ", ") + ") " + operator + " (?" + strings.Repeat(", ?", len(c.key)-1) + ")"
}

// read pages through every row, since a search for the few that hold secrets could outlast a statement's time.
func (c sealedColumn) read(ctx context.Context, s *Store, after []any) (found []sealedRow, err error) {
	key, where := strings.Join(c.key, ", "), ""
	if after != nil {
		where = " WHERE " + c.compareKey(">")
	}
	query := `SELECT ` + c.scope + `, CASE WHEN ` + c.holding + ` THEN ` + c.name + ` END, ` + key + ` FROM ` + c.table + where + ` ORDER BY ` + key + ` LIMIT ?`
	err = s.query(ctx, query, append(after, resealBatch), func(rows *sql.Rows) error {
		row := sealedRow{key: make([]any, len(c.key))}
		targets := []any{&row.scope, &row.value}
		for i := range row.key {
			targets = append(targets, &row.key[i])
		}
		err := rows.Scan(targets...)
		found = append(found, row)
		return err
	})
	return found, err
}

// replace leaves alone a row that has been edited since it was read.
func (c sealedColumn) replace(ctx context.Context, s *Store, row sealedRow, value string) (int64, error) {
	if value == row.value.String {
		return 0, nil
	}
	args := []any{value, row.value.String}
	if c.binary {
		args = []any{[]byte(value), []byte(row.value.String)}
	}
	return s.exec(ctx, `UPDATE `+c.table+` SET `+c.name+` = ? WHERE `+c.name+` = ? AND `+c.compareKey("="), append(args, row.key...)...)
}

// ForgetDefinitions has definitions read anew, for when their secrets have been resealed.
func (s *Store) ForgetDefinitions() { s.definitions.clear() }
