package manifest

import (
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/config/ultracart"
)

// Owner identifies whose rows a source has. All tiers of one of UltraCart's
// views have the same. It is stored in StateTable, so it may never change.
func Owner(view schema.Ref) string {
	if _, isUltraCart := ultracart.MerchantOf(view.Project); isUltraCart {
		return view.Project + "." + view.Name
	}
	return view.String()
}

// DescribeOwner names an owner for people.
func DescribeOwner(owner string) string {
	project, view, _ := strings.Cut(owner, ".")
	if merchant, isUltraCart := ultracart.MerchantOf(project); isUltraCart {
		return merchant + "'s " + view
	}
	return owner
}

// IsOtherMerchant reports whether an owner is in a merchant's warehouse, and that is not the view's.
func IsOtherMerchant(owner string, view schema.Ref) bool {
	project, _, _ := strings.Cut(owner, ".")
	_, isUltraCart := ultracart.MerchantOf(project)
	return isUltraCart && project != view.Project
}

// Merchants lists in order the merchants whose warehouses the nodes copy from, or a script among them reads.
func (ns Nodes) Merchants() []string {
	var merchants []string
	for _, n := range ns {
		refs := []schema.Ref{n.Source.View}
		if n.Kind.Traits().IsScript {
			refs = n.Reads
		}
		for _, ref := range refs {
			if merchant, isUltraCart := ultracart.MerchantOf(ref.Project); isUltraCart {
				merchants = append(merchants, merchant)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(merchants)))
}

// OtherMerchant names a merchant whose data the nodes hold, unless they hold that of a wanted one, or none is wanted.
func (ns Nodes) OtherMerchant(wanted ...string) string {
	held := ns.Merchants()
	isHeld := func(merchant string) bool { return slices.Contains(held, merchant) }
	if held == nil || wanted == nil || slices.ContainsFunc(wanted, isHeld) {
		return ""
	}
	return held[0]
}

// KindOwner stands in the place of an owner in the state row of an object that only apply makes, and marks
// the object as bqflat's.
func KindOwner(kind config.Kind) string { return "(" + string(kind) + ")" }

// Kind is that of the row's object if only apply makes it, and otherwise "".
func (r StateRow) Kind() config.Kind {
	if kind := config.Kind(strings.Trim(r.Owner, "()")); kind.IsMadeByApply() {
		return kind
	}
	return ""
}
