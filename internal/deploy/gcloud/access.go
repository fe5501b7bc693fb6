package gcloud

import (
	"context"
	_ "embed" // for the SQL
	"fmt"
	"net/http"
	"slices"
	"strings"
	"text/template"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/deploy"
)

func (s *session) enableAPIs(ctx context.Context) error {
	if err := s.checkVersion(ctx); err != nil {
		return err
	}
	enable := s.gcloud(slices.Concat([]string{"services", "enable"}, s.Options.APIs())...)
	enable.Slow = true
	return s.run(ctx, enable)
}

func (s *session) createAccounts(ctx context.Context) error {
	// Google's own accounts cannot be granted a role until something has made them.
	for _, agent := range s.deployment.Agents {
		path := fmt.Sprintf("v1beta1/projects/%s/services/%s.googleapis.com:generateServiceIdentity",
			s.Options.Project, agent.Key)
		if _, err := s.call(ctx, Request{Method: http.MethodPost, API: "serviceusage", Path: path, Body: "{}"}); err != nil {
			return err
		}
	}
	if err := s.createJobLister(ctx); err != nil {
		return err
	}
	hasBuilder, err := s.exists(ctx, s.Options.Builder().Ref())
	if err != nil {
		return err
	}
	s.isBuilderNew = !hasBuilder
	err = each(ctx, s.deployment.Accounts, func(ctx context.Context, a deploy.Account) error {
		return s.put(ctx, a.Ref(), []string{"create", a.ID, "--display-name=" + a.Title}, nil)
	})
	if err != nil {
		return err
	}
	return s.grantOn(ctx, deploy.Ref{Kind: deploy.KindProject, Name: s.Options.Project})
}

// createJobLister makes a role that no removal deletes, because a deleted
// role's id cannot be used again for weeks. Row counts are not worth a failed deployment.
func (s *session) createJobLister(ctx context.Context) error {
	role := s.deployment.JobLister
	create := []string{"create", role.ID, "--title=" + role.Title, "--permissions=" + role.Permission, "--stage=GA"}
	err := s.put(ctx, deploy.Ref{Kind: deploy.KindRole, Name: role.ID}, create, nil)
	if err != nil && ctx.Err() == nil {
		s.Warn(fmt.Sprintf("Hand-written procedures may report no row counts, because %v\n"+
			"If the role %s was deleted, undelete it and run this again.", err, role.ID))
		needsRole := func(g deploy.Grant) bool { return g.Role == role.Name }
		s.deployment.Grants = slices.DeleteFunc(s.deployment.Grants, needsRole)
	}
	return ctx.Err()
}

func (s *session) createDatasets(ctx context.Context) error {
	for _, name := range s.deployment.Datasets {
		dataset := deploy.Ref{Kind: deploy.KindDataset, Name: name}
		if err := s.run(ctx, s.query("create", deploy.Grant{On: dataset})); err != nil {
			return err
		}
		s.report(dataset)
		if err := s.grantOn(ctx, dataset); err != nil {
			return err
		}
	}
	return s.grantOn(ctx, deploy.Ref{Kind: deploy.KindBucket, Name: s.Options.Bucket})
}

func (s *session) grantOn(ctx context.Context, r deploy.Ref) error {
	return each(ctx, s.deployment.GrantsOn(r), func(ctx context.Context, g deploy.Grant) error {
		return s.retryUntilIAMPropagates(ctx, s.grant(g))
	})
}

func (s *session) grant(g deploy.Grant) Command {
	if g.On.Kind == deploy.KindDataset {
		return s.query("grant", g)
	}
	return s.binding("add-iam-policy-binding", g)
}

func (s *session) revoke(g deploy.Grant) Command {
	if g.On.Kind == deploy.KindDataset {
		return s.query("revoke", g)
	}
	return s.binding("remove-iam-policy-binding", g)
}

func (s *session) binding(verb string, g deploy.Grant) Command {
	name := g.On.Name
	if g.On.Kind == deploy.KindBucket {
		name = "gs://" + name
	}
	args := []string{verb, name, "--member=" + g.To.Member(), "--role=" + g.Role}
	// These two are not ours, and if their policy has a condition gcloud wants to be told.
	if g.On.Kind == deploy.KindProject || g.On.Kind == deploy.KindBucket {
		args = append(args, "--condition=None")
	}
	return s.command(g.On.Kind, args...)
}

//go:embed access.sql.tmpl
var accessSQL string

var statements = template.Must(template.New("").Funcs(template.FuncMap{
	"name":  bqsql.Name,
	"value": bqsql.Value[string],
}).Parse(accessSQL))

// query runs a statement about the grant's dataset. gcloud has no command for
// a dataset's access, and bq's replaces the whole list.
func (s *session) query(statement string, g deploy.Grant) Command {
	var sql strings.Builder
	err := statements.ExecuteTemplate(&sql, statement, struct{ Dataset, Role, Member string }{
		Dataset: s.Options.Project + "." + g.On.Name,
		Role:    g.Role,
		Member:  g.To.Member(),
	})
	if err != nil {
		panic(err) // only a mistake in the template can cause it
	}
	return Command{Program: "bq", Args: []string{
		"--project_id=" + s.Options.Project, "--location=" + s.Options.Location, "--headless", "--quiet",
		"query", "--use_legacy_sql=false", "--format=none", sql.String(),
	}}
}
