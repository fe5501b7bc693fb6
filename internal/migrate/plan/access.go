package plan

import (
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/manifest"
)

// Access says which access rules a table has of its own, beside the policy tags of its columns.
type Access struct {
	RowPolicies, Grants bool
	// HiddenRowPolicies means that it may have row access policies, which this account cannot list.
	HiddenRowPolicies bool
}

// protectStaging gives a staging table its table's access rules before it has any rows. So it is never open to more
// people than the table, and a swap loses no rule. The old copy keeps its own, as any renamed table does.
func (p *planner) protectStaging(table schema.Ref, effect effect) {
	name, stored := table.Name, p.storedName(table.Name)
	have, exists := p.tableBeforeTrials(name)
	if !exists {
		return
	}
	if p.isSwapping(name) {
		stored = manifest.Staging(table).Name
	}
	p.questions.Staged = append(p.questions.Staged, stored)
	access := p.existing.Access[stored]
	if access.HiddenRowPolicies && !p.options.WithoutRowPolicies {
		p.block(TableObject, name, "its staging table would lack its row access policies, so that every reader of the "+
			"dataset could see all its rows. To find and copy them, the account needs bigquery.rowAccessPolicies.list, "+
			"which roles/bigquery.dataOwner has. Or pass --without-row-policies")
	}
	change := Change{
		Action: Describe,
		Kind:   TableObject,
		Name:   manifest.Staging(table).Name,
		Detail: "give it the access rules of " + name,
		Copies: Access{
			RowPolicies: access.RowPolicies && !p.options.WithoutRowPolicies,
			Grants:      access.Grants && effect == rebuilt,
		},
	}
	if change.Copies != (Access{}) {
		p.builds.add(change)
	}
	if have.Fields.HasPolicyTags() {
		change.Detail, change.Copies = "set the policy tags of "+name, Access{}
		change.Metadata.Tagged = have.Fields
		p.builds.add(change)
	}
}
