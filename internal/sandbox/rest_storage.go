package sandbox

import (
	"io/fs"
	"net/http"
	"os"
	"path"
	"strings"

	"google.golang.org/api/storage/v1"

	"github.com/bqflat/bqflat/internal/sandbox/engine/bq"
)

// Two methods of Cloud Storage's JSON API, on the folder that Rules.Buckets names. No bucket keeps versions.

const onlyGeneration = 1

func (s *Sandbox) openBucket(r *http.Request) (*os.Root, error) {
	if s.Rules().Buckets == "" {
		return nil, bq.Unsupported("Cloud Storage unless Buckets names a folder for it")
	}
	buckets, err := os.OpenRoot(s.Rules().Buckets)
	if err != nil {
		return nil, err
	}
	defer buckets.Close()
	bucket, err := buckets.OpenRoot(r.PathValue("bucket"))
	if err != nil {
		return nil, bq.Errorf(bq.NotFound, "The specified bucket does not exist.")
	}
	return bucket, nil
}

func (s *Sandbox) listObjects(r *http.Request) (*storage.Objects, error) {
	query := r.URL.Query()
	for _, name := range []string{"delimiter", "startOffset", "endOffset", "softDeleted", "maxResults", "filter"} {
		if query.Has(name) {
			return nil, bq.Unsupported("listing objects with " + name)
		}
	}
	glob := query.Get("matchGlob")
	if strings.Contains(glob, "**") || strings.ContainsAny(glob, `?[{\`) {
		return nil, bq.Unsupported("a matchGlob with anything but single stars")
	}
	bucket, err := s.openBucket(r)
	if err != nil {
		return nil, err
	}
	defer bucket.Close()
	list := &storage.Objects{}
	return list, fs.WalkDir(bucket.FS(), ".", func(name string, d fs.DirEntry, err error) error {
		matches, _ := path.Match(glob, name) // stars alone are never malformed
		if err == nil && !d.IsDir() && strings.HasPrefix(name, query.Get("prefix")) && (matches || glob == "") {
			list.Items = append(list.Items, &storage.Object{Bucket: r.PathValue("bucket"), Name: name, Generation: onlyGeneration})
		}
		return err
	})
}

func (s *Sandbox) deleteObject(r *http.Request) error {
	bucket, err := s.openBucket(r)
	if err != nil {
		return err
	}
	defer bucket.Close()
	name := r.PathValue("object")
	generation, err := number(r, "generation", onlyGeneration)
	if err != nil {
		return err
	}
	if info, err := bucket.Stat(name); err != nil || info.IsDir() || generation != onlyGeneration {
		return bq.Errorf(bq.NotFound, "No such object: %s/%s", r.PathValue("bucket"), name)
	}
	return bucket.Remove(name)
}
