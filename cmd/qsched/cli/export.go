package cli

import (
	"bufio"
	"bytes"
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
		defer response.Body.Close()
		return s.copyEscaped(response.Body)
	})
}

// copyEscaped keeps apply from taking any of an export's text for a variable.
func (p *printer) copyEscaped(export io.Reader) error {
	const bytesAtOnce = 64 << 10
	var text bytes.Buffer
	for lines := bufio.NewReader(export); ; {
		line, err := lines.ReadString('\n')
		switch text.WriteString(manifest.Escape(line)); {
		case err == io.EOF:
			return p.copy(&text)
		case err != nil:
			return fmt.Errorf("the export was cut short (%w); do not use what was printed", err)
		case text.Len() > bytesAtOnce:
			if err := p.copy(&text); err != nil {
				return err
			}
		}
	}
}
