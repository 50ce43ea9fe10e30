package input

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// synonyms are what other schedulers call our fields.
var synonyms = map[string]string{
	"sql": "queryText", "query": "queryText", "statement": "queryText",
	"cron": "cronExpression", "schedule": "cronExpression",
	"enabled": "paused", "active": "paused",
	"tz": "timezone", "params": "parameters", "recipients": "notificationEmails",
}

// DidYouMean returns the end of a sentence that names the nearest known word, or nothing if none is near.
func DidYouMean(word string, known []string) string {
	if nearest := Nearest(word, known); nearest != "" {
		return "; did you mean " + nearest + "?"
	}
	return ""
}

// Nearest returns the known word that another is most likely a slip for, or nothing if none is near.
func Nearest(word string, known []string) string {
	word = squash(Excerpt(word))
	nearest, least := "", far
	for _, candidate := range known {
		if d := distance(word, squash(candidate)); d < least {
			nearest, least = candidate, d
		}
	}
	if synonym, ok := synonyms[word]; ok && least > 0 && slices.Contains(known, synonym) {
		nearest = synonym
	}
	return nearest
}

const far = math.MaxInt

// distance counts the slips that would turn a candidate into the word. It is far if they are over a third of the word.
func distance(word, candidate string) int {
	if len(word) > 2 && strings.Contains(candidate, word) {
		return min(len(candidate)-len(word), 2) // "timeout" is near to "timeoutSeconds"
	}
	slips := levenshtein.ComputeDistance(word, candidate)
	if slips == 2 && slices.Equal(sortedLetters(word), sortedLetters(candidate)) {
		slips = 1 // two letters are swapped
	}
	if slips > (len(word)+1)/3 {
		return far
	}
	return slips
}

func sortedLetters(word string) []rune { return slices.Sorted(slices.Values([]rune(word))) }

func noSuchField(name string, known []string) string {
	return "there is no such field" + cmp.Or(DidYouMean(name, known), "; /openapi.yaml lists the fields")
}
