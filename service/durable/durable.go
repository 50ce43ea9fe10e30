// Package durable writes files that appear whole or not at all, survive a power cut, and only their owner can read.
package durable

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Content writes what a file is to hold.
type Content func(io.Writer) error

// Bytes is content that is already in memory.
func Bytes(content []byte) Content {
	return func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	}
}

// Replace writes a file, in place of any that is there.
func Replace(path string, content Content) error { return write(path, content, os.Rename) }

// CreateOnce writes a file unless there is one, so that rivals all read the same afterwards.
func CreateOnce(path string, content Content) error {
	return write(path, content, func(draft, path string) error {
		if err := os.Link(draft, path); !errors.Is(err, fs.ErrExist) {
			return err
		}
		return nil
	})
}

func write(path string, content Content, place func(draft, path string) error) error {
	dir := filepath.Dir(path)
	draft, err := os.CreateTemp(dir, ".draft-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err := content(draft); err != nil {
		draft.Close()
		return err
	}
	if err := Close(draft); err != nil {
		return err
	}
	if err := place(draft.Name(), path); err != nil {
		return err
	}
	return SyncDir(dir)
}

// Close closes a file once its content is on the disk.
func Close(file *os.File) error { return errors.Join(file.Sync(), file.Close()) }

// SyncDir returns once a folder's list of files is on the disk.
func SyncDir(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	return Close(file)
}

// IsFull reports whether a write failed for want of space.
func IsFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }
