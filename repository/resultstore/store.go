// Package resultstore keeps query results, compressed: a small one inline, for the caller to
// save, and a larger one as a file in a folder or an S3 bucket.
package resultstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"path"
	"strings"

	"github.com/google/uuid"

	"qsched/service/schedule"
)

const (
	identityKey = "qsched-store-id"
	extension   = ".qsr"
	// unfinished ends the key of a write that has not been committed.
	unfinished = ".part"
)

// backend is a place for files. It reports a missing one with fs.ErrNotExist.
type backend interface {
	// create starts a file, which is listed as key+unfinished until it is committed.
	create(ctx context.Context, key string) (upload, error)
	open(ctx context.Context, key string) (source, error)
	remove(ctx context.Context, key string) error
	// keys may also yield the names of files that are not ours.
	keys(ctx context.Context) iter.Seq2[string, error]
	read(ctx context.Context, key string) ([]byte, error)
	// writeOnce stores a small file whole, unless there is one already.
	writeOnce(ctx context.Context, key string, content []byte) error
}

// upload is a file being written.
type upload interface {
	io.Writer
	// Commit returns once the file is durable.
	Commit() error
	// Abort removes all that was written, also after a failed Commit. What it cannot remove is left to the sweep.
	Abort()
}

// source is a stored result's bytes.
type source interface {
	section(offset, length int64) (io.ReadCloser, error)
	io.Closer
}

// Store is a schedule.ResultStore.
type Store struct{ backend backend }

var _ schedule.ResultStore = (*Store)(nil)

// Open returns the store at a file:// or s3:// URL, without contacting S3.
// Its errors never repeat the URL, which may hold a secret.
func Open(_ context.Context, url string) (*Store, error) {
	var (
		store Store
		err   error
	)
	switch scheme, rest, _ := strings.Cut(strings.TrimSpace(url), "://"); strings.ToLower(scheme) {
	case "file":
		store.backend, err = openFolder(rest)
	case "s3":
		store.backend, err = openBucket(rest)
	default:
		err = errors.New("the URL must look like file:///var/lib/qsched/results or s3://bucket/prefix")
	}
	if err != nil {
		return nil, fmt.Errorf("result store: %w", err)
	}
	return &store, nil
}

// Identity returns a random id that is kept in the store itself, and made on first use.
// Nodes that get the same one share a store.
func (s *Store) Identity(ctx context.Context) (string, error) {
	id, err := s.backend.read(ctx, identityKey)
	if errors.Is(err, fs.ErrNotExist) {
		if err = s.backend.writeOnce(ctx, identityKey, []byte(uuid.NewString()+"\n")); err == nil {
			id, err = s.backend.read(ctx, identityKey)
		}
	}
	if err != nil {
		return "", fmt.Errorf("identify the result store: %w", err)
	}
	return strings.TrimSpace(string(id)), nil
}

// Create implements schedule.ResultStore.
func (s *Store) Create(ctx context.Context, execution, token uuid.UUID, maxBytes int64) schedule.ResultWriter {
	return &writer{
		ctx: ctx, backend: s.backend, execution: execution, token: token, maxBytes: maxBytes,
		buffers: bufferPool.Get().(*buffers),
		footer:  footer{columns: []schedule.Column{}},
	}
}

// Open implements schedule.ResultStore. Reading a file stops when ctx ends.
func (s *Store) Open(ctx context.Context, data schedule.ResultData) (schedule.ResultReader, error) {
	r, err := s.open(ctx, data)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, &schedule.Error{Code: schedule.Gone, Message: "the result has been removed from storage", Cause: err}
	}
	if err != nil {
		return nil, fmt.Errorf("open result %q: %w", data.Key, err)
	}
	return r, nil
}

func (s *Store) open(ctx context.Context, data schedule.ResultData) (*reader, error) {
	if data.Key == "" {
		return newReader(inline(data.Inline), int64(len(data.Inline)))
	}
	if _, ours := parseKey(data.Key); !ours {
		return nil, errForeignKey
	}
	src, err := s.backend.open(ctx, data.Key)
	if err != nil {
		return nil, err
	}
	r, err := newReader(src, data.Size)
	if err != nil {
		return nil, errors.Join(err, src.Close())
	}
	return r, nil
}

// Remove deletes a result's file, or the leftover of an unfinished write.
func (s *Store) Remove(ctx context.Context, key string) error {
	err := errForeignKey
	if _, ours := parseKey(key); ours {
		err = s.backend.remove(ctx, key)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("remove result %q: %w", key, err)
	}
	return nil
}

// Files lists result files and unfinished writes, including those still under way. It ends after an error.
func (s *Store) Files(ctx context.Context) iter.Seq2[schedule.ResultFile, error] {
	return func(yield func(schedule.ResultFile, error) bool) {
		for key, err := range s.backend.keys(ctx) {
			if err != nil {
				yield(schedule.ResultFile{}, fmt.Errorf("list results: %w", err))
				return
			}
			if file, ours := parseKey(key); ours && !yield(file, nil) {
				return
			}
		}
	}
}

var errForeignKey = errors.New("that is not the key of a result")

// fileKey spreads files over 256 folders by the id's last byte, as its first may be a time.
func fileKey(execution, token uuid.UUID) string {
	return fmt.Sprintf("%02x/%s.%s%s", execution[len(execution)-1], execution, token, extension)
}

// parseKey accepts exactly the keys that fileKey makes, finished or not.
func parseKey(key string) (file schedule.ResultFile, ours bool) {
	finished := strings.TrimSuffix(key, unfinished)
	execution, token, _ := strings.Cut(strings.TrimSuffix(path.Base(finished), extension), ".")
	// An id that does not parse cannot give the same key again.
	file.Execution, _ = uuid.Parse(execution)
	file.Token, _ = uuid.Parse(token)
	file.Key = key
	return file, finished == fileKey(file.Execution, file.Token)
}
