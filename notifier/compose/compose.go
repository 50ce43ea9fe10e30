// Package compose puts notices into words. The wording is written once, as a view, which each format only lays out.
package compose

import (
	_ "embed"
	"errors"
	"fmt"
	htmltemplate "html/template"
	"strings"
	texttemplate "text/template"

	"qsched/service/schedule"
)

var (
	//go:embed mail.txt.tmpl
	textSource string
	//go:embed mail.html.tmpl
	htmlSource string

	textLayout = texttemplate.Must(texttemplate.New("text").Funcs(texttemplate.FuncMap{"indent": indent}).Parse(textSource))
	htmlLayout = htmltemplate.Must(htmltemplate.New("html").Parse(htmlSource))
)

// Content is what a mail says. Subject is one line.
type Content struct {
	Subject, Text, HTML string
	// FileName names the attachment, if there is one.
	FileName string
}

// Mail words a notice. The result may be nil. publicURL, without a final slash, is where its reader reaches the console.
func Mail(notice schedule.Notice, result *Result, publicURL string) (Content, error) {
	story := newStory(notice, result, publicURL)
	view := story.view()
	var text, html strings.Builder
	if err := errors.Join(textLayout.Execute(&text, view), htmlLayout.Execute(&html, view)); err != nil {
		return Content{}, fmt.Errorf("lay out a %s notice: %w", notice.Event, err)
	}
	content := Content{Subject: view.Headline, Text: text.String(), HTML: html.String()}
	if result != nil && result.Attachment.Data != nil {
		content.FileName = story.fileName()
	}
	return content, nil
}

// view is a notice in words. Every string is plain text.
type view struct {
	Tone tone
	// Label is the event in a word or two.
	Label    string
	Headline string
	Summary  string
	Problem  *problem
	Result   *shownResult
	Facts    []fact
	// NextTitle heads Steps.
	NextTitle string
	// Steps are what will happen, or what the reader can do on the Pages.
	Steps  []string
	Pages  []link
	Footer string
}

// tone picks the colour of the label.
type tone string

const (
	good    tone = "good"
	bad     tone = "bad"
	warning tone = "warning"
)

// problem is an engine's error.
type problem struct {
	Title, Message string
}

type fact struct {
	Name, Value string
}
