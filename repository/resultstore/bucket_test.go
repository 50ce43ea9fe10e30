package resultstore

import (
	"net/url"
	"testing"

	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

func TestBytesSpoiledBeforeTheUploadAreRefused(t *testing.T) {
	store := mustOpen(t, testenv.S3(t))
	for _, rows := range [][][]byte{noisyRows(100, 1000), noisyRows(partBytes/1000+1000, 1000)} {
		w := begin(t, store, rows).(*writer)
		w.endBlock()
		assertEqual(t, w.spill(), nil)
		_, err := w.upload.(*bucketUpload).spool.WriteAt([]byte("spoiled"), 100)
		must(t, err)
		_, failure := w.Commit()
		assertFailure(t, failure, schedule.CodeResultStorage, "refused")
	}
	assertEqual(t, listFiles(t, store), nil)
}

func TestKeysAndRegionMayComeFromTheEnvironment(t *testing.T) {
	address, err := url.Parse(testenv.S3(t))
	must(t, err)
	options := address.Query()
	secret, _ := address.User.Password()
	t.Setenv("AWS_ACCESS_KEY_ID", address.User.Username())
	t.Setenv("AWS_SECRET_ACCESS_KEY", secret)
	t.Setenv("AWS_SESSION_TOKEN", "")
	t.Setenv("AWS_REGION", options.Get("region"))
	options.Del("region")
	address.User, address.RawQuery = nil, options.Encode()

	store, rows := mustOpen(t, address.String()), noisyRows(100, 1000)
	assertPage(t, load(t, store, save(t, store, rows)), rows, 0, len(rows))
}
