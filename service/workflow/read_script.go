package workflow

import (
	"regexp"
	"strings"

	"qsched/service/schedule"
	"qsched/service/workflow/script"
)

var (
	scriptWord = regexp.MustCompile(`\w+`)
	// ownSteps finds a script that has a variable of that name.
	ownSteps = regexp.MustCompile(`\bsteps\s*[=,)]`)
	// scriptStep finds only the plain uses, as in steps.load.rowCount.
	scriptStep = regexp.MustCompile(`(?:^|[^\w.$'"])steps\.([A-Za-z_]\w*)\.`)
)

func (r *reader) script(field, source string) {
	if len(source) > maxScriptBytes {
		r.blame(field, "it has %d bytes, and the limit is %d; shorten it", len(source), maxScriptBytes)
		return
	}
	if source == "" || r.fatal != nil {
		return
	}
	if err := script.Check(r.ctx, source); script.IsFault(err) {
		r.blame(field, "%s%s", strings.Replace(err.Error(), "the script failed with", "it is not valid JavaScript:", 1), scriptMend(source))
	} else if err != nil {
		r.fatal = &schedule.Error{Code: schedule.Unavailable, Message: "the workflow's scripts could not be checked in time; try again", Cause: err}
	}
	for _, word := range scriptWord.FindAllString(source, -1) {
		r.note(word)
	}
	if ownSteps.MatchString(source) {
		return
	}
	for _, name := range r.finished {
		if strings.ContainsAny(name, "-. ") && mentions(source, "steps."+name) > 0 {
			r.blame(field, "JavaScript cannot have that name after a dot; write steps[%q]", name)
		}
	}
	for _, use := range scriptStep.FindAllStringSubmatch(source, -1) {
		r.refer(field, use[1])
	}
}

// scriptMend names the usual cause of a syntax error.
func scriptMend(source string) string {
	switch source = strings.TrimSpace(source); {
	case strings.Contains(source, "{{"):
		return "; name values without the braces, as in steps.load.rowCount > 0"
	case strings.HasPrefix(source, "{"):
		return "; put an object in parentheses, as in ({a: 1})"
	case mentions(source, "return") > 0:
		return "; its value is that of its last expression, with no return"
	default:
		return ""
	}
}
