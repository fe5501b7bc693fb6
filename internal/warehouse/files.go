package warehouse

import (
	"context"
	"strings"

	"google.golang.org/api/storage/v1"
)

// File is one version of an object in Cloud Storage.
type File = storage.Object

// Files lists every version of the files that match a gs:// URI, in which a * stands for any text but a slash.
func (c *Client) Files(ctx context.Context, uri string) ([]*File, error) {
	bucket, pattern, _ := strings.Cut(strings.TrimPrefix(uri, "gs://"), "/")
	prefix, _, _ := strings.Cut(pattern, "*")
	list := c.storage.Objects.List(bucket).Prefix(prefix).MatchGlob(pattern).Versions(true)
	return rest(ctx, c, func(ctx context.Context) (files []*File, err error) {
		err = list.Pages(ctx, func(page *storage.Objects) error {
			files = append(files, page.Items...)
			return nil
		})
		return files, err
	})
}

// DeleteFile deletes one version of a file, unless it is gone.
func (c *Client) DeleteFile(ctx context.Context, f *File) error {
	err := do(ctx, func(ctx context.Context) error {
		return c.storage.Objects.Delete(f.Bucket, f.Name).Generation(f.Generation).Context(ctx).Do()
	})
	if IsNotFound(err) {
		return nil
	}
	return err
}
