package cli

import (
	"bufio"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"qsched/service/manifest"
)

func (a *app) exportCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "export", Short: "Print all schedules, saved queries, workflows and calendars, for apply", Args: cobra.NoArgs,
		Long: `Print all schedules, saved queries, workflows and calendars, as a file for apply.

Defaults are left out. Webhook URLs and secret headers are redacted: apply keeps them where they
are already stored, and asks for them elsewhere.`,
		Example: `  qsched export > schedules.yaml
  qsched export -o json | jq '.schedules | length'`,
	}
	outputFlag(command, string(manifest.YAML), jsonFormat)
	return a.calling(command, func(s *session, _ []string) error {
		response, err := s.send(request{path: "/export", query: map[string]string{"format": s.format}})
		if err != nil {
			return err
		}
		body := response.Body
		defer body.Close()
		escaped, into := io.Pipe()
		defer escaped.Close()
		go func() { into.CloseWithError(escapeLines(into, body)) }()
		return s.copy(escaped)
	})
}

// escapeLines keeps apply from taking any of the text for a variable.
func escapeLines(to io.Writer, from io.Reader) error {
	lines, out := bufio.NewReader(from), bufio.NewWriter(to)
	for {
		line, cut := lines.ReadString('\n')
		if _, err := out.WriteString(manifest.Escape(line)); err != nil {
			return err
		}
		if cut == io.EOF {
			return out.Flush()
		} else if cut != nil {
			return fmt.Errorf("the export was cut short (%w); do not use what was printed", cut)
		}
	}
}
