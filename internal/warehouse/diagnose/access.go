package diagnose

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/bqflat/bqflat/internal/config/ultracart"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// refusals are BigQuery's reasons for not letting an account, or a project, do something.
var refusals = []string{"accessDenied", "accessNotConfigured", "billingNotEnabled", "policyViolation"}

var namedResource = regexp.MustCompile(`(?i)(?:table|dataset|routine|column) ([a-z][a-z0-9-]*)[:.](\w+)`)

// resource returns the project and dataset that a message names, or our own.
func (s Subject) resource(e *warehouse.Error) (project, dataset string) {
	if m := namedResource.FindStringSubmatch(e.Message); m != nil {
		return m[1], m[2]
	}
	return s.Settings.Project, s.Dataset
}

func isUltraCart(project string) bool { return strings.HasPrefix(project, ultracart.Project("")) }

// otherDenials are those that dataViewer or dataEditor on a dataset does not cure, by a phrase of their message.
var otherDenials = []struct{ phrase, fix string }{
	{"bigquery.jobs.create", "Grant ACCOUNT the role roles/bigquery.jobUser on the project PROJECT."},
	{"bigquery.jobs.listAll", "Grant ACCOUNT the role roles/bigquery.resourceViewer on the project PROJECT."},
	{"bigquery.datasets.create", "Have an administrator create the dataset that is missing, " +
		"or grant ACCOUNT the role roles/bigquery.user on the project PROJECT."},
	{"bigquery.tables.deleteSnapshot", "Grant ACCOUNT the role roles/bigquery.dataOwner on the dataset DATASET."},
	{"bigquery.tables.setIamPolicy", "Grant ACCOUNT the role roles/bigquery.dataOwner on the dataset DATASET."},
	{"bigquery.rowAccessPolicies.", "Grant ACCOUNT the role roles/bigquery.dataOwner on the dataset DATASET."},
	{"policy tag", "Grant ACCOUNT the role roles/datacatalog.categoryFineGrainedReader on that policy tag, " +
		"or leave the column out."},
	{"storage.objects.", "Grant ACCOUNT the role roles/storage.objectAdmin on the bucket."},
	{"Drive credentials", "The table is a file in Google Drive, which bqflat's credentials do not cover. " +
		"Copy it into a BigQuery table, and read that."},
	{"Cloud KMS", "Grant BigQuery's encryption account, which the message names, " +
		"the role roles/cloudkms.cryptoKeyEncrypterDecrypter on the key."},
	{"VPC Service Controls", "No role cures this. Have an administrator let ACCOUNT through the service perimeter, " +
		"to the project PROJECT and to its sources."},
	{"Billing has not been enabled", "Link the project PROJECT to a billing account."},
	{"API has not been used", "Run `gcloud services enable bigquery.googleapis.com --project PROJECT`."},
}

func (s Subject) accessFix(e *warehouse.Error) string {
	project, dataset := s.resource(e)
	fill := strings.NewReplacer(
		"ACCOUNT", cmp.Or(e.Account, "the account that bqflat runs as"),
		"PROJECT", s.Settings.Project,
		"DATASET", project+"."+dataset,
	).Replace
	if isUltraCart(project) && strings.Contains(e.Message, "policy tag") {
		return fill("That column is protected in UltraCart's warehouse. Leave it out, " +
			"or have the account owner give ACCOUNT the level of data warehouse access that includes it.")
	}
	for _, denial := range otherDenials {
		if strings.Contains(e.Message, denial.phrase) {
			return fill(denial.fix)
		}
	}
	switch {
	case isUltraCart(project):
		return fill("In UltraCart's user configuration, have the account owner give ACCOUNT data warehouse access " +
			"that covers DATASET. It needs both the views and the streaming dataset. Check the merchant id too.")
	case project == s.Settings.Project && dataset == s.Dataset:
		return fill("Grant ACCOUNT the role roles/bigquery.dataEditor on the dataset DATASET.")
	}
	return fill("Grant ACCOUNT the role roles/bigquery.dataViewer (dataEditor, to write) on the dataset DATASET.")
}

func (s Subject) notFoundFix(e *warehouse.Error) string {
	project, dataset := s.resource(e)
	isOurs := project == s.Settings.Project && dataset == s.Dataset
	switch {
	case e.FoundIn != "":
		fix := fmt.Sprintf("%s.%s is in %s, and jobs run in %s. ", project, dataset, e.FoundIn, s.Settings.Location)
		if isOurs {
			return fix + fmt.Sprintf("If its sources are in %s too, set `location: %[1]s` (--location). If not, "+
				"name a new dataset, because BigQuery cannot move one. UltraCart's warehouse is in US.", e.FoundIn)
		}
		return fix + fmt.Sprintf("Set `location: %s` (--location). The dataset of the flat tables must be there too: "+
			"if it exists elsewhere, name a new one. Sources in two locations need two configs.", e.FoundIn)
	case isUltraCart(project):
		return fmt.Sprintf("UltraCart provides %s.%s. Check the merchant id, the `warehouse` and the view's name, "+
			"and have the account owner check in UltraCart that the data warehouse is set up.", project, dataset)
	}
	fix := fmt.Sprintf("Check that it exists in %s.%s, and that the dataset is in %s (--location).",
		project, dataset, s.Settings.Location)
	if isOurs && (s.Generated || strings.Contains(e.Message, "Not found: Dataset")) {
		return "Run `bqflat apply` to make what is missing. " + fix
	}
	return fix
}
