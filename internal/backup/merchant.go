package backup

import (
	"slices"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/config/ultracart"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/outcome"
)

// served lists the merchants whose warehouses a dataset's refresh procedures read.
func served(objects []schema.Object) []string {
	var merchants []string
	for _, o := range objects {
		if o.Kind == schema.ProcedureKind && manifest.IsProcedureName(o.Ref.Name) {
			merchants = append(merchants, manifest.Merchants(o)...)
		}
	}
	return merchants
}

// merchantOf says whose data a dataset holds. The config may not: there may be none, or an apply may be about to
// give the dataset to another merchant.
func (s *Store) merchantOf(objects []schema.Object) string {
	merchants := served(objects)
	if merchants == nil || slices.Contains(merchants, s.target.Merchant) {
		return s.target.Merchant
	}
	return slices.Min(merchants)
}

// checkMerchant refuses a backup of another merchant than the config's, or without one, than the dataset's.
func (r *restore) checkMerchant() error {
	target := r.store.target
	var expected []string
	if target.Merchant != "" {
		expected = append(expected, target.Merchant)
	}
	for _, source := range r.store.config.Sources {
		view, _, _ := target.Locate(source)
		if merchant, isUltraCart := ultracart.MerchantOf(view.Project); isUltraCart {
			expected = append(expected, merchant)
		}
	}
	if expected == nil && r.request.InPlace {
		expected = served(r.existing)
	}
	b := r.source.backup
	if b.Merchant == "" || expected == nil || slices.Contains(expected, b.Merchant) {
		return nil
	}
	return refuse(outcome.BadRequest, "Check --merchant and --dataset. If it is to be theirs again, restore with "+
		"their config.", "the backup %s holds the data of %s, and %s is now the dataset of %s",
		b.ID, b.Merchant, target.Dataset, expected[0])
}
