package resultstore

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"strings"

	"github.com/minio/minio-go/v7"
)

// bucket keeps files under a prefix in S3. An unfinished file is a multipart upload.
type bucket struct {
	client       *minio.Core
	name, prefix string
}

func (b *bucket) open(ctx context.Context, key string) (source, error) {
	return object{ctx: ctx, bucket: b, key: key}, nil
}

func (b *bucket) get(ctx context.Context, key string, options minio.GetObjectOptions) (io.ReadCloser, error) {
	body, _, _, err := b.client.GetObject(ctx, b.name, b.prefix+key, options)
	return body, markMissing(err)
}

func (b *bucket) remove(ctx context.Context, key string) error {
	if key, isUpload := strings.CutSuffix(key, unfinished); isUpload {
		return markMissing(b.client.RemoveIncompleteUpload(ctx, b.name, b.prefix+key))
	}
	return markMissing(b.client.RemoveObject(ctx, b.name, b.prefix+key, minio.RemoveObjectOptions{}))
}

func (b *bucket) keys(ctx context.Context) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for object := range b.client.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: b.prefix, Recursive: true}) {
			if !yield(strings.TrimPrefix(object.Key, b.prefix), object.Err) {
				return
			}
		}
		for page := (minio.ListMultipartUploadsResult{IsTruncated: true}); page.IsTruncated; {
			var err error
			page, err = b.client.ListMultipartUploads(ctx, b.name, b.prefix, page.NextKeyMarker, page.NextUploadIDMarker, "", 0)
			if err != nil {
				yield("", err)
				return
			}
			for _, upload := range page.Uploads {
				if !yield(strings.TrimPrefix(upload.Key, b.prefix)+unfinished, nil) {
					return
				}
			}
		}
	}
}

func (b *bucket) read(ctx context.Context, key string) ([]byte, error) {
	body, err := b.get(ctx, key, minio.GetObjectOptions{})
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(body)
}

func (b *bucket) writeOnce(ctx context.Context, key string, content []byte) error {
	options := minio.PutObjectOptions{SendContentMd5: true}
	options.SetMatchETagExcept("*")
	_, err := b.client.Client.PutObject(ctx, b.name, b.prefix+key, bytes.NewReader(content), int64(len(content)), options)
	if code := minio.ToErrorResponse(err).Code; code == minio.PreconditionFailed || code == "ConditionalRequestConflict" {
		return nil
	}
	return err
}

// markMissing leaves a missing bucket as it is: that is a wrong setting, not a result that is gone.
func markMissing(err error) error {
	if code := minio.ToErrorResponse(err).Code; code == minio.NoSuchKey || code == minio.NoSuchUpload {
		return fmt.Errorf("%w: %w", fs.ErrNotExist, err)
	}
	return err
}

// object reads each section with one request.
type object struct {
	ctx    context.Context
	bucket *bucket
	key    string
}

func (o object) section(offset, length int64) (io.ReadCloser, error) {
	var options minio.GetObjectOptions
	if err := options.SetRange(offset, offset+length-1); err != nil {
		return nil, err
	}
	body, err := o.bucket.get(o.ctx, o.key, options)
	if minio.ToErrorResponse(err).Code == minio.InvalidRange {
		err = damaged("it is cut short")
	}
	return body, err
}

func (object) Close() error { return nil }
