package sandbox

import (
	"net/http"
	"slices"
	"strings"

	api "google.golang.org/api/bigquery/v2"

	"github.com/bqflat/bqflat/internal/sandbox/engine"
	"github.com/bqflat/bqflat/internal/sandbox/engine/bq"
)

// Access rules are stored and copied as BigQuery does. None is enforced: the one caller may do everything.

// basicRoles are the names under which BigQuery returns three predefined roles.
var basicRoles = map[string]string{
	"roles/bigquery.dataViewer": "READER", "roles/bigquery.dataEditor": "WRITER", "roles/bigquery.dataOwner": "OWNER",
}

// accessList checks the entries of a request. It returns nil for none, which asks for the default.
func accessList(entries []*api.DatasetAccess) ([]engine.Grant, error) {
	var grants []engine.Grant
	for _, e := range entries {
		if e.Role == "" || e.Condition != nil {
			return nil, bq.Unsupported("authorized resources and conditions in an access list")
		}
		grant := engine.Grant{
			Role: e.Role, UserByEmail: e.UserByEmail, GroupByEmail: e.GroupByEmail,
			Domain: e.Domain, SpecialGroup: e.SpecialGroup, IamMember: e.IamMember,
		}
		if basic, isBasic := basicRoles[e.Role]; isBasic {
			grant.Role = basic
		}
		grants = append(grants, grant)
	}
	if grants != nil && !slices.ContainsFunc(grants, func(g engine.Grant) bool { return g.Role == "OWNER" }) {
		return nil, bq.Errorf(bq.Invalid, "No owners specified: a dataset must have at least one OWNER.")
	}
	return grants, nil
}

func restAccess(grants []engine.Grant) []*api.DatasetAccess {
	var entries []*api.DatasetAccess
	for _, g := range grants {
		entries = append(entries, &api.DatasetAccess{
			Role: g.Role, UserByEmail: g.UserByEmail, GroupByEmail: g.GroupByEmail,
			Domain: g.Domain, SpecialGroup: g.SpecialGroup, IamMember: g.IamMember,
		})
	}
	return entries
}

func (s *Sandbox) listRowPolicies(r *http.Request) (*api.ListRowAccessPoliciesResponse, error) {
	table, err := s.engine.Table(r.Context(), tableID(r))
	list := &api.ListRowAccessPoliciesResponse{}
	for _, p := range table.RowPolicies {
		list.RowAccessPolicies = append(list.RowAccessPolicies, restRowPolicy(table.ID, p.ID))
	}
	return list, err
}

func (s *Sandbox) insertRowPolicy(r *http.Request, in *api.RowAccessPolicy) (*api.RowAccessPolicy, error) {
	table, err := s.engine.Table(r.Context(), tableID(r))
	if err != nil {
		return nil, err
	}
	if in.RowAccessPolicyReference == nil || table.Kind() != "TABLE" {
		return nil, bq.Errorf(bq.Invalid, "A row access policy needs a rowAccessPolicyReference, and a table.")
	}
	// A filter that hid rows from the caller would have to be applied to every read.
	if !strings.EqualFold(in.FilterPredicate, "TRUE") {
		return nil, bq.Unsupported("a row access policy whose filter is not TRUE")
	}
	policy := in.RowAccessPolicyReference.PolicyId
	if findRowPolicy(table, policy) >= 0 {
		return nil, bq.Errorf(bq.Duplicate, "Already Exists: RowAccessPolicy %s on table %s", policy, table.ID)
	}
	added := engine.RowPolicy{ID: policy, Grantees: in.Grantees}
	patch := engine.Patch{RowPolicies: new(append(slices.Clone(table.RowPolicies), added))}
	_, err = s.engine.PatchTable(r.Context(), table.ID, patch)
	return restRowPolicy(table.ID, policy), err
}

func (s *Sandbox) deleteRowPolicy(r *http.Request) error {
	table, err := s.engine.Table(r.Context(), tableID(r))
	at := findRowPolicy(table, r.PathValue("policy"))
	switch {
	case err != nil:
		return err
	case at < 0:
		return bq.Errorf(bq.NotFound, "Not found: RowAccessPolicy %s on table %s", r.PathValue("policy"), table.ID)
	case len(table.RowPolicies) == 1 && r.URL.Query().Get("force") != "true":
		return bq.Errorf(bq.Invalid, "Deleting the last row access policy of %s needs force.", table.ID)
	}
	patch := engine.Patch{RowPolicies: new(slices.Delete(slices.Clone(table.RowPolicies), at, at+1))}
	_, err = s.engine.PatchTable(r.Context(), table.ID, patch)
	return err
}

func findRowPolicy(table engine.Table, id string) int {
	return slices.IndexFunc(table.RowPolicies, func(p engine.RowPolicy) bool { return p.ID == id })
}

// getRowPolicyGrantees answers rowAccessPolicies.getIamPolicy.
func (s *Sandbox) getRowPolicyGrantees(r *http.Request) (*api.Policy, error) {
	id, method, _ := strings.Cut(r.PathValue("policy"), ":")
	table, err := s.engine.Table(r.Context(), tableID(r))
	at := findRowPolicy(table, id)
	switch {
	case method != "getIamPolicy":
		return nil, bq.Unsupported(r.Method + " " + r.URL.Path)
	case err != nil:
		return nil, err
	case at < 0:
		return nil, bq.Errorf(bq.NotFound, "Not found: RowAccessPolicy %s on table %s", id, table.ID)
	case table.RowPolicies[at].Grantees == nil:
		return &api.Policy{}, nil
	}
	binding := &api.Binding{Role: "roles/bigquery.filteredDataViewer", Members: table.RowPolicies[at].Grantees}
	return &api.Policy{Bindings: []*api.Binding{binding}}, nil
}

// iamRequest is the body of either method on a table's IAM policy.
type iamRequest struct {
	Options api.GetPolicyOptions `json:"options"`
	Policy  *api.Policy          `json:"policy"`
}

// tableIAM answers tables.getIamPolicy and tables.setIamPolicy.
func (s *Sandbox) tableIAM(r *http.Request, in *iamRequest) (*api.Policy, error) {
	id := tableID(r)
	var method string
	id.Table, method, _ = strings.Cut(id.Table, ":")
	table, err := s.engine.Table(r.Context(), id)
	switch {
	case in.Options.RequestedPolicyVersion > 1 || (in.Policy != nil && in.Policy.Version > 1):
		return nil, bq.Unsupported("a version above 1 of a table's IAM policy")
	case method == "getIamPolicy":
	case method != "setIamPolicy" || in.Policy == nil:
		return nil, bq.Unsupported(r.Method + " " + r.URL.Path)
	default:
		var bindings []engine.Binding
		for _, b := range in.Policy.Bindings {
			if b.Condition != nil {
				return nil, bq.Unsupported("a condition in a table's IAM policy")
			}
			bindings = append(bindings, engine.Binding{Role: b.Role, Members: b.Members})
		}
		table, err = s.engine.PatchTable(r.Context(), id, engine.Patch{Bindings: &bindings})
	}
	policy := &api.Policy{}
	for _, b := range table.Bindings {
		policy.Bindings = append(policy.Bindings, &api.Binding{Role: b.Role, Members: b.Members})
	}
	return policy, err
}

func restRowPolicy(table engine.TableID, policy string) *api.RowAccessPolicy {
	return &api.RowAccessPolicy{FilterPredicate: "TRUE", RowAccessPolicyReference: &api.RowAccessPolicyReference{
		ProjectId: table.Project, DatasetId: table.Dataset, TableId: table.Table, PolicyId: policy,
	}}
}
