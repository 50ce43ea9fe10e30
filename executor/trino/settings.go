package trino

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"qsched/service/schedule"
)

// safeProperties choose between plans. None raises a limit on time, memory, scanning or priority.
var safeProperties = []string{
	"dictionary_aggregation",
	"distinct_aggregations_strategy",
	"enable_dynamic_filtering",
	"join_distribution_type",
	"join_reordering_strategy",
	"mark_distinct_strategy",
	"optimize_hash_generation",
	"optimize_metadata_queries",
	"prefer_partial_aggregation",
	"push_aggregation_through_outer_join",
	"redistribute_writes",
	"use_preferred_write_partitioning",
}

var propertyName = regexp.MustCompile(`^([a-z0-9_-]+\.)?[a-z0-9_]+$`)

// maxSettingLength keeps a session's headers within what gateways accept.
const maxSettingLength = 256

// CheckSession implements schedule.Engine.
func (e *Engine) CheckSession(session schedule.Session) schedule.FieldErrors {
	_, bad := e.source.settle(session)
	return bad
}

// settle returns the session as Trino must be told it: with the source's defaults, and names in lower case.
func (s *source) settle(asked schedule.Session) (schedule.Session, schedule.FieldErrors) {
	var bad schedule.FieldErrors
	name := func(field, text, otherwise string) string {
		text = cmp.Or(strings.TrimSpace(text), otherwise)
		if err := checkName(text); err != nil {
			bad.Addf(field, "%v", err)
		}
		return strings.ToLower(text)
	}
	session := schedule.Session{
		Catalog:    name("catalog", asked.Catalog, s.catalog),
		Schema:     name("schema", asked.Schema, s.schema),
		Properties: make(map[string]string, len(asked.Properties)),
	}
	if session.Schema != "" && session.Catalog == "" {
		bad.Addf("schema", "needs a catalog, and the source has no default one")
	}
	for _, key := range slices.Sorted(maps.Keys(asked.Properties)) {
		if err := s.setProperty(session.Properties, key, asked.Properties[key]); err != nil {
			bad.Addf("sessionProperties", "%v", err)
		}
	}
	return session, bad
}

func (s *source) setProperty(properties map[string]string, name, value string) error {
	name, value = strings.ToLower(strings.TrimSpace(name)), strings.TrimSpace(value)
	switch {
	case !slices.Contains(s.properties, name):
		return fmt.Errorf("%.64q is not allowed on this source; these are: %s", name, strings.Join(s.properties, ", "))
	case properties[name] != "":
		return fmt.Errorf("%s is given twice", name)
	case !isWord(value) || len(value) > maxSettingLength:
		return fmt.Errorf("%s needs a value of 1 to %d printable ASCII characters, with no blanks", name, maxSettingLength)
	}
	properties[name] = value
	return nil
}

// checkName refuses a catalog's or a schema's name that a header cannot carry.
func checkName(name string) error {
	if !printable(name) || len(name) > maxSettingLength {
		return fmt.Errorf("must be at most %d printable ASCII characters; give any other name in the SQL itself", maxSettingLength)
	}
	return nil
}
