package cli

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"qsched/service/input"
	"qsched/service/manifest"
	"qsched/service/schedule"
	"qsched/service/scheduling"
)

// importFlags are those that apply and diff share.
type importFlags struct {
	scheduling.ImportOptions
	paths, assignments []string
}

func newImportFlags(command *cobra.Command) *importFlags {
	f, flags := &importFlags{}, command.Flags()
	flags.StringArrayVarP(&f.paths, "file", "f", nil, "a YAML or JSON file, a folder of them, or - for standard input (`PATH`; may be repeated)")
	flags.StringArrayVar(&f.assignments, "var", nil, "`NAME=VALUE` for ${var.NAME}; NAME alone takes it from the environment (may be repeated)")
	flags.BoolVar(&f.Paused, "paused", false, "have new schedules start paused")
	flags.StringVar(&f.Set, "set", "", "a `NAME` for these files, under which what they make is remembered")
	flags.BoolVar(&f.Prune, "prune", false, "delete what this set made that is no longer in the files")
	cobra.CheckErr(command.MarkFlagFilename("file", "yaml", "yml", "json"))
	outputFlag(command)
	return f
}

func (a *app) applyCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "apply -f FILE_OR_DIR", Short: "Create and update schedules to match some files",
		Long: `Create and update schedules, saved queries, workflows and calendars to match some files.

Things are matched by name, and applying twice changes nothing. If anything is wrong, nothing is applied.`,
		Example: `  qsched apply -f schedules.yaml
  qsched apply -f schedules/ --var catalog=prod --var SLACK_URL
  qsched apply -f schedules/ --set analytics --prune --dry-run`,
	}
	f := newImportFlags(command)
	command.Flags().BoolVar(&f.DryRun, "dry-run", false, "show what would change, and change nothing")
	return a.calling(command, func(s *session, args []string) error {
		_, err := f.send(s, args)
		return err
	})
}

// send imports the files, and prints the report. Paths may also be arguments, as a shell makes of -f *.yaml.
func (f *importFlags) send(s *session, morePaths []string) (report scheduling.ImportReport, err error) {
	bundle, err := f.load(s, append(f.paths, morePaths...))
	if err != nil {
		return report, err
	}
	call := post("/import", bundle.JSON())
	call.query = map[string]string{
		"dryRun": strconv.FormatBool(f.DryRun), "paused": strconv.FormatBool(f.Paused), "set": f.Set, "prune": strconv.FormatBool(f.Prune),
	}
	if report, err = fetch[scheduling.ImportReport](s, call); err != nil {
		return report, placed(bundle, err)
	}
	if f.Prune && report.OutsideSet > 0 {
		defer s.note("The set %s did not make %s of these, so --prune will never delete them. If you drop or rename one, delete the old one by hand.",
			f.Set, number(report.OutsideSet).text)
	}
	return report, show(s.printer, report, func() { s.importReport(report) })
}

// plainName is safe to quote: it is unlike a secret that was given in place of a name.
var plainName = regexp.MustCompile(`^([A-Z_]+|[a-z_]+)\d?$`)

func (f *importFlags) load(s *session, paths []string) (*manifest.Bundle, error) {
	if len(paths) == 0 {
		return nil, errors.New("name a file or folder with -f; `qsched export` prints one to start from")
	}
	variables := manifest.Variables{}
	for _, assignment := range f.assignments {
		if value, set := os.LookupEnv(assignment); set {
			assignment += "=" + value
		} else if plainName.MatchString(assignment) {
			return nil, fmt.Errorf("--var %s: it is not set in the environment; set it, or write --var %[1]s=VALUE", assignment)
		}
		if err := variables.Assign(assignment); err != nil {
			return nil, fmt.Errorf("--var: %w; or the name of an environment variable that is set", err)
		}
	}
	bundle, err := manifest.Load(paths, variables, s.in)
	if err != nil {
		return nil, nothingApplied(strings.Split(err.Error(), "\n"))
	}
	return bundle, nil
}

// placed gives each field that the server refused its file and line.
func placed(bundle *manifest.Bundle, err error) error {
	refusal, ok := errors.AsType[*schedule.Error](err)
	if !ok || len(refusal.Fields) == 0 {
		return err
	}
	lines := make([]string, len(refusal.Fields))
	for i, bad := range refusal.Fields {
		switch place, field := bundle.Locate(bad.Field); {
		case place == "":
			lines[i] = "--" + field + ": " + bad.Message
		case field == "":
			lines[i] = place + ": " + bad.Message
		default:
			lines[i] = place + ": " + field + ": " + bad.Message
		}
	}
	return nothingApplied(lines)
}

func nothingApplied(problems []string) error {
	if len(problems) >= input.MaxComplaints {
		problems = append(problems, "There may be more.")
	}
	return errors.New("nothing was applied\n" + strings.Join(problems, "\n"))
}
