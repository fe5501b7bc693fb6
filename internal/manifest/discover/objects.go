package discover

import (
	"context"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// Describe adds some of a dataset's objects to a map, by name. It leaves out any that has been dropped since it was
// listed, or for which get returns the zero value.
func Describe(
	ctx context.Context, into map[string]schema.Object, target config.Target, names []string,
	get func(context.Context, schema.Ref) (schema.Object, error),
) error {
	objects, err := warehouse.Map(ctx, names, func(ctx context.Context, name string) (schema.Object, error) {
		object, err := get(ctx, target.Ref(name))
		if warehouse.IsNotFound(err) {
			return schema.Object{}, nil
		}
		return object, err
	})
	for i, object := range objects {
		if object.Ref.Name != "" {
			into[names[i]] = object
		}
	}
	return err
}
