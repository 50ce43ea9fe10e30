package console

import (
	"cmp"
	"html/template"
	"net/url"
	"slices"
	"strings"

	"github.com/google/uuid"

	"qsched/service/schedule"
	"qsched/service/scheduling"
)

// screen is what a page's template sees: the page, who is looking, and at which address.
type screen struct {
	page
	Caller  schedule.Caller
	Content template.HTML
	url     *url.URL
}

func (s screen) SignedIn() bool { return s.Caller.Tenant != "" }

// Has reports whether the viewer has at least the named role.
func (s screen) Has(role string) bool {
	return s.Caller.Role >= schedule.Role(slices.Index(schedule.RoleNames, role))
}

// MayChange reports whether the viewer may change what a user owns.
func (s screen) MayChange(owner any) bool {
	return scheduling.MayChange(s.Caller, schedule.UserID(text(owner)))
}

// Who spares the viewer their own id, which is often a UUID.
func (s screen) Who(user any) string {
	if id := text(user); id != string(s.Caller.User.ID) {
		return id
	}
	return "you"
}

// Viewer names whoever is signed in, by anything but a UUID.
func (s screen) Viewer() string {
	name := string(s.Caller.User.ID)
	if uuid.Validate(name) == nil {
		name = "Signed in"
	}
	return cmp.Or(s.Caller.User.Email, name)
}

func (s screen) Account() string { return accountOf(s.Caller) }

func (s screen) Path() string { return s.url.EscapedPath() }

func (s screen) Param(name string) string { return s.url.Query().Get(name) }

// With returns the page's address with one parameter changed, and so at the start of its list.
func (s screen) With(name string, value any) string {
	query := s.url.Query()
	query.Del("cursor")
	if query.Set(name, text(value)); text(value) == "" {
		query.Del(name)
	}
	return strings.TrimSuffix(s.Path()+"?"+query.Encode(), "?")
}

// link is one of a row of links, of which one may lead to the present page.
type link struct {
	Label, URL string
	Current    bool
}

// Filters returns a link for each pair of a parameter's value and its label.
func (s screen) Filters(name string, pairs ...string) []link {
	var links []link
	for pair := range slices.Chunk(pairs, 2) {
		links = append(links, link{Label: pair[1], URL: s.With(name, pair[0]), Current: strings.EqualFold(s.Param(name), pair[0])})
	}
	return links
}

// Pages returns the links to the start of a list, and to its next page.
func (s screen) Pages(next *string) []link {
	var links []link
	if s.Param("cursor") != "" {
		links = append(links, link{Label: "First page", URL: s.With("cursor", "")})
	}
	if next != nil {
		links = append(links, link{Label: "Next page", URL: s.With("cursor", *next)})
	}
	return links
}

// section is an entry of the main menu.
type section struct {
	link
	Icon string
}

func (s screen) Section(path, icon, label string) section {
	here := strings.Replace(s.url.Path, "/backfills/", "/schedules/", 1)
	current := here == path || strings.HasPrefix(here, path+"/")
	return section{link{Label: label, URL: path, Current: current}, icon}
}
