package resultstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"qsched/service/durable"
)

// FinishedPatterns match, in a store's folder, all that a copy of it needs.
var FinishedPatterns = []string{identityKey, "*/*" + extension}

// folder keeps files under a directory, which several nodes may share.
type folder string

// openFolder takes what follows file:// in a URL.
func openFolder(location string) (folder, error) {
	dir, err := url.PathUnescape(strings.TrimPrefix(location, "localhost"))
	if err != nil {
		return "", errors.New("write a % in a file URL as %25")
	}
	if !filepath.IsAbs(dir) {
		return "", errors.New("a file URL needs an absolute path, so three slashes: file:///var/lib/qsched/results")
	}
	dir = filepath.Clean(dir)
	if err := makeDir(dir); err != nil {
		return "", fmt.Errorf("make its folder: %w", err)
	}
	return folder(dir), nil
}

func (f folder) path(key string) string { return filepath.Join(string(f), filepath.FromSlash(key)) }

func (f folder) create(_ context.Context, key string) (upload, error) {
	path := f.path(key)
	if err := makeDir(filepath.Dir(path)); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path+unfinished, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	return &fileUpload{File: file, path: path}, nil
}

func (f folder) open(ctx context.Context, key string) (source, error) {
	file, err := os.Open(f.path(key))
	return fileSource{file, ctx}, err
}

func (f folder) remove(_ context.Context, key string) error { return os.Remove(f.path(key)) }

func (f folder) keys(ctx context.Context) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for shard := range 256 {
			dir := fmt.Sprintf("%02x/", shard)
			entries, err := os.ReadDir(f.path(dir))
			if errors.Is(err, fs.ErrNotExist) {
				continue
			}
			if err := errors.Join(err, ctx.Err()); err != nil {
				yield("", err)
				return
			}
			for _, entry := range entries {
				if !yield(dir+entry.Name(), nil) {
					return
				}
			}
		}
	}
}

func (f folder) read(_ context.Context, key string) ([]byte, error) { return os.ReadFile(f.path(key)) }

func (f folder) writeOnce(_ context.Context, key string, content []byte) error {
	return durable.CreateOnce(f.path(key), durable.Bytes(content))
}

type fileUpload struct {
	*os.File
	path string
}

func (u *fileUpload) Commit() error {
	if err := durable.Close(u.File); err != nil {
		return err
	}
	if err := os.Rename(u.Name(), u.path); err != nil {
		return err
	}
	// The file's folder may be new too, whichever writer made it.
	dir := filepath.Dir(u.path)
	return errors.Join(durable.SyncDir(dir), durable.SyncDir(filepath.Dir(dir)))
}

func (u *fileUpload) Abort() {
	_ = u.Close()
	_ = os.Remove(u.Name())
	_ = os.Remove(u.path)
}

// fileSource holds its file open, so a download outlives the result's removal.
type fileSource struct {
	*os.File
	ctx context.Context
}

func (s fileSource) ReadAt(p []byte, offset int64) (int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	return s.File.ReadAt(p, offset)
}

func (s fileSource) section(offset, length int64) (io.ReadCloser, error) {
	return io.NopCloser(io.NewSectionReader(s, offset, length)), nil
}

func makeDir(dir string) error { return os.MkdirAll(dir, 0o700) }
