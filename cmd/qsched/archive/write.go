// Package archive packs files of a folder as tar, compressed by zstd, whose checksum covers every byte.
package archive

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/klauspost/compress/zstd"
)

// The first entry is an empty file that names the format, and is as old as the archive.
const (
	labelPrefix = "qsched-backup-format-"
	label       = labelPrefix + "1"
)

// Writer packs an archive.
type Writer struct {
	ctx        context.Context
	compressor *zstd.Encoder
	tar        *tar.Writer
}

// NewWriter starts an archive. Its work stops when ctx ends.
func NewWriter(ctx context.Context, to io.Writer) (*Writer, error) {
	compressor, err := zstd.NewWriter(to, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(true))
	if err != nil {
		return nil, err
	}
	w := &Writer{ctx: ctx, compressor: compressor, tar: tar.NewWriter(compressor)}
	return w, w.tar.WriteHeader(&tar.Header{Name: label, Mode: 0o600, ModTime: time.Now()})
}

// Close ends the archive.
func (w *Writer) Close() error { return errors.Join(w.tar.Close(), w.compressor.Close()) }

// Add packs what the patterns match in a folder, and all that is in the folders that they match.
// It passes over a file that has been removed by the time that its turn comes.
func (w *Writer) Add(dir string, patterns ...string) error {
	folder := os.DirFS(dir)
	for _, pattern := range patterns {
		matches, err := fs.Glob(folder, pattern)
		if err != nil {
			return err
		}
		for _, match := range matches {
			if err := fs.WalkDir(folder, match, w.visitor(dir)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *Writer) visitor(dir string) fs.WalkDirFunc {
	return func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir():
			err = w.tar.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: name + "/", Mode: 0o700, ModTime: time.Now()})
		case entry.Type().IsRegular():
			err = w.addFile(filepath.Join(dir, name), name)
		default:
			err = fmt.Errorf("%s is neither a file nor a folder, so it cannot be backed up; replace it with what it stands for", filepath.Join(dir, name))
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	}
}

func (w *Writer) addFile(path, name string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	before, err := file.Stat()
	if err != nil {
		return err
	}
	if err := w.tar.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: before.Size(), ModTime: before.ModTime()}); err != nil {
		return err
	}
	if _, err := io.Copy(w.tar, io.LimitReader(interruptible{w.ctx, file}, before.Size())); err != nil {
		return err
	}
	after, err := file.Stat()
	if err == nil && (after.Size() != before.Size() || !after.ModTime().Equal(before.ModTime())) {
		err = fmt.Errorf("%s changed while it was being copied; try again", path)
	}
	return err
}

type interruptible struct {
	ctx context.Context
	io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.Reader.Read(p)
}
