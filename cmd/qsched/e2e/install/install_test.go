package install

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
)

var install = flag.Bool("install", false, "also install the last commit from a clone and from a release archive, which compiles everything again")

// clone returns a terminal in a new clone of the last commit.
func clone(t *testing.T) terminal {
	if !*install {
		t.Skip("it needs -install")
	}
	origin, err := filepath.Abs(checkout)
	must(t, err)
	term := newTerminal(t, t.TempDir())
	term.run(`git clone --quiet "file://$1" .`, origin)
	return term
}

// leave deletes the terminal's folder, and moves to an empty one.
func (term *terminal) leave() {
	must(term.t, os.RemoveAll(term.dir))
	term.dir = term.t.TempDir()
}

func (term terminal) tryDemo(program string) {
	term.openConsole(term.serve(program + " demo"))
	holds(term.t, term.run(program+` run "Daily Revenue Report"`), "AMER", "LATAM")
}

func TestGoInstallFromAClone(t *testing.T) {
	term := clone(t)
	// The flag is Go's default, which a machine's GOFLAGS may have turned off.
	term.run("git tag v1.99.0 && go install -buildvcs=auto ./cmd/qsched")
	term.leave()
	holds(t, term.run("qsched version"), "qsched v1.99.0,")
	term.tryDemo("qsched")
}

func TestReleaseArchive(t *testing.T) {
	const release = "scripts/release v1.99.0"
	term, downloads := clone(t), t.TempDir()
	checksums := term.run(release+` && cp -R . "$1/again" && mv dist/* "$1"`, downloads)
	if again := term.run(`cd "$1/again" && `+release+` && rm -rf "$1/again"`, downloads); again != checksums {
		t.Errorf("another folder gave other bytes:\n%s%s", checksums, again)
	}
	term.leave()

	term.run(`(cd "$1" && sha256sum --check qsched-v1.99.0.sha256) && tar -xzf "$1"/*.tar.gz`, downloads)
	term.dir = filepath.Join(term.dir, "qsched-v1.99.0-"+runtime.GOOS+"-"+runtime.GOARCH)
	holds(t, term.run("./qsched version"), "qsched v1.99.0,")
	holds(t, term.run("ls . docs licenses/go licenses/fonts"), "README.md", "CHANGELOG.md", "console.png", "LICENSE\n", "instrument-sans")
	term.checkLicences()
	term.tryDemo("./qsched")
}

var (
	linkedModule = regexp.MustCompile(`(?m)^\tdep\t(\S+)\t(\S+)`)
	capital      = regexp.MustCompile(`[A-Z]`)
)

// checkLicences goes by the binary's own list of its modules.
func (term terminal) checkLicences() {
	modules := linkedModule.FindAllStringSubmatch(term.run("go version -m qsched"), -1)
	if len(modules) == 0 {
		term.t.Error("the binary lists no modules")
	}
	for _, module := range modules {
		// Go's module cache spells a capital as "!" and the small letter.
		folder := strings.ToLower(capital.ReplaceAllString(module[1]+"@"+module[2], "!$0"))
		if files, _ := os.ReadDir(filepath.Join(term.dir, "licenses", folder)); len(files) == 0 {
			term.t.Errorf("the archive has no licence for %s", module[1])
		}
	}
}
