package warehouse

import (
	"context"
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
	patch := c.api.Datasets.Patch(ref.Project, ref.Dataset, &api.Dataset{Access: access})
	_, err := send(ctx, c, patch.AccessPolicyVersion(withConditions))
	return err
}

// HasRowPolicies reports whether a table has a row access policy.
func (c *Client) HasRowPolicies(ctx context.Context, ref schema.Ref) (bool, error) {
	list, err := send(ctx, c, c.api.RowAccessPolicies.List(ref.Project, ref.Dataset, ref.Name))
	return err == nil && len(list.RowAccessPolicies) > 0, err
}
