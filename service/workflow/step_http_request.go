package workflow

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/net/http/httpguts"

	"qsched/service/schedule"
)

func (t *task) request(ctx context.Context) (*http.Request, *schedule.Failure) {
	header, size := http.Header{"User-Agent": {"qsched"}}, 0
	for name, template := range t.Headers {
		text, err := t.values.text(string(template))
		if size += len(text); size > maxHeaderBytes {
			err = fmt.Errorf("the headers come to more than %d KB, which is the limit", maxHeaderBytes>>10)
		} else if !httpguts.ValidHeaderFieldValue(text) {
			err = errors.New("its value holds a line break or another control character")
		}
		if err != nil {
			return nil, expressionFailure("headers."+name, err)
		}
		header.Set(name, text)
	}
	for name, sealed := range t.SecretHeaders {
		text, err := t.Box.Open(secretScope(t.run.Tenant, originOf(t.HTTP)), string(sealed))
		if err != nil {
			return nil, expressionFailure("secretHeaders."+name, err)
		}
		header.Set(name, text)
	}
	body, err := t.body(header)
	if err != nil {
		return nil, expressionFailure("body", err)
	}
	method, address := splitRequest(t.HTTP)
	if address, err = t.address(address); err != nil {
		return nil, expressionFailure("http", err)
	}
	request, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(body))
	if err != nil {
		return nil, expressionFailure("http", errors.New("its values do not make a valid URL"))
	}
	request.Header = header
	return request, nil
}

func inURL(v value) string { return strings.ReplaceAll(url.QueryEscape(v.text()), "+", "%20") }

var jsonEscape = regexp.MustCompile(`\\.`)

// inJSON spells a template's values, in turn, as part of a string where they are within quotes, and else as JSON.
func inJSON(t template) func(value) string {
	texts, quotes := t.texts, 0
	return func(v value) string {
		quotes += strings.Count(jsonEscape.ReplaceAllString(texts[0], ""), `"`)
		if texts = texts[1:]; quotes%2 == 0 {
			return v.json
		}
		quoted := schedule.JSON(v.text())
		return string(quoted[1 : len(quoted)-1])
	}
}

// dotSegment is what servers take to mean this folder, or the one above. Escaping leaves dots alone.
var dotSegment = regexp.MustCompile(`^[^?#]*/\.\.?([/?#]|$)`)

func (t *task) address(text string) (string, error) {
	template, err := parseTemplate(text)
	if err != nil {
		return "", err
	}
	address, err := t.values.splice(template, inURL)
	if len(template.expressions) > 0 && dotSegment.MatchString(address) {
		err = errors.New("a part of its path is one or two dots, which would lead to another path")
	}
	return strings.ReplaceAll(address, " ", "%20"), err
}

// body sends text as text, with the values in it escaped as its Content-Type needs, and anything else as JSON or a form.
func (t *task) body(header http.Header) (string, error) {
	if t.Body == nil {
		return "", nil
	}
	contentType := strings.ToLower(header.Get("Content-Type"))
	isForm := strings.Contains(contentType, "x-www-form-urlencoded")
	template, _ := parseTemplate(gjson.ParseBytes(t.Body).Str)
	if _, isWhole := template.whole(); t.Body[0] == '"' && !isWhole {
		if isForm {
			return t.values.splice(template, inURL)
		} else if strings.Contains(contentType, "json") {
			return t.values.splice(template, inJSON(template))
		}
	}
	body, err := t.values.document(t.Body)
	switch {
	case err != nil:
		return "", err
	case isForm && body.json[0] == '{':
		form := url.Values{}
		for name, member := range gjson.Parse(body.json).Map() {
			form.Set(name, value{json: member.Raw}.text())
		}
		return form.Encode(), nil
	case contentType == "" && body.json[0] == '"':
		header.Set("Content-Type", "text/plain; charset=utf-8")
	case contentType == "":
		header.Set("Content-Type", "application/json")
	}
	return body.text(), nil
}
