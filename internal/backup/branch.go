package backup

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// LimitBranch takes off a branch's dataset those who may not read all of production's, whose data it
// copies. If a table there has row access policies or policy tags, that is everyone. Its owners stay,
// and so do service accounts, since a branch's deployment has its own.
func LimitBranch(ctx context.Context, bq *warehouse.Client, c *config.Config, branch config.Target) error {
	if branch.Branch == "" {
		return nil
	}
	s := NewStore(bq, c, branch)
	s.target.Dataset = strings.TrimPrefix(branch.Dataset, branch.Branch+"_")
	production, err := bq.Dataset(ctx, s.target.Ref(""))
	if err != nil && !warehouse.IsNotFound(err) && !warehouse.IsDenied(err) {
		return err
	}
	made, err := bq.Dataset(ctx, branch.Ref(""))
	if len(production.Access) == 0 || warehouse.IsNotFound(err) {
		return nil
	}
	restricted, tablesErr := warehouse.Map(ctx, c.Units.Relations(), s.mayBeRestricted)
	if err := cmp.Or(err, tablesErr); err != nil {
		return err
	}
	limit := made.Access.Owners()
	for _, entry := range made.Access {
		if strings.HasSuffix(entry.UserByEmail+entry.IamMember, ".gserviceaccount.com") {
			limit = append(limit, entry)
		}
	}
	if !slices.Contains(restricted, true) {
		limit = slices.Concat(production.Access, limit)
	}
	_, err = s.limitAccess(ctx, branch, limit, false)
	return err
}

// mayBeRestricted reports whether a table may hide rows or columns from its dataset's readers.
func (s *Store) mayBeRestricted(ctx context.Context, name string) (bool, error) {
	switch table, err := s.bq.Table(ctx, s.target.Ref(name)); {
	case warehouse.IsNotFound(err) || table.IsView():
		return false, nil
	case warehouse.IsDenied(err) || table.Fields.HasPolicyTags():
		return true, nil
	case err != nil:
		return false, err
	}
	return HasRowPolicies(ctx, s.bq, s.target.Ref(name))
}
