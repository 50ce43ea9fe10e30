package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

// Stdin is the path that means standard input.
const Stdin = "-"

// maxFileBytes is far above what a server takes. It stops a mistaken path from filling memory.
const maxFileBytes = 256 << 20

var extensions = []string{".yaml", ".yml", ".json"}

// listFiles returns a path or, for a folder, the YAML and JSON files at any depth in it. It also returns the folder of them all.
func listFiles(path string) (files []string, folder string, err error) {
	if info, _ := os.Stat(path); path == Stdin || info == nil || !info.IsDir() { // reading it will say what is wrong
		return []string{filepath.Clean(path)}, filepath.Dir(path), nil
	}
	if files, err = filesUnder(path); err == nil && len(files) == 0 {
		err = fmt.Errorf("%s holds no .yaml, .yml or .json file", path)
	}
	return files, path, err
}

// filesUnder leaves out what is hidden. It follows links, as prune would delete what a linked folder held if that were passed over.
func filesUnder(folder string) (files []string, _ error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		switch info, err := os.Stat(path); {
		case strings.HasPrefix(entry.Name(), "."):
		case err != nil:
			return nil, err
		case info.IsDir():
			more, err := filesUnder(path)
			if err != nil {
				return nil, err
			}
			files = append(files, more...)
		case slices.Contains(extensions, strings.ToLower(filepath.Ext(path))):
			files = append(files, path)
		}
	}
	return files, nil
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, failure.Err
	}
	defer file.Close()
	return ReadText(file)
}

// ReadText reads all of a text as UTF-8, with no byte-order mark and with CRLF as LF.
func ReadText(from io.Reader) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(from, maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(content) > maxFileBytes {
		return nil, fmt.Errorf("it is over %s, the limit for one file", humanize.IBytes(maxFileBytes))
	}
	text, err := decodeText(content)
	return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), err
}

// readSQL reads a file that another names. Whoever wrote that may not be who applies it, so with links followed, it must be
// a .sql file inside the given folder or the working one. Otherwise a key or the like could be sent, or shown in a diff.
func readSQL(folder, beside, name string) (string, error) {
	path := filepath.Join(filepath.Dir(beside), strings.ReplaceAll(name, `\`, "/"))
	if !isSQL(path) || filepath.IsAbs(name) {
		return "", errors.New("it must be the path of a .sql file, from this file's folder")
	}
	target, err := resolve(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("%s: no such file", path)
	case err != nil:
		return "", err
	case !isSQL(target):
		return "", fmt.Errorf("%s is a link to what is not a .sql file", path)
	case !isInside(folder, target) && !isInside(".", target):
		return "", fmt.Errorf("%s is outside both the folder that is applied and the working one; move it, or work from a folder that holds it", path)
	}
	sql, err := readFile(path)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return string(sql), nil
}

func isSQL(path string) bool { return strings.EqualFold(filepath.Ext(path), ".sql") }

// resolve returns an absolute path with no link in it.
func resolve(path string) (string, error) {
	path, err := filepath.EvalSymlinks(path)
	if err != nil || filepath.IsAbs(path) {
		return path, err
	}
	working, err := os.Getwd()
	if err == nil {
		working, err = filepath.EvalSymlinks(working)
	}
	return filepath.Join(working, path), err
}

func isInside(folder, resolved string) bool {
	folder, unresolved := resolve(folder)
	way, err := filepath.Rel(folder, resolved)
	return unresolved == nil && err == nil && filepath.IsLocal(way)
}
