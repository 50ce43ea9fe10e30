// Package docs holds the manual to the tree that it describes.
package docs

import (
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

const readme = "../README.md"

type page struct{ links, anchors []string }

var (
	linkTarget  = regexp.MustCompile(`\]\([^)]*\)`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

// anchorOf spells a heading as GitHub does.
func anchorOf(heading string) string {
	words := punctuation.ReplaceAllString(linkTarget.ReplaceAllString(heading, ""), "")
	return strings.ToLower(strings.ReplaceAll(words, " ", "-"))
}

func readPage(t *testing.T, path string) (p page) {
	t.Helper()
	source, err := os.ReadFile(path)
	must(t, err)
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	must(t, ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Link:
			p.links = append(p.links, string(node.Destination))
		case *ast.Image:
			p.links = append(p.links, string(node.Destination))
		case *ast.Heading:
			p.anchors = append(p.anchors, anchorOf(string(node.Lines().Value(source))))
		}
		return ast.WalkContinue, nil
	}))
	return p
}

func manual(t *testing.T) []string {
	t.Helper()
	pages, err := filepath.Glob("*.md")
	if len(pages) == 0 {
		t.Fatalf("there are no pages: %v", err)
	}
	return pages
}

func TestLinksResolve(t *testing.T) {
	for _, path := range append(manual(t), readme, "../CHANGELOG.md") {
		for _, link := range readPage(t, path).links {
			address, err := url.Parse(link)
			must(t, err)
			if address.IsAbs() {
				continue
			}
			target := path
			if address.Path != "" {
				target = filepath.Join(filepath.Dir(path), address.Path)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s, which is not there", path, link)
			} else if address.Fragment != "" && !slices.Contains(readPage(t, target).anchors, address.Fragment) {
				t.Errorf("%s links to %s, which is none of %q", path, link, readPage(t, target).anchors)
			}
		}
	}
}

func TestReadmeListsEveryPage(t *testing.T) {
	links := readPage(t, readme).links
	for _, path := range manual(t) {
		if !slices.Contains(links, "docs/"+path) {
			t.Errorf("the README does not link to %s", path)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
