package install

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"qsched/scripts/testenv"
)

var (
	shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")
	printedURL = regexp.MustCompile(`(?m)^ +(http://\S+)$`)
	assetPath  = regexp.MustCompile(`"(/assets/[^"]+)"`)
)

func TestQuickStart(t *testing.T) {
	opening, _, _ := strings.Cut(read(t, checkout, "README.md"), "\n## ")
	blocks := shellBlock.FindAllStringSubmatch(opening, -1)
	if len(blocks) != 2 || strings.Count(blocks[0][1], "\n") != 2 {
		t.Fatalf("the README should open with two commands, and then one example: %q", blocks)
	}
	demo, tests, _ := strings.Cut(blocks[0][1], "\n")
	// This test is among those that the second command runs.
	_, err := exec.LookPath(filepath.Join(checkout, strings.Fields(tests)[0]))
	must(t, err)

	term := newTerminal(t, checkout)
	term.openConsole(term.serve(demo))
	holds(t, term.run(blocks[1][1]), "AMER", "LATAM")
	testenv.Eventually(t, "the spreadsheet to be mailed", time.Minute, func() bool {
		saved, err := filepath.Glob(filepath.Join(term.dataDir, "mail", "*.eml"))
		must(t, err)
		return slices.ContainsFunc(saved, func(path string) bool {
			message := read(t, path)
			return strings.Contains(message, "Subject: Revenue by region") && strings.Contains(message, ".xlsx")
		})
	})
}

// openConsole follows the link that the demo printed, and fetches its list of schedules with all that the page loads.
func (term terminal) openConsole(printed string) {
	t := term.t
	link := printedURL.FindStringSubmatch(printed)
	if link == nil {
		t.Fatalf("the demo printed no link:\n%s", printed)
	}
	jar, err := cookiejar.New(nil)
	must(t, err)
	get := func(url string) string {
		response, err := (&http.Client{Jar: jar}).Get(url)
		must(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if err != nil || len(body) == 0 || response.StatusCode != http.StatusOK {
			t.Fatalf("GET %s: %s, %v: %.500s", url, response.Status, err, body)
		}
		return string(body)
	}
	get(link[1])
	page := get(term.url + "/schedules")
	holds(t, page, "Daily Revenue Report", `.css"`, `.js"`, `"/assets/`)
	for _, asset := range assetPath.FindAllStringSubmatch(page, -1) {
		get(term.url + asset[1])
	}
}
