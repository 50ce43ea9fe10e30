package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

const (
	tableFormat = "table"
	jsonFormat  = "json"
)

// printer writes what was asked for to out, and remarks about it to notes, so that a pipe gets only the first.
type printer struct {
	out, notes io.Writer
	// format is the value of -o.
	format string
	// width is that of the terminal, or 0 if out is not one.
	width int
	// colored is set for a terminal, unless NO_COLOR says otherwise.
	colored bool
}

func newPrinter(command *cobra.Command) *printer {
	p := printerTo(command.OutOrStdout(), command.ErrOrStderr())
	if flag := command.Flags().Lookup("output"); flag != nil {
		p.format = flag.Value.String()
	}
	return p
}

func printerTo(out, notes io.Writer) *printer {
	p := &printer{out: out, notes: notes, format: tableFormat, width: terminalWidth(out)}
	p.colored = p.width > 0 && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	return p
}

// checkedWriter remembers a failure, such as a full disk, so that each line need not be checked.
type checkedWriter struct {
	io.Writer
	err error
}

func (w *checkedWriter) Write(data []byte) (int, error) {
	n, err := w.Writer.Write(data)
	w.err = cmp.Or(w.err, err)
	return n, err
}

// terminalWidth returns 0 for a stream that is not a terminal.
func terminalWidth(stream io.Writer) int {
	file, ok := stream.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return 0
	}
	if width, _, _ := term.GetSize(int(file.Fd())); width > 0 {
		return width
	}
	return 80
}

// show prints a view as JSON if that was asked for, and otherwise calls forPeople.
func show[View any](p *printer, view View, forPeople func()) error {
	if p.format != jsonFormat {
		forPeople()
		return nil
	}
	return printJSON(p, view)
}

func printJSON[View any](p *printer, view View) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(view); err != nil {
		return err
	}
	return p.copy(&text)
}

// copy passes data through untouched, unless it is going to a terminal.
func (p *printer) copy(data io.Reader) error {
	if p.width > 0 {
		data = transform.NewReader(data, transform.Chain(runes.Remove(runes.Predicate(isReturn)), runes.Map(disarmed)))
	}
	_, err := io.Copy(p.out, data)
	return err
}

func isReturn(r rune) bool { return r == '\r' }

// say prints a line of what was asked for.
func (p *printer) say(format string, args ...any) {
	fmt.Fprintln(p.out, harmless(fmt.Sprintf(format, args...)))
}

// note prints a line of remark.
func (p *printer) note(format string, args ...any) {
	fmt.Fprintln(p.notes, harmless(fmt.Sprintf(format, args...)))
}

// color is a terminal's code for one.
type color string

const (
	plain  color = ""
	bold   color = "1"
	faint  color = "2"
	red    color = "31"
	green  color = "32"
	yellow color = "33"
	cyan   color = "36"
)

// paint colors text that is already harmless.
func (p *printer) paint(c color, text string) string {
	if !p.colored || c == plain {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}

// harmless makes text unable to command a terminal, or to reorder what is around it. Line ends and tabs stay.
func harmless(text string) string {
	return strings.Map(disarmed, strings.ReplaceAll(text, "\r\n", "\n"))
}

func disarmed(r rune) rune {
	const controlPictures = '\u2400'
	switch {
	case r == '\n' || r == '\t':
		return r
	case r < ' ':
		return controlPictures + r
	case unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
		return unicode.ReplacementChar
	default:
		return r
	}
}
