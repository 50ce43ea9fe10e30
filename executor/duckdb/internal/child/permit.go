//go:build cgo && (linux || darwin)

package child

import (
	"regexp"

	capi "github.com/duckdb/duckdb-go-bindings"

	"qsched/executor/duckdb/internal/wire"
	"qsched/service/schedule"
)

// These patterns match a pair of tokens. The functions run SQL on a connection of their own, outside the
// read-only transaction, or leave state for later statements, as a secret does. No setting turns them off.
// A read also loses query(), whose text could call them.
const (
	barred = `(json_execute_serialized_sql|(create|destroy|register|deregister)_external_resource(_type)?) \(` +
		`|(create|replace|temp|temporary|persistent) secret`
	barredFromReads = barred + `|query \(`
)

var (
	mayBeBarred = regexp.MustCompile(`(?i)serialized_sql|external_resource|secret|query`)
	// DuckDB's parser takes these for blanks, so its lexer must too.
	unusualBlanks = regexp.MustCompile(`[\p{Z}\p{Cf}]`)
)

// permitWords asks DuckDB's own lexer, so that the same words in a comment or a string pass.
// Its functions are named in full, as a tenant's macros could hide them.
func (s *session) permitWords(request wire.Request) *wire.Error {
	if !mayBeBarred.MatchString(request.SQL) {
		return nil
	}
	pattern, code, why := barredFromReads, schedule.CodeReadOnly, "is not available with READ access"
	if request.Write {
		pattern, code, why = barred, codeNotAllowed, "is not available, as it could affect other statements"
	}
	failure := s.exec(`
		SELECT system.main.error(system.main.replace(pair, ' (', '()') || ' ` + why + `')
		FROM (
			SELECT system.main.trim(word, '"') || ' ' || system.main.lead(word) OVER (ORDER BY start) AS pair
			FROM system.main.sql_tokenize(` + quote(unusualBlanks.ReplaceAllString(request.SQL, " "), `'`) + `)
			WHERE token_type <> 'COMMENT')
		WHERE system.main.regexp_full_match(pair, '` + pattern + `', 'i')`)
	if failure != nil && failure.Code == codeInvalidInput {
		failure.Code = code
	}
	return failure
}

// permitKind refuses a write under read access, and whatever would outlast the session without being data.
func permitKind(prepared capi.PreparedStatement, write bool) *wire.Error {
	kind := capi.PreparedStatementType(prepared)
	switch {
	case kind == capi.StatementTypeSelect, kind == capi.StatementTypeExplain, kind == capi.StatementTypeMulti: // a PIVOT
		return nil
	case !write:
		return wire.Errorf(schedule.Permanent, schedule.CodeReadOnly, "only a query can run with READ access")
	case kind == capi.StatementTypeTransaction:
		return wire.Errorf(schedule.Permanent, codeNotAllowed, "each statement already runs in a transaction of its own")
	case kind == capi.StatementTypeAttach, kind == capi.StatementTypeDetach, kind == capi.StatementTypeLoad,
		kind == capi.StatementTypePragma:
		return wire.Errorf(schedule.Permanent, codeNotAllowed,
			"ATTACH, DETACH, INSTALL, LOAD, IMPORT DATABASE and most pragmas are not available, as they could affect other statements")
	}
	return nil
}
