package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"

	"golang.org/x/term"

	"qsched/service/input"
	"qsched/service/manifest"
	"qsched/service/schedule"
	"qsched/service/scheduling"
)

const editorNote = "# Save and quit to send this. Quit without saving, or empty the file, to change nothing.\n"

// revisionNote keeps a file that is sent later from undoing what others have changed since.
const revisionNote = "# This is an edit of revision %d. Remove this line to let it replace a later one.\n"

var notedRevision = regexp.MustCompile(`(?m)^# This is an edit of revision (\d+)\.`)

// saver sends a schedule's fields. The revision is the one that they were made from, if that is known.
type saver func(body object, revision string) error

// interactive reports whether there is somebody to ask.
func (s *session) interactive() bool {
	file, ok := s.in.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// saveFromEditor removes the file only once it is saved, or holds nothing that was typed. The command is one that takes --file.
func (s *session) saveFromEditor(draft scheduling.Draft, note, command string, save saver) error {
	editor := strings.TrimSpace(cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR")))
	if editor == "" && !s.interactive() {
		return errors.New("give some flags, or set EDITOR; --help lists them")
	}
	original, err := manifest.ToYAML(schedule.JSON(draft))
	if err != nil {
		return err
	}
	original = append([]byte(editorNote+note), original...)
	file, err := os.CreateTemp("", "qsched-*.yaml")
	if err != nil {
		return err
	}
	path := file.Name()
	if _, err := file.Write(original); errors.Join(err, file.Close()) != nil {
		return fmt.Errorf("cannot write %s; set TMPDIR to a folder with room", path)
	}
	for {
		err := s.runEditor(cmp.Or(editor, "vi"), path)
		if typed, unread := os.ReadFile(path); unread == nil && (bytes.Equal(typed, original) || len(bytes.TrimSpace(typed)) == 0) {
			s.note("Nothing was changed.")
			return errors.Join(err, os.Remove(path))
		}
		if err == nil {
			err = s.saveFile(path, save)
		}
		if err == nil {
			return os.Remove(path)
		}
		s.note("Not saved: %v", err)
		if errors.Is(err, errOvertaken) || s.confirm("Edit it again?") != nil {
			return fmt.Errorf("what you typed is kept; to send it: qsched %s --file %s", command, path)
		}
	}
}

// runEditor goes through the shell, as the variable may hold arguments: EDITOR="code --wait".
func (s *session) runEditor(editor, path string) error {
	process := exec.Command("sh", "-c", editor+` "$1"`, editor, path)
	process.Stdin, process.Stdout, process.Stderr = s.in, s.notes, s.notes
	if err := process.Run(); err != nil {
		return fmt.Errorf("the editor (%s) failed: %w", editor, err)
	}
	return nil
}

var errOvertaken = errors.New("somebody changed the schedule while you were editing; `qsched show` has their version, and the top of your file says how to replace it")

// saveFile leaves refused fields under the names that they have in the file.
func (s *session) saveFile(path string, save saver) error {
	text, err := s.readText(path)
	if err != nil {
		return err
	}
	body, err := scheduleIn(text)
	if err != nil {
		return err
	}
	var revision string
	if noted := notedRevision.FindStringSubmatch(text); noted != nil {
		revision = noted[1]
	}
	if err = save(body, revision); schedule.CodeOf(err) == schedule.Stale {
		return errOvertaken
	}
	return listFields(err, func(field string) string { return field })
}

// scheduleIn reads one schedule's fields, which may be spelt in any way that apply takes.
func scheduleIn(text string) (body object, err error) {
	document, err := manifest.ToJSON([]byte(text))
	if err != nil {
		return nil, err
	}
	document = input.Recase[scheduling.Draft](document)
	switch {
	case json.Unmarshal(document, &body) != nil || body == nil:
		return nil, errors.New("the file must hold one schedule's fields, such as name and queryText")
	case body.has(manifest.Schedules):
		return nil, errors.New("the file holds a list of schedules; send it with `qsched apply`")
	case input.RepeatedName(document) != "":
		return nil, fmt.Errorf("%s: it is given twice; keep one", input.RepeatedName(document))
	}
	return body, nil
}
