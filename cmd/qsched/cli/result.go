package cli

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"qsched/service/resultformat"
	"qsched/service/schedule"
)

func (a *app) resultCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "result NAME|ID", Short: "Print or save a schedule's latest result, or an execution's", Args: takes(1, 1),
		Long: "Print or save a schedule's latest result, or an execution's.\n\nA download that is cut short is an error, and leaves no file.",
		Example: `  qsched result "Daily revenue"
  qsched result "Daily revenue" --file revenue.parquet
  qsched result 01947c3a-52c0-7b7e-8f3d-6a1e0c9b4d21 -o csv --raw | wc -l`,
	}
	flags := addResultFlags(command)
	return a.onSchedules(command, func(s *session, args []string) error {
		if err := flags.settle(s.printer); err != nil {
			return err
		}
		switch found, err := s.subject(args[0]); {
		case err != nil:
			return err
		case found.backfill != nil:
			return errors.New("that is a backfill, which has a result for each execution; `qsched history` lists them")
		case found.schedule != nil:
			return flags.deliver(s, schedulePath(found.schedule.ID))
		case !found.execution.Status.Ended():
			return fmt.Errorf("the execution is %s, and has no result yet", found.execution.Status)
		default:
			return flags.deliver(s, executionPath(found.execution.ID))
		}
	})
}

// tableRows is how many a table has unless --limit is given. Other formats have them all.
const tableRows = 100

// resultFlags say what to do with a result.
type resultFlags struct {
	file   string
	most   limit
	offset uint64
	raw    bool
	output *pflag.Flag
}

func addResultFlags(command *cobra.Command) *resultFlags {
	r, f := &resultFlags{}, command.Flags()
	outputFlag(command, append([]string{tableFormat}, lowerCase(resultformat.Formats)...)...)
	r.output = f.Lookup("output")
	f.StringVarP(&r.file, "file", "f", "", "save to this `FILE`, in the format of its extension")
	f.VarP(&r.most, "limit", "n", "how many rows: a number, or all (default: 100 in a table, and otherwise all)")
	f.Uint64Var(&r.offset, "offset", 0, "leave out the first `N` rows")
	f.BoolVar(&r.raw, "raw", false, "plain CSV, without the byte-order mark and the ' before formulas that spreadsheets need")
	return r
}

// settle chooses the format, and finds what is wrong with the flags before anything is run.
func (r *resultFlags) settle(p *printer) error {
	if r.file != "" && !r.output.Changed {
		p.format = strings.ToLower(strings.TrimPrefix(filepath.Ext(r.file), "."))
	}
	format := resultformat.Format(p.format)
	switch _, noFolder := os.Stat(filepath.Dir(r.file)); {
	case r.file != "" && !slices.Contains(resultformat.Formats, format):
		return errors.New("--file needs a format, as its extension or with -o: " + either(lowerCase(resultformat.Formats)))
	case noFolder != nil:
		return fmt.Errorf("--file: %w", noFolder)
	case r.raw && format != resultformat.CSV:
		return errors.New("--raw is only for CSV")
	case r.file == "" && p.width > 0 && (format == resultformat.XLSX || format == resultformat.Parquet):
		return fmt.Errorf("%s is not text; save it with --file", format)
	case r.most == 0 && format == tableFormat:
		r.most = tableRows
	}
	return nil
}

// open starts the download of the result of the schedule or execution at a path.
func (r *resultFlags) open(s *session, path string) (io.ReadCloser, error) {
	query := map[string]string{"offset": strconv.FormatUint(r.offset, 10), "raw": strconv.FormatBool(r.raw)}
	if s.format != tableFormat {
		query["format"] = s.format
	}
	if r.most > 0 && r.most != noLimit {
		query["limit"] = r.most.String()
	}
	response, err := s.send(request{path: path + "/result", query: query}) //nolint:bodyclose // the caller closes it
	if err != nil {
		return nil, err
	}
	return download{response.Body}, nil
}

// download says what a failed read means. The server cuts the connection rather than end a partial result properly.
type download struct{ io.ReadCloser }

func (d download) Read(into []byte) (int, error) {
	n, err := d.ReadCloser.Read(into)
	if err != nil && !errors.Is(err, io.EOF) {
		err = fmt.Errorf("the download was cut short (%w); try again", err)
	}
	return n, err
}

func (r *resultFlags) deliver(s *session, path string) error {
	result, err := r.open(s, path)
	if err != nil {
		return err
	}
	defer result.Close()
	switch {
	case r.file != "":
		return saveWhole(r.file, result)
	case s.format == tableFormat:
		return s.resultTable(result, r.offset)
	default:
		return s.copy(result)
	}
}

// saveWhole replaces a file only once all of its new content has come. A pipe, a device or a link is written through.
func saveWhole(path string, content io.Reader) error {
	old, err := os.Lstat(path)
	if err == nil && !old.Mode().IsRegular() {
		return writeFile(path, content, 0o666)
	}
	mode := os.FileMode(0o666)
	if err == nil {
		mode = old.Mode()
	}
	partial := path + "." + rand.Text()[:8] + ".part"
	defer os.Remove(partial)
	if err := writeFile(partial, content, mode); err != nil {
		return err
	}
	return os.Rename(partial, path)
}

func writeFile(path string, content io.Reader, mode os.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

func (p *printer) resultTable(download io.Reader, offset uint64) error {
	var result jsonResult
	if err := json.NewDecoder(download).Decode(&result); err != nil {
		return err
	}
	values, err := resultformat.Head(result, len(result.Lines))
	if err != nil {
		return err
	}
	rows := [][]cell{make([]cell, len(result.Heads))}
	for i, column := range result.Heads {
		rows[0][i] = cell{text: column.Name, color: bold, alignRight: len(values) > 0 && values[0][i].Numeric}
	}
	for _, line := range values {
		row := make([]cell, len(line))
		for i, value := range line {
			if row[i] = (cell{text: value.Text, alignRight: value.Numeric, whole: value.Numeric}); value.Null {
				row[i].text, row[i].color = "NULL", faint
			}
		}
		rows = append(rows, row)
	}
	p.table(rows)
	if offset+uint64(len(values)) < uint64(result.Total) {
		p.note("These are %s of %s. For the rest, add --limit all or -o csv.", number(len(values)).text, count(result.Total, "row"))
	}
	return nil
}

// jsonResult is a downloaded page as a [schedule.ResultReader], so that its values are spelt as they are in mail.
type jsonResult struct {
	Heads []schedule.Column `json:"columns"`
	Lines []json.RawMessage `json:"rows"`
	Total int64             `json:"rowCount"`
}

func (r jsonResult) Columns() []schedule.Column { return r.Heads }
func (r jsonResult) RowCount() int64            { return int64(len(r.Lines)) }
func (r jsonResult) Close() error               { return nil }

func (r jsonResult) Rows(offset, limit int64) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for _, line := range r.Lines[offset : offset+limit] {
			if !yield(append(bytes.Clone(line), '\n'), nil) {
				return
			}
		}
	}
}
