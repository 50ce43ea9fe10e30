package compose

import (
	"encoding/json"
	"strings"
	"unicode/utf16"

	"qsched/service/schedule"
)

// Slack refuses a whole message if one text is longer than this.
const (
	slackHeaderLength  = 150
	slackFieldLength   = 2000
	slackSectionLength = 3000
	// slackCodeLength leaves room for a code block's fences.
	slackCodeLength = slackSectionLength - len("```\n\n```")
)

type slackMessage struct {
	// Text is shown in notifications, and wherever blocks are not.
	Text   string       `json:"text"`
	Blocks []slackBlock `json:"blocks"`
	// Both stay false, or Slack would fetch the result's link to preview it.
	UnfurlLinks bool `json:"unfurl_links"`
	UnfurlMedia bool `json:"unfurl_media"`
}

type slackBlock struct {
	Type     string      `json:"type"`
	Text     slackText   `json:"text,omitzero"`
	Fields   []slackText `json:"fields,omitempty"`
	Elements []slackText `json:"elements,omitempty"`
}

type slackText struct {
	Type string `json:"type"`
	Text string `json:"text"`
	// Verbatim stops Slack from making mentions and links out of bare words, such as @here.
	Verbatim bool `json:"verbatim,omitempty"`
}

// Slack words a notice for an incoming webhook. The result may be nil.
func Slack(notice schedule.Notice, result *Result, publicURL string) ([]byte, error) {
	v := newStory(notice, result, publicURL).view()
	m := slackMessage{Text: slackEscape(v.Headline, slackSectionLength)}
	m.Blocks = []slackBlock{{Type: "header", Text: plainText(v.Headline, slackHeaderLength)}}
	m.section(plainText(v.Summary, slackSectionLength))
	if v.Problem != nil {
		m.section(markup(codeBlock(v.Problem.Title + "\n" + v.Problem.Message)))
	}
	if v.Result != nil {
		m.result(v.Result, result)
	}
	m.facts(v.Facts)
	m.section(markup("*" + v.NextTitle + "*\n" + slackEscaper.Replace(strings.Join(v.Steps, "\n"))))
	m.links(v.Pages...)
	return json.Marshal(m)
}

func (m *slackMessage) result(shown *shownResult, result *Result) {
	if t := shown.Table; t != nil {
		// Whole rows go until it fits, so that no number is cut.
		for rows := len(t.Lines) - 2; rows > 0 && slackLength(slackEscaper.Replace(t.Text())) >= slackCodeLength; rows-- {
			t = newTable(result, rows)
		}
		m.section(markup(codeBlock(t.Text())))
		m.smallPrint(t.Caption)
	}
	m.section(plainText(shown.Warning, slackSectionLength))
	if shown.Link != nil {
		m.links(*shown.Link)
	}
	m.smallPrint(shown.Notes)
}

func (m *slackMessage) facts(facts []fact) {
	block := slackBlock{Type: "section"}
	for _, f := range facts {
		name := "*" + f.Name + "*\n"
		block.Fields = append(block.Fields, markup(name+slackEscape(f.Value, slackFieldLength-len(name))))
	}
	if len(facts) > 0 {
		m.Blocks = append(m.Blocks, block)
	}
}

func (m *slackMessage) links(links ...link) {
	texts := make([]string, len(links))
	for i, l := range links {
		// Not a button: Slack reports a button's clicks to its app, and warns if the app does not listen.
		texts[i] = "*<" + slackEscaper.Replace(l.URL) + "|" + l.Text + ">*"
	}
	m.section(markup(strings.Join(texts, "  ·  ")))
}

// section and smallPrint leave out empty text, which Slack refuses.
func (m *slackMessage) section(text slackText) {
	if text.Text != "" {
		m.Blocks = append(m.Blocks, slackBlock{Type: "section", Text: text})
	}
}

func (m *slackMessage) smallPrint(text string) {
	if text != "" {
		m.Blocks = append(m.Blocks, slackBlock{Type: "context", Elements: []slackText{plainText(text, slackFieldLength)}})
	}
}

func plainText(text string, limit int) slackText {
	return slackText{Type: "plain_text", Text: slackEscape(text, limit)}
}

// markup takes text in which all that users wrote is already escaped.
func markup(text string) slackText { return slackText{Type: "mrkdwn", Text: text, Verbatim: true} }

// codeBlock alters any fence in the text, as Slack has no way to escape one.
func codeBlock(text string) string {
	return "```\n" + slackEscape(strings.ReplaceAll(text, "```", "'''"), slackCodeLength) + "\n```"
}

// slackEscaper disarms mentions and links, which are all written in angle brackets.
var slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// slackEscape escapes text, and cuts it short of limit without splitting an escape.
func slackEscape(text string, limit int) string {
	var out strings.Builder
	for _, r := range text {
		escaped := slackEscaper.Replace(string(r))
		if limit -= slackLength(escaped); limit < 1 {
			return out.String() + "…"
		}
		out.WriteString(escaped)
	}
	return out.String()
}

// slackLength counts an emoji twice, which is safe however Slack counts characters.
func slackLength(text string) int { return len(utf16.Encode([]rune(text))) }
