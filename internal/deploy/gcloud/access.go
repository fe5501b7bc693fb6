package gcloud

import (
	_ "embed" // for the SQL
	"fmt"
	"net/http"
	"slices"
	"strings"
	"text/template"

	"github.com/bqflat/bqflat/internal/bqsql"
	"github.com/bqflat/bqflat/internal/deploy"
)

func (s *session) enableAPIs() {
	s.checkVersion()
	enable := s.gcloud(slices.Concat([]string{"services", "enable"}, s.Options.APIs())...)
	enable.Slow = true
	s.run(enable)
}

func (s *session) createAccounts() {
	// Google's own accounts cannot be granted a role until something has made them.
	for _, agent := range s.deployment.Agents {
		path := fmt.Sprintf("v1beta1/projects/%s/services/%s.googleapis.com:generateServiceIdentity",
			s.Options.Project, agent.Key)
		s.call(Request{Method: http.MethodPost, API: "serviceusage", Path: path, Body: "{}"})
	}
	s.createJobLister()
	s.isBuilderNew = !s.exists(s.Options.Builder().Ref())
	for _, a := range s.deployment.Accounts {
		s.put(a.Ref(), []string{"create", a.ID, "--display-name=" + a.Title}, nil)
	}
	s.grantOn(deploy.KindProject.Ref(s.Options.Project))
}

// createJobLister makes a role that no removal deletes, because a deleted
// role's id cannot be used again for weeks. Row counts are not worth a failed deployment.
func (s *session) createJobLister() {
	role := s.deployment.JobLister
	create := []string{"create", role.ID, "--title=" + role.Title, "--permissions=" + role.Permission, "--stage=GA"}
	if err := s.attempt(func() { s.put(deploy.KindRole.Ref(role.ID), create, nil) }); err != nil {
		s.Warn(fmt.Sprintf("Hand-written procedures may report no row counts, because %v\n"+
			"If the role %s was deleted, undelete it and run this again.", err, role.ID))
		needsRole := func(g deploy.Grant) bool { return g.Role == role.Name }
		s.deployment.Grants = slices.DeleteFunc(s.deployment.Grants, needsRole)
	}
}

func (s *session) createDatasets() {
	for _, name := range s.Options.Datasets {
		dataset := deploy.KindDataset.Ref(name)
		s.run(s.query("create", deploy.Grant{On: dataset}))
		s.report(dataset)
		s.grantOn(dataset)
	}
	s.grantOn(deploy.KindBucket.Ref(s.Options.Bucket))
}

func (s *session) grantOn(r deploy.Ref) {
	for _, g := range s.deployment.Grants {
		if g.On == r {
			s.retryUntilIAMPropagates(s.binding("add", g))
		}
	}
}

// binding is the command that adds or removes a grant.
func (s *session) binding(verb string, g deploy.Grant) Command {
	name := g.On.Name
	switch g.On.Kind {
	case deploy.KindDataset:
		return s.query(verb, g)
	case deploy.KindBucket:
		name = "gs://" + name
	}
	args := []string{verb + "-iam-policy-binding", name, "--member=" + g.To.Member(), "--role=" + g.Role}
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
