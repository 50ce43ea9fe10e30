package manifest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/tidwall/gjson"

	"qsched/service/input"
	"qsched/service/schedule"
)

// Section is one of the lists of an export or import.
type Section = string

// The sections.
const (
	Schedules    Section = "schedules"
	SavedQueries Section = "savedQueries"
	Workflows    Section = "workflows"
	Calendars    Section = "calendars"
)

var sections = []Section{Schedules, SavedQueries, Workflows, Calendars}

const (
	sectionsHint = "a document holds schedules, savedQueries, workflows and calendars, each a list"
	notAList     = `it must be a list: items in brackets, or each after "- "`
)

// sectionFor returns no section for a key that starts with x-, which is a place to keep anchors.
func sectionFor(key string) (Section, error) {
	for _, section := range sections {
		if input.SameWord(key, section) {
			return section, nil
		}
	}
	if strings.HasPrefix(strings.ToLower(key), "x-") {
		return "", nil
	}
	return "", errors.New("there is no such section" + cmp.Or(input.DidYouMean(key, sections), "; "+sectionsHint))
}

// Lists holds each section of a document as a JSON array.
type Lists map[Section]gjson.Result

// Split reads one YAML or JSON document. An error is coded.
func Split(document []byte) (Lists, error) {
	body, err := ToJSON(document)
	if err != nil {
		return nil, err
	}
	lists := Lists{}
	var bad schedule.FieldErrors
	if root := gjson.ParseBytes(body); root.IsObject() {
		root.ForEach(func(key, list gjson.Result) bool {
			switch section, err := sectionFor(key.Str); {
			case err != nil:
				bad.Addf(input.Excerpt(key.Str), "%v", err)
			case section == "":
			case lists[section].Exists():
				bad.Addf(section, "it is given twice; keep one")
			case !list.IsArray() && list.Type != gjson.Null:
				bad.Addf(section, notAList)
			default:
				lists[section] = list
			}
			return len(bad) < input.MaxComplaints
		})
	}
	if len(lists)+len(bad) == 0 {
		return nil, schedule.Errorf(schedule.Unreadable, "there is nothing to import; %s", sectionsHint)
	}
	return lists, bad.As(schedule.Invalid)
}

// Item is one entry of a section.
type Item struct {
	// Path is such as schedules[3].
	Path string
	JSON []byte
}

// Items returns an iterator over a section.
func (l Lists) Items(section Section) iter.Seq[Item] {
	return func(yield func(Item) bool) {
		if list := l[section]; list.IsArray() {
			list.ForEach(func(index, item gjson.Result) bool {
				return yield(Item{Path: fmt.Sprintf("%s[%d]", section, index.Int()), JSON: []byte(item.Raw)})
			})
		}
	}
}

// Format is a way to write a document.
type Format string

// The formats.
const (
	JSON Format = "json"
	YAML Format = "yaml"
)

// Writer writes a document an item at a time. A section with no items is left out.
type Writer struct {
	To      io.Writer
	Format  Format
	section Section
}

// Add writes an item, which is JSON. The items of a section must come together.
func (w *Writer) Add(section Section, item []byte) error {
	spell := w.spellJSON
	if w.Format == YAML {
		spell = w.spellYAML
	}
	text, err := spell(section, item)
	if w.section = section; err == nil {
		_, err = w.To.Write(text)
	}
	return err
}

func (w *Writer) spellYAML(section Section, item []byte) ([]byte, error) {
	text, err := ToYAML(fmt.Appendf(nil, `{%q:[%s]}`, section, item))
	if w.section == section {
		text = bytes.TrimPrefix(text, []byte(section+":\n"))
	}
	if w.section != "" {
		text = append([]byte("\n"), text...)
	}
	return text, err
}

func (w *Writer) spellJSON(section Section, item []byte) ([]byte, error) {
	var text bytes.Buffer
	switch w.section {
	case section:
		text.WriteString(",\n    ")
	case "":
		fmt.Fprintf(&text, "{\n  %q: [\n    ", section)
	default:
		fmt.Fprintf(&text, "\n  ],\n  %q: [\n    ", section)
	}
	err := json.Indent(&text, item, "    ", "  ")
	return text.Bytes(), err
}

// Close ends the document.
func (w *Writer) Close() error {
	var ending string
	switch {
	case w.Format == YAML && w.section == "":
		ending = Schedules + ": []\n"
	case w.Format == YAML:
	case w.section == "":
		ending = `{"` + Schedules + `": []}` + "\n"
	default:
		ending = "\n  ]\n}\n"
	}
	_, err := io.WriteString(w.To, ending)
	return err
}
