package sqldb

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"qsched/service/schedule"
	"qsched/service/sqltext"
)

// valueForm is what a session property's value has to look like.
type valueForm struct {
	pattern *regexp.Regexp
	example string
}

var (
	wholeNumber = valueForm{regexp.MustCompile(`^[0-9]{1,19}$`), "a whole number"}
	onOrOff     = valueForm{regexp.MustCompile(`^(?i:on|off|true|false)$`), "on or off"}
)

// dialect is what an engine accepts in a query.
type dialect struct {
	syntax sqltext.Dialect
	// properties are the settings that a schedule may change.
	properties map[string]valueForm
}

// CheckSession implements schedule.Engine.
func (d dialect) CheckSession(session schedule.Session) schedule.FieldErrors {
	var bad schedule.FieldErrors
	if session.Catalog != "" {
		bad.Addf("catalog", "%s has no catalogs; leave this out, and name the database in the data source's URL", d.syntax)
	}
	if strings.ContainsRune(session.Schema, 0) {
		bad.Addf("schema", "must not hold a NUL character")
	}
	if len(session.Properties) == 0 {
		return bad
	}
	for _, name := range slices.Sorted(maps.Keys(session.Properties)) {
		if form, allowed := d.properties[strings.ToLower(name)]; !allowed {
			bad.Addf("sessionProperties", "%q is not allowed; %s allows %s",
				name, d.syntax, strings.Join(slices.Sorted(maps.Keys(d.properties)), ", "))
		} else if !form.pattern.MatchString(session.Properties[name]) {
			bad.Addf("sessionProperties", "%s must be %s", name, form.example)
		}
	}
	return bad
}

// parse refuses a query that could not be sent.
func (d dialect) parse(query schedule.Query) (*sqltext.Statement, *schedule.Failure) {
	if err := d.CheckSession(query.Session).As(schedule.Invalid); err != nil {
		return nil, invalid("%v", err)
	}
	statement, err := sqltext.Parse(d.syntax, query.SQL)
	if err != nil {
		return nil, invalid("%v", err)
	}
	for _, name := range statement.Names() {
		if _, given := query.Values[name]; !given {
			return nil, invalid("{{%s}} has no value", name)
		}
	}
	return statement, nil
}
