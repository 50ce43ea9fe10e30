package resultstore

import (
	"cmp"
	"errors"
	"net/url"
	"os"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"
)

// maxTries rides out a passing fault, and still reports a store that is down within seconds.
const maxTries = 5

// openBucket takes what follows s3:// in a URL. It is cut by hand because net/url
// cannot take the slashes that AWS puts in secrets, and quotes the URL in its errors.
func openBucket(location string) (*bucket, error) {
	location, query, _ := strings.Cut(location, "?")
	at := strings.LastIndex(location, "@")
	keys, err := parseCredentials(location[:max(at, 0)])
	if err != nil {
		return nil, err
	}
	name, prefix, _ := strings.Cut(location[at+1:], "/")
	if prefix, err = url.PathUnescape(prefix); err != nil || s3utils.CheckValidBucketNameStrict(name) != nil {
		return nil, errors.New("an S3 URL starts with a bucket's name, not a host: s3://KEY:SECRET@bucket/prefix?endpoint=https://host:port")
	}
	if prefix = strings.Trim(prefix, "/"); prefix != "" {
		prefix += "/"
	}
	client, err := newClient(query, keys)
	return &bucket{client: client, name: name, prefix: prefix}, err
}

func parseCredentials(userinfo string) (*credentials.Credentials, error) {
	if userinfo == "" {
		// The chain is not consulted until the first request.
		return credentials.NewChainCredentials([]credentials.Provider{
			&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}, &credentials.IAM{},
		}), nil
	}
	userinfo, err := url.PathUnescape(userinfo)
	key, secret, _ := strings.Cut(userinfo, ":")
	if err != nil || key == "" || secret == "" {
		return nil, errors.New("write S3 credentials as KEY:SECRET@ before the bucket, with % as %25 and ? as %3F")
	}
	return credentials.NewStaticV4(key, secret, ""), nil
}

func newClient(query string, keys *credentials.Credentials) (*minio.Core, error) {
	options, err := url.ParseQuery(query)
	address := cmp.Or(options.Get("endpoint"), "https://s3.amazonaws.com")
	region := cmp.Or(options.Get("region"), os.Getenv("AWS_REGION"))
	options.Del("endpoint")
	options.Del("region")
	if err != nil || len(options) > 0 {
		return nil, errors.New("an S3 URL takes only the options endpoint and region")
	}
	endpoint, err := url.Parse(strings.TrimSuffix(address, "/"))
	if err != nil || (endpoint.Scheme != "http" && endpoint.Scheme != "https") || endpoint.Host == "" || endpoint.Path != "" || endpoint.User != nil {
		return nil, errors.New("an S3 endpoint must look like https://host:port or http://host:port")
	}
	return minio.NewCore(endpoint.Host, &minio.Options{
		Creds: keys, Secure: endpoint.Scheme == "https", Region: region, MaxRetries: maxTries,
	})
}
