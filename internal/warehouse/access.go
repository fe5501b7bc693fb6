package warehouse

import (
	"context"
	"errors"
	"slices"

	api "google.golang.org/api/bigquery/v2"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

// Access is a dataset's access list, in the form of BigQuery's API.
type Access []*api.DatasetAccess

// ownerRole is how the API spells roles/bigquery.dataOwner. A dataset always has an owner.
const ownerRole = "OWNER"

// dataRights ranks the basic roles by what they may do with rows.
var dataRights = map[string]int{"READER": 1, "WRITER": 2, ownerRole: 2}

// grantee identifies whom an entry is for, and under which condition.
func grantee(entry *api.DatasetAccess) string {
	who := *entry
	who.Role = ""
	return encode(&who)
}

// Beyond returns the entries that give someone more than limit does.
func (a Access) Beyond(limit Access) Access {
	return slices.DeleteFunc(slices.Clone(a), func(entry *api.DatasetAccess) bool {
		return slices.ContainsFunc(limit, func(allowed *api.DatasetAccess) bool {
			isCovered := dataRights[entry.Role] > 0 && dataRights[entry.Role] <= dataRights[allowed.Role]
			return grantee(entry) == grantee(allowed) && (entry.Role == allowed.Role || isCovered)
		})
	})
}

// Within leaves out the entries that are Beyond limit. If no owner is left, limit's take their place.
func (a Access) Within(limit Access) Access {
	surplus := a.Beyond(limit)
	kept := slices.DeleteFunc(slices.Clone(a), func(e *api.DatasetAccess) bool { return slices.Contains(surplus, e) })
	if len(kept.Owners()) == 0 {
		kept = append(kept, limit.Owners()...)
	}
	return kept
}

// Owners returns the entries of those who may change the list.
func (a Access) Owners() Access {
	return slices.DeleteFunc(slices.Clone(a), func(entry *api.DatasetAccess) bool { return entry.Role != ownerRole })
}

// Names lists whom the entries are for.
func (a Access) Names() []string {
	var names []string
	for _, e := range a {
		names = append(names, e.UserByEmail+e.GroupByEmail+e.Domain+e.SpecialGroup+e.IamMember)
	}
	return names
}

// SetAccess replaces the access list of the dataset that ref is in.
func (c *Client) SetAccess(ctx context.Context, ref schema.Ref, access Access) error {
	_, err := rest(ctx, c, func(ctx context.Context, s *api.Service) (*api.Dataset, error) {
		patch := s.Datasets.Patch(ref.Project, ref.Dataset, &api.Dataset{Access: access})
		return patch.AccessPolicyVersion(withConditions).Context(ctx).Do()
	})
	return err
}

// HasRowPolicies reports whether a table has a row access policy.
func (c *Client) HasRowPolicies(ctx context.Context, ref schema.Ref) (bool, error) {
	return rest(ctx, c, func(ctx context.Context, s *api.Service) (bool, error) {
		list, err := s.RowAccessPolicies.List(ref.Project, ref.Dataset, ref.Name).Context(ctx).Do()
		return err == nil && len(list.RowAccessPolicies) > 0, err
	})
}

// IsDenied reports that the account lacks a permission.
func IsDenied(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Reason == "accessDenied"
}
