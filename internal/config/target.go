package config

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/config/ultracart"
)

// Target is one dataset to keep up to date, and the merchant it is for.
type Target struct {
	// Merchant is in upper case, as merchant_id is. It is "" when there is none.
	Merchant, Warehouse string
	Project, Dataset    string
	// Branch is "" in production.
	Branch string
	Vars   bqsql.Vars
	// Viewers may open this merchant's pages, and no other's.
	Viewers []string
	// To gets this merchant's digests and watches, unless they name their own recipients.
	To []Text
}

// Ref names an object in the target's dataset.
func (t Target) Ref(name string) schema.Ref {
	return schema.Ref{Project: t.Project, Dataset: t.Dataset, Name: name}
}

// FullDataset is the dataset's name with its project.
func (t Target) FullDataset() string { return t.Project + "." + t.Dataset }

// ParseRef reads a table's name from the file, with its variables filled in.
func (t Target) ParseRef(text string, within schema.Ref) (schema.Ref, error) {
	filled, err := bqsql.FillName(text, t.Vars)
	if err != nil {
		return schema.Ref{}, err
	}
	return schema.ParseRef(filled, within)
}

// Locate returns where a source and its change log are. A cursor source has no log.
func (t Target) Locate(s Source) (view, log schema.Ref, ms Mistakes) {
	if s.Table.Value == "" {
		if t.Merchant == "" {
			ms.Add(s.Name.Pos, "%s is in a merchant's warehouse: add `merchant:` with your UltraCart merchant id",
				s.Name.Value)
			return view, log, ms
		}
		view = schema.Ref{Project: ultracart.Project(t.Merchant), Dataset: t.Warehouse, Name: s.Name.Value}
		log = view.Sibling(ultracart.Log(view.Name))
		log.Dataset = ultracart.LogDataset(t.Warehouse)
	}
	locate := func(text Text, ref *schema.Ref, within schema.Ref) {
		var err error
		*ref, err = t.ParseRef(text.Value, within)
		if err != nil {
			ms.Add(text.Pos, "%v", err)
		}
	}
	if s.Table.Value != "" {
		locate(s.Table, &view, schema.Ref{Project: t.Project})
		log = view
	}
	if s.Log.Value != "" && ms == nil {
		locate(s.Log, &log, log)
	}
	if !s.Detect.ReadsLog {
		log = schema.Ref{}
	}
	return view, log, ms
}

// Select returns the targets of the named merchants, or all when none is named.
func (c *Config) Select(merchants []string) ([]Target, error) {
	if len(merchants) == 0 {
		return c.Targets, nil
	}
	wanted := map[string]bool{}
	for _, id := range merchants {
		wanted[strings.ToUpper(strings.TrimSpace(id))] = true
	}
	var targets []Target
	var valid []string
	for _, t := range c.Targets {
		if t.Merchant != "" {
			valid = append(valid, t.Merchant)
		}
		if wanted[t.Merchant] {
			targets = append(targets, t)
			delete(wanted, t.Merchant)
		}
	}
	for id := range wanted {
		return nil, &UnknownMerchantError{ID: id, Valid: valid}
	}
	return targets, nil
}

// UnknownMerchantError is a request for a merchant that the config does not have.
type UnknownMerchantError struct {
	ID    string
	Valid []string
}

func (e *UnknownMerchantError) Error() string {
	return fmt.Sprintf("unknown merchant %.100q; the config has: %s", e.ID, cmp.Or(strings.Join(e.Valid, ", "), "none"))
}

// BranchLabel is on each dataset that bqflat makes for a branch. A label cannot hold every name, so it has a hash.
func (t Target) BranchLabel() (label schema.Label, isBranch bool) {
	return schema.Label{Key: "bqflat_branch", Value: Hash(t.Branch)}, t.Branch != ""
}
