package resultstore

import (
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"hash"
	"io"
	"os"
	"time"

	"github.com/minio/minio-go/v7"
)

const (
	// partBytes allows 156 GiB in S3's 10,000 parts. Some stores want all but the last of one size.
	partBytes    = 16 << 20
	abortTimeout = 10 * time.Second
)

// bucketUpload gathers each part in a nameless temporary file. S3 takes no part under
// 5 MB, which in memory would be too much to hold for every running query.
type bucketUpload struct {
	*bucket
	ctx     context.Context
	object  string
	spool   *os.File
	spooled int64
	// digest is of the spooled bytes. Over TLS the client sends no checksum of its own, and a bucket with Object Lock demands one.
	digest hash.Hash
	// id is empty until the first part is full: a smaller file takes one plain request.
	id    string
	parts []minio.CompletePart
	// committing is set once the object may exist, whatever the reply said.
	committing bool
}

func (b *bucket) create(ctx context.Context, key string) (upload, error) {
	spool, err := os.CreateTemp("", "qsched-part-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(spool.Name()); err != nil {
		return nil, errors.Join(err, spool.Close())
	}
	return &bucketUpload{bucket: b, ctx: ctx, object: b.prefix + key, spool: spool, digest: md5.New()}, nil
}

func (u *bucketUpload) Write(p []byte) (written int, err error) {
	for written < len(p) {
		if u.spooled == partBytes {
			if err := u.sendPart(); err != nil {
				return written, err
			}
		}
		n, err := u.spool.WriteAt(p[written:min(len(p), written+int(partBytes-u.spooled))], u.spooled)
		u.digest.Write(p[written : written+n])
		written, u.spooled = written+n, u.spooled+int64(n)
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

func (u *bucketUpload) sendPart() (err error) {
	if u.id == "" {
		if u.id, err = u.client.NewMultipartUpload(u.ctx, u.name, u.object, minio.PutObjectOptions{}); err != nil {
			return err
		}
	}
	number := len(u.parts) + 1
	part, err := u.client.PutObjectPart(u.ctx, u.name, u.object, u.id, number, u.content(), u.spooled, minio.PutObjectPartOptions{Md5Base64: u.checksum()})
	u.digest.Reset()
	u.parts, u.spooled = append(u.parts, minio.CompletePart{PartNumber: number, ETag: part.ETag}), 0
	return err
}

// content can seek, which lets the client send it again after a passing fault.
func (u *bucketUpload) content() io.ReadSeeker { return io.NewSectionReader(u.spool, 0, u.spooled) }

func (u *bucketUpload) checksum() string { return base64.StdEncoding.EncodeToString(u.digest.Sum(nil)) }

func (u *bucketUpload) Commit() (err error) {
	defer u.spool.Close()
	u.committing = true
	if u.id == "" {
		_, err = u.client.PutObject(u.ctx, u.name, u.object, u.content(), u.spooled, u.checksum(), "", minio.PutObjectOptions{})
	} else if err = u.sendPart(); err == nil {
		_, err = u.client.CompleteMultipartUpload(u.ctx, u.name, u.object, u.id, u.parts, minio.PutObjectOptions{})
	}
	return err
}

func (u *bucketUpload) Abort() {
	_ = u.spool.Close()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(u.ctx), abortTimeout)
	defer cancel()
	if u.id != "" {
		_ = u.client.AbortMultipartUpload(ctx, u.name, u.object, u.id)
	}
	if u.committing {
		_ = u.client.RemoveObject(ctx, u.name, u.object, minio.RemoveObjectOptions{})
	}
}
