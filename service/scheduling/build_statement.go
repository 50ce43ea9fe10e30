package scheduling

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"qsched/service/input"
	"qsched/service/schedule"
	"qsched/service/sqltext"
)

// statement returns a statement with the access that its SQL implies, and its source, which is nil if the draft is at fault.
func (b *builder) statement(draft *StatementDraft, zone *time.Location) (schedule.Statement, *schedule.Source) {
	s, sqlField := schedule.Statement{SQL: draft.QueryText, Access: schedule.Read}, draft.sqlField()
	var preferred schedule.EngineType
	switch {
	case draft.QueryText != "" && draft.SavedQueryID != "":
		b.bad.Addf("savedQueryId", "give it or queryText, not both")
	case draft.SavedQueryID != "":
		if saved := b.savedQuery(draft.SavedQueryID); saved != nil {
			s.SQL, s.SavedQuery, s.Defaults, preferred = saved.SQL, saved.ID, saved.Parameters, saved.Engine
			b.refuseUndeclared(draft.Parameters, saved)
		}
	}

	source := b.source(draft, &s, preferred)
	s.Session = schedule.Session{
		Catalog: input.Line(&b.bad, "catalog", draft.Catalog, maxID),
		Schema:  input.Line(&b.bad, "schema", draft.Schema, maxID),
	}
	if len(draft.SessionProperties) > 0 {
		s.Session.Properties = map[string]string{}
	}
	for name, value := range draft.SessionProperties {
		s.Session.Properties[name] = string(value)
	}
	b.checkSession(source, s.Session)

	s.Parameters = draft.Parameters.values(&b.bad, s.Defaults, zone, false)
	if parsed := b.parseSQL(sqlField, s.SQL, s.Engine, s.Parameters, s.Defaults); parsed != nil {
		if s.Names = parsed.Names(); parsed.Writes() {
			s.Access = schedule.Write
		}
		b.unknownVerb = parsed.UnknownVerb()
		b.checkNames(sqlField, s)
		b.refuseUnused(s)
	}
	return s, source
}

func (b *builder) checkSession(source *schedule.Source, session schedule.Session) {
	if source != nil && (session.Catalog != "" || session.Schema != "" || session.Properties != nil) {
		for _, blame := range b.Executor.Check(source, session) {
			b.bad.Addf(blame.Field, "%s", blame.Message)
		}
	}
}

// sqlField is the field that supplies the SQL.
func (d *StatementDraft) sqlField() string {
	if d.QueryText == "" && d.SavedQueryID != "" {
		return "savedQueryId"
	}
	return "queryText"
}

func unknownVerb(word string) string {
	return fmt.Sprintf("%q does not start any known statement%s", input.Excerpt(word), input.DidYouMean(word, sqltext.Verbs))
}

// refuseUndeclared keeps a misspelt parameter from leaving the default in force.
func (b *builder) refuseUndeclared(given Parameters, saved *schedule.SavedQuery) {
	declared := slices.Sorted(maps.Keys(saved.Parameters))
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if _, ok := saved.Parameters[strings.ToLower(name)]; !ok && len(b.bad) < input.MaxComplaints {
			b.bad.Addf("parameters."+input.Excerpt(name), "the saved query declares no such parameter%s", cmp.Or(input.DidYouMean(name, declared), "; remove it"))
		}
	}
}

// refuseUnused keeps a patch that misspells a parameter from leaving the old value in force.
func (b *builder) refuseUnused(s schedule.Statement) {
	used := slices.DeleteFunc(slices.Clone(s.Names), func(name string) bool { return slices.Contains(schedule.BuiltInNames, name) })
	if len(used) == 0 || s.SavedQuery != uuid.Nil {
		return
	}
	for _, given := range slices.Sorted(maps.Keys(b.patched)) {
		name := strings.ToLower(given)
		_, is := s.Parameters[name]
		if _, was := b.old.Statement.Parameters[name]; is && !was && !slices.Contains(used, name) && len(b.bad) < input.MaxComplaints {
			b.bad.Addf("parameters."+input.Excerpt(given), "the SQL has no {{%s}}%s", input.Excerpt(name),
				cmp.Or(input.DidYouMean(name, used), "; it uses "+input.Excerpt(strings.Join(used, ", "))))
		}
	}
}

func (b *builder) savedQuery(id string) *schedule.SavedQuery {
	if b.saved != nil {
		return b.saved
	}
	parsed, err := uuid.Parse(strings.TrimSpace(id))
	if err != nil {
		b.bad.Addf("savedQueryId", "it must be the id of a saved query, not %q", input.Excerpt(id))
		return nil
	}
	saved, err := b.Store.SavedQuery(b.ctx, b.tenant.ID, parsed)
	b.found(err, "savedQueryId", "; GET /v1/saved-queries lists them")
	return saved
}

// defaultEngine is the one for a draft that names none.
func (s *Service) defaultEngine(tenant schedule.TenantID) schedule.EngineType {
	_, hasTrino := s.Executor.Default(tenant, schedule.DefaultSource(schedule.Trino))
	if _, hasDuckDB := s.Executor.Default(tenant, schedule.DefaultSource(schedule.DuckDB)); hasDuckDB && !hasTrino {
		return schedule.DuckDB
	}
	return schedule.Trino
}

// source sets the statement's engine and data source. The engine is fixed on saving, so an edit that names none keeps it.
func (b *builder) source(draft *StatementDraft, s *schedule.Statement, preferred schedule.EngineType) *schedule.Source {
	named := input.Choice(&b.bad, "engineType", draft.EngineType, "", schedule.EngineTypes...)
	s.DataSource = input.Line(&b.bad, "dataSource", draft.DataSource, maxName)
	if old := b.old.Statement; draft.EngineType == "" && s.DataSource == "" && old.Workflow == nil {
		preferred, s.DataSource = cmp.Or(old.Engine, preferred), old.DataSource
	}
	s.Engine = cmp.Or(named, preferred, b.defaultEngine(b.tenant.ID))
	if b.bad.Has("engineType", "dataSource") {
		return nil
	}
	if s.DataSource == "" {
		source, ok := b.Executor.Default(b.tenant.ID, s.Source())
		if !ok {
			b.bad.Addf("engineType", "%s", noDefaultSource(s.Engine))
		}
		return source
	}
	source, err := b.sourceNamed(b.ctx, b.tenant.ID, s.DataSource)
	if !b.found(err, "dataSource", "") {
		return nil
	}
	if s.Engine = source.Engine; named != "" && named != source.Engine {
		b.bad.Addf("engineType", "the data source %q is %s, not %s; leave engineType out", s.DataSource, source.Engine, named)
	}
	return source
}

func noDefaultSource(engine schedule.EngineType) string {
	const own = "name a dataSource, which an admin adds with POST /v1/data-sources"
	switch engine {
	case schedule.DuckDB:
		return "DUCKDB is only for embedded mode (QSCHED_DATABASE_URL unset), in a build with cgo; choose another engine"
	case schedule.Trino:
		return "TRINO has no default source, as QSCHED_TRINO_URL is not set; have the operator set it, or " + own
	default:
		return string(engine) + " has no default source; " + own
	}
}

// parsedSQL holds one text as each engine reads it, so that a saved query is not parsed again for each of its schedules.
type parsedSQL map[schedule.EngineType]*sqltext.Statement

func (p parsedSQL) in(engine schedule.EngineType, sql string) (_ *sqltext.Statement, err error) {
	if p[engine] == nil {
		p[engine], err = sqltext.Parse(sqltext.Dialect(engine), sql)
	}
	return p[engine], err
}

// parseSQL returns nil if the SQL is at fault, or was never found.
func (b *builder) parseSQL(field, sql string, engine schedule.EngineType, declared ...map[string]schedule.Value) *sqltext.Statement {
	switch {
	case b.bad.Has("queryText", "savedQueryId"):
		return nil
	case strings.TrimSpace(sql) == "":
		b.bad.Addf(field, "it is required: the SQL to run")
		return nil
	case int64(len(sql)) > b.Limits.SQLBytes:
		b.fatal = schedule.FieldErrorf(schedule.TooLarge, field, "it has %d bytes, and the limit is %d (QSCHED_MAX_SQL_BYTES); shorten it, perhaps with a view", len(sql), b.Limits.SQLBytes)
		return nil
	}
	parsed, err := b.parsed.in(engine, sql)
	if err == nil && sql != b.old.Statement.SQL {
		err = parsed.PasteFault()
	}
	if err != nil {
		b.bad.Addf(field, "%v", err)
		return nil
	}
	known := knownNames(declared...)
	for _, name := range parsed.QuotedNames() {
		if slices.Contains(known, name) {
			b.bad.Addf(field, "{{%s}} is inside quotes, where it would stay as it is; remove the quotes, as it is sent as a typed value (join it to text with concat)", name)
		}
	}
	return parsed
}

func knownNames(declared ...map[string]schedule.Value) []string {
	known := slices.Clone(schedule.BuiltInNames)
	for _, values := range declared {
		known = append(known, slices.Sorted(maps.Keys(values))...)
	}
	return known
}

func (b *builder) checkNames(field string, s schedule.Statement) {
	for _, name := range s.Names {
		_, given := s.Parameters[name]
		fallback, declared := s.Defaults[name]
		switch {
		case given || declared && !fallback.Unset || slices.Contains(schedule.BuiltInNames, name):
		case s.SavedQuery != uuid.Nil:
			b.bad.Addf("parameters", "the saved query needs a value for {{%s}}; add it", name)
			return
		default:
			b.bad.Addf(field, "{{%s}} is not in parameters and is not built in%s", input.Excerpt(name), cmp.Or(input.DidYouMean(name, knownNames(s.Parameters)), "; add it to parameters"))
			return
		}
	}
}
