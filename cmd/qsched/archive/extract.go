package archive

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/klauspost/compress/zstd"

	"qsched/service/durable"
)

// Extract unpacks an archive into a folder, replacing nothing, and returns when the archive was made.
// The files can be trusted only if there is no error, as the checksum comes last.
func Extract(ctx context.Context, from io.Reader, dir string) (made time.Time, err error) {
	decompressor, err := zstd.NewReader(from)
	if err != nil {
		return made, err
	}
	defer decompressor.Close()
	packed := interruptible{ctx, decompressor}
	entries := tar.NewReader(packed)
	first, err := entries.Next()
	switch {
	case err != nil || !strings.HasPrefix(first.Name, labelPrefix):
		return made, errors.New("it is damaged, or is not an archive that `qsched backup` made")
	case first.Name != label:
		return made, fmt.Errorf("it has format %s, which needs a newer qsched", strings.TrimPrefix(first.Name, labelPrefix))
	}
	if err := extractEntries(entries, dir); err != nil {
		return made, err
	}
	if _, err := io.Copy(io.Discard, packed); err != nil {
		return made, damaged(err)
	}
	return first.ModTime, syncFolders(dir)
}

func damaged(cause error) error { return fmt.Errorf("it is damaged or cut short: %w", cause) }

func extractEntries(entries *tar.Reader, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for {
		header, err := entries.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			err = damaged(err)
		case !filepath.IsLocal(header.Name):
			err = fmt.Errorf("its entry %q lies outside the data folder", header.Name)
		case header.Typeflag == tar.TypeDir:
			err = root.MkdirAll(path.Clean(header.Name), 0o700)
		case header.Typeflag == tar.TypeReg:
			err = extractFile(root, header.Name, checked{entries})
		default:
			err = fmt.Errorf("its entry %q is neither a file nor a folder", header.Name)
		}
		if err != nil {
			return err
		}
	}
}

func extractFile(root *os.Root, name string, content io.Reader) error {
	if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, durable.Close(file))
}

// checked tells a fault in the archive from one in the disk that it is copied to.
type checked struct{ io.Reader }

func (r checked) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = damaged(err)
	}
	return n, err
}

func syncFolders(dir string) error {
	return fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		return durable.SyncDir(filepath.Join(dir, name))
	})
}
