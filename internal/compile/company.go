package compile

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/config"
)

// Company is one row of a for_each table. The three maps are JSON text.
type Company struct {
	Name    string `bigquery:"company"`
	Sources string `bigquery:"source_tables"`
	Clauses string `bigquery:"source_where_clauses"`
	Targets string `bigquery:"target_tables"`
}

// IsShared reports whether the row names the same tables for all the targets.
func (c Company) IsShared(targets []config.Target) bool {
	return areAlike(bqsql.Mentioned(c.Sources+" "+c.Targets), targets)
}

// Vars validates the row and adds its variables to the target's.
func (c Company) Vars(target config.Target) (bqsql.Vars, error) {
	if strings.TrimSpace(c.Name) == "" {
		return nil, errors.New("a row has no company")
	}
	vars := maps.Clone(target.Vars)
	vars["company"] = bqsql.BindValue(c.Name)
	table := func(text string) (bqsql.Binding, error) {
		ref, err := target.ParseRef(text, schema.Ref{Project: target.Project})
		return bqsql.BindName(ref.String()), err
	}
	clause := func(text string) (bqsql.Binding, error) {
		if strings.TrimSpace(text) == "" {
			return bqsql.Binding{}, errors.New("the clause is empty: write TRUE for no filter")
		}
		parsed, err := bqsql.ParseExpression(text)
		return bqsql.BindClause(parsed), err
	}
	return vars, errors.Join(
		bindAll(vars, "source", "source_tables", c.Sources, table),
		bindAll(vars, "where", "source_where_clauses", c.Clauses, clause),
		bindAll(vars, "target", "target_tables", c.Targets, table),
	)
}

func bindAll(vars bqsql.Vars, prefix, column, text string, bind func(string) (bqsql.Binding, error)) error {
	// A STRING column that holds JSON arrives as a JSON string.
	var inner string
	if json.Unmarshal([]byte(text), &inner) == nil {
		text = inner
		if strings.TrimSpace(text) == "" {
			return nil
		}
	}
	var entries map[string]string
	if err := json.Unmarshal([]byte(text), &entries); err != nil {
		return fmt.Errorf(`%s must be a JSON object of strings, such as {"Name": "…"}: %w`, column, err)
	}
	var errs []error
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		binding, err := bind(entries[key])
		if err != nil {
			errs = append(errs, fmt.Errorf("%s.%s: %w", column, key, err))
		}
		vars[prefix+"."+key] = binding
	}
	return errors.Join(errs...)
}
