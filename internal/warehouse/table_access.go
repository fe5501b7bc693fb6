package warehouse

import (
	"context"
	"fmt"

	api "google.golang.org/api/bigquery/v2"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

// tablePolicyVersion is the only version of a table's IAM policy that Google's own clients support.
const tablePolicyVersion = 1

// tableResource is a table's name in the methods of IAM.
func tableResource(ref schema.Ref) string {
	return fmt.Sprintf("projects/%s/datasets/%s/tables/%s", ref.Project, ref.Dataset, ref.Name)
}

// Grants lists the roles that are granted on a table itself.
func (c *Client) Grants(ctx context.Context, table schema.Ref) ([]*api.Binding, error) {
	request := &api.GetIamPolicyRequest{Options: &api.GetPolicyOptions{RequestedPolicyVersion: tablePolicyVersion}}
	policy, err := send(ctx, c, c.api.Tables.GetIamPolicy(tableResource(table), request))
	if err != nil {
		return nil, err
	}
	return policy.Bindings, nil
}

// CopyGrants replaces the roles that are granted on one table with those on another.
func (c *Client) CopyGrants(ctx context.Context, from, to schema.Ref) error {
	grants, err := c.Grants(ctx, from)
	if err != nil {
		return err
	}
	request := &api.SetIamPolicyRequest{Policy: &api.Policy{Bindings: grants, Version: tablePolicyVersion}}
	_, err = send(ctx, c, c.api.Tables.SetIamPolicy(tableResource(to), request))
	return err
}

// CopyRowPolicies gives a table that has no row access policy those of another, with the same grantees.
func (c *Client) CopyRowPolicies(ctx context.Context, from, to schema.Ref) error {
	policies, err := rest(ctx, c, func(ctx context.Context) (all []*api.RowAccessPolicy, err error) {
		err = c.api.RowAccessPolicies.List(from.Project, from.Dataset, from.Name).Pages(ctx,
			func(page *api.ListRowAccessPoliciesResponse) error {
				all = append(all, page.RowAccessPolicies...)
				return nil
			})
		return all, err
	})
	for i := 0; err == nil && i < len(policies); i++ {
		id := policies[i].RowAccessPolicyReference.PolicyId
		_, err = rest(ctx, c, func(ctx context.Context) (*api.RowAccessPolicy, error) {
			resource := tableResource(from) + "/rowAccessPolicies/" + id
			granted, err := c.api.RowAccessPolicies.GetIamPolicy(resource, &api.GetIamPolicyRequest{}).Context(ctx).Do()
			if err != nil {
				return nil, err
			}
			policy := &api.RowAccessPolicy{
				FilterPredicate: policies[i].FilterPredicate,
				RowAccessPolicyReference: &api.RowAccessPolicyReference{
					ProjectId: to.Project, DatasetId: to.Dataset, TableId: to.Name, PolicyId: id,
				},
			}
			for _, binding := range granted.Bindings {
				policy.Grantees = append(policy.Grantees, binding.Members...)
			}
			return c.api.RowAccessPolicies.Insert(to.Project, to.Dataset, to.Name, policy).Context(ctx).Do()
		})
	}
	return err
}
