package conductor

import (
	"encoding/json"
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"qsched/service/input"
	"qsched/service/schedule"
	"qsched/service/scheduling"
)

// members is a JSON object whose values are passed on as they are.
type members = map[string]json.RawMessage

// decode blames the first field that is of the wrong type.
func decode(bad *schedule.FieldErrors, prefix string, object []byte, into any) {
	err := json.Unmarshal(object, into)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		bad.Addf(prefix+mismatch.Field, "it cannot be a JSON %s", strings.Fields(mismatch.Value)[0])
	} else if err != nil {
		bad.Addf(strings.TrimSuffix(prefix+"body", ".body"), "a field that takes a number holds other text")
	}
}

var blank = regexp.MustCompile(`^(null|false|0|-1|"0?"|\{\s*\}|\[\s*\])$`)

// refuseFeatures blames each of the named fields that asks for something, as against holding its default.
func refuseFeatures(bad *schedule.FieldErrors, prefix string, object []byte, names ...string) {
	for name, value := range input.Members(object) {
		if slices.Contains(names, name) && !blank.Match(value) {
			bad.Addf(prefix+name, "qsched does not support %s; remove it", name)
		}
	}
}

// whole reads a number that may have come in quotes. One that is absent is 0.
func whole(bad *schedule.FieldErrors, field string, given json.Number, most int64) int64 {
	if given == "" {
		return 0
	}
	number, err := given.Int64()
	if err != nil {
		bad.Addf(field, "it must be a whole number, not %q", input.Excerpt(given.String()))
	}
	return input.Within(bad, field, &number, 0, 0, most)
}

// maxInt is the largest of Conductor's whole numbers, other than times.
const maxInt = math.MaxInt32

// lastMillis is the end of the year 9999.
const lastMillis = 253_402_300_799_999

// instant reads epoch milliseconds, of which 0 means no time.
func instant(bad *schedule.FieldErrors, field string, given json.Number) scheduling.Time {
	if millis := whole(bad, field, given, lastMillis); millis > 0 {
		return scheduling.Time(time.UnixMilli(millis))
	}
	return scheduling.Time{}
}

// millis is empty for no time.
func millis(t scheduling.Time) json.Number {
	if time.Time(t).IsZero() {
		return ""
	}
	return json.Number(strconv.FormatInt(time.Time(t).UnixMilli(), 10))
}

func (c *call) flag(bad *schedule.FieldErrors, name string) *bool {
	if c.http.Query(name) == "" {
		return nil
	}
	on, err := strconv.ParseBool(strings.ToLower(c.http.Query(name)))
	if err != nil {
		bad.Addf(name, "it must be true or false")
	}
	return &on
}

// freeText is empty for Conductor's "everything".
func (c *call) freeText() string { return strings.Trim(c.http.Query("freeText"), "* ") }

type searchResult[T any] struct {
	TotalHits int64 `json:"totalHits"`
	Results   []T   `json:"results"`
}

func resultOf[View, T any](hits schedule.Hits[View], translate func(View) T) searchResult[T] {
	result := searchResult[T]{TotalHits: hits.Total, Results: make([]T, len(hits.Items))}
	for i, item := range hits.Items {
		result.Results[i] = translate(item)
	}
	return result
}
