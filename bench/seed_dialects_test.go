package bench

import "fmt"

// dialect is how a database is seeded.
type dialect struct {
	before, after []string
	// numbers is a table whose column n counts from 0.
	numbers func(count int) string
	hex     func(number string, digits int) string
	spellID func(milliseconds, random string) string
	asID    func(text string) string
	// load runs an insert in the quickest way.
	load func(table, insert string) []string
}

var postgresSeeding = dialect{
	before: []string{`SET maintenance_work_mem = '1GB'`, `SET work_mem = '512MB'`, `SET enable_mergejoin = off`},
	// Autovacuum would have been over a store of this age.
	after:   []string{`VACUUM (FREEZE, ANALYZE)`, `CHECKPOINT`},
	numbers: func(count int) string { return fmt.Sprintf(`generate_series(0::bigint, %d) AS numbers (n)`, count-1) },
	hex: func(number string, digits int) string {
		return fmt.Sprintf(`lpad(to_hex(%s), %d, '0')`, number, digits)
	},
	spellID: func(milliseconds, random string) string {
		return fmt.Sprintf(`encode(int8send((%s) * 65536 + 28672) || int8send((%s) | (1::bigint << 63)), 'hex')`, milliseconds, random)
	},
	asID: func(text string) string { return `(` + text + `)::uuid` },
	load: loadPostgres,
}

// loadPostgres builds indexes and checks references after the rows are in, and not row by row.
// Executions grow into the room that their pages were left, so old ones are packed twice as close as new ones.
func loadPostgres(table, insert string) []string {
	return []string{fmt.Sprintf(`DO $$ DECLARE
		removals text[]; returns text[]; step text;
	BEGIN
		SELECT array_agg(removal ORDER BY rank), array_agg(return ORDER BY rank DESC) INTO removals, returns FROM (
			SELECT (contype <> 'f')::int, format('ALTER TABLE %%s DROP CONSTRAINT %%I', conrelid::regclass, conname),
				format('ALTER TABLE %%s ADD CONSTRAINT %%I %%s', conrelid::regclass, conname, pg_get_constraintdef(oid))
			FROM pg_constraint WHERE '%[1]s'::regclass IN (conrelid, confrelid) AND contype IN ('f', 'p', 'u')
			UNION ALL SELECT 1, format('DROP INDEX %%s', indexrelid::regclass), pg_get_indexdef(indexrelid)
			FROM pg_index WHERE indrelid = '%[1]s'::regclass AND indexrelid NOT IN (SELECT conindid FROM pg_constraint)
			UNION ALL SELECT 1, 'ALTER TABLE executions SET (fillfactor = 80)', format('ALTER TABLE executions SET (%%s)', array_to_string(reloptions, ','))
			FROM pg_class WHERE relname = '%[1]s' AND relname = 'executions') AS steps (rank, removal, return);
		FOREACH step IN ARRAY removals LOOP EXECUTE step; END LOOP;
		%[2]s;
		FOREACH step IN ARRAY returns LOOP EXECUTE step; END LOOP;
	END $$`, table, insert)}
}

var sqliteSeeding = dialect{
	before: []string{`PRAGMA journal_mode = OFF`, `PRAGMA synchronous = OFF`, `PRAGMA cache_size = -1000000`},
	after:  []string{`PRAGMA journal_mode = WAL`},
	numbers: func(count int) string {
		return fmt.Sprintf(`(WITH RECURSIVE numbers (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers LIMIT %d) SELECT n FROM numbers)`, count)
	},
	hex: func(number string, digits int) string { return fmt.Sprintf(`printf('%%0%dx', %s)`, digits, number) },
	spellID: func(milliseconds, random string) string {
		return fmt.Sprintf(`printf('%%08x-%%04x-7000-8000-0000%%08x', (%[1]s) >> 16, (%[1]s) & 65535, %[2]s)`, milliseconds, random)
	},
	asID: func(text string) string { return text },
	load: func(_, insert string) []string { return []string{insert} },
}
