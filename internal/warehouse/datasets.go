package warehouse

import (
	"context"
	"slices"
	"strings"
	"time"

	api "google.golang.org/api/bigquery/v2"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

// withConditions is the version of access lists in which entries show their conditions.
const withConditions = 3

// Dataset is a dataset's own metadata.
type Dataset struct {
	schema.Dataset `json:"-"`

	Description string            `json:"description,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`
	// Access leaves out authorized views, routines and datasets.
	Access Access `json:"access,omitempty"`

	encryption *api.EncryptionConfiguration
}

// Dataset describes the dataset that ref is in.
func (c *Client) Dataset(ctx context.Context, ref schema.Ref) (Dataset, error) {
	d, err := send(ctx, c, c.api.Datasets.Get(ref.Project, ref.Dataset).AccessPolicyVersion(withConditions))
	if err != nil {
		return Dataset{}, err
	}
	isAuthorizedObject := func(a *api.DatasetAccess) bool { return a.Role == "" }
	return Dataset{
		Dataset: schema.Dataset{
			Location:            d.Location,
			TableExpiration:     time.Duration(d.DefaultTableExpirationMs) * time.Millisecond,
			PartitionExpiration: time.Duration(d.DefaultPartitionExpirationMs) * time.Millisecond,
		},
		Description: d.Description,
		Labels:      d.Labels,
		Access:      slices.DeleteFunc(d.Access, isAuthorizedObject),
		encryption:  d.DefaultEncryptionConfiguration,
	}, nil
}

// EnsureDataset makes the dataset that ref is in, unless it exists. It takes its access and its key from the
// Dataset that d was read as, so that a copy of the data is open to the same people and no others.
func (c *Client) EnsureDataset(ctx context.Context, ref schema.Ref, d Dataset) error {
	if _, err := c.Dataset(ctx, ref); !IsNotFound(err) {
		return err // an account that may not make datasets can use one that is there
	}
	_, err := send(ctx, c, c.api.Datasets.Insert(ref.Project, &api.Dataset{
		DatasetReference:               &api.DatasetReference{ProjectId: ref.Project, DatasetId: ref.Dataset},
		Location:                       c.settings.Location,
		Description:                    d.Description,
		Labels:                         d.Labels,
		Access:                         d.Access,
		DefaultEncryptionConfiguration: d.encryption,
	}).AccessPolicyVersion(withConditions))
	if IsDuplicate(err) {
		return nil
	}
	return err
}

// Datasets lists the datasets of a project that the account can see, in the location of the settings.
func (c *Client) Datasets(ctx context.Context, project string) ([]string, error) {
	return rest(ctx, c, func(ctx context.Context) (names []string, err error) {
		err = c.api.Datasets.List(project).Pages(ctx, func(page *api.DatasetList) error {
			for _, d := range page.Datasets {
				if strings.EqualFold(d.Location, c.settings.Location) {
					names = append(names, d.DatasetReference.DatasetId)
				}
			}
			return nil
		})
		return names, err
	})
}
