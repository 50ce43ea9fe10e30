package manifest

import (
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

// listFiles puts, in place of each folder, the YAML and JSON files at any depth in it. Hidden ones are left out.
func listFiles(paths []string) (files []string, err error) {
	for _, path := range paths {
		if info, err := os.Stat(path); path == Stdin || err != nil || !info.IsDir() {
			files = append(files, filepath.Clean(path))
			continue
		}
		before := len(files)
		err := fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
			switch hidden := name != "." && strings.HasPrefix(filepath.Base(name), "."); {
			case err != nil:
				return fmt.Errorf("%s: %w", path, err)
			case hidden && entry.IsDir():
				return fs.SkipDir
			case !hidden && !entry.IsDir() && slices.Contains(extensions, strings.ToLower(filepath.Ext(name))):
				files = append(files, filepath.Join(path, name))
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		if len(files) == before {
			return nil, fmt.Errorf("%s holds no .yaml, .yml or .json file", path)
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
	return readText(file)
}

func readText(from io.Reader) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(from, maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(content) > maxFileBytes {
		return nil, fmt.Errorf("it is over %s, the limit for one file", humanize.IBytes(maxFileBytes))
	}
	return decodeText(content)
}

// readSQL reads a file that another names. It takes only .sql files, so that a manifest cannot have a key or the like sent.
func readSQL(beside, name string) (string, error) {
	path := filepath.Join(filepath.Dir(beside), strings.ReplaceAll(name, `\`, "/"))
	if !strings.EqualFold(filepath.Ext(path), ".sql") || filepath.IsAbs(name) {
		return "", errors.New("it must be the path of a .sql file, from this file's folder")
	}
	sql, err := readFile(path)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return strings.ReplaceAll(string(sql), "\r\n", "\n"), nil
}
