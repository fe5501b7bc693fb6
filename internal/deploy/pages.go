package deploy

import (
	"fmt"
	"time"
)

// ViewerRole lets a person through Identity-Aware Proxy.
const ViewerRole = "roles/iap.httpsResourceAccessor"

// Pages is the service that people open. Identity-Aware Proxy guards every way into a service, so on the Refresh
// function it would lock Cloud Scheduler out.
type Pages struct {
	Program
	URL string
	// Members are the viewers, as IAM writes them.
	Members []string
}

// PagesRef names the service of the pages, whether or not the deployment has one.
func (o Options) PagesRef() Ref { return Ref{KindService, o.Name + "-pages"} }

// PagesAccount only reads the merchants' datasets, and needs no access to UltraCart's warehouse.
func (o Options) PagesAccount() Account { return o.account("pages", "shows the pages to viewers") }

func (d *Deployment) addPages(o Options, facts Facts) {
	ref, account := o.PagesRef(), o.PagesAccount()
	if len(o.Viewers) == 0 {
		return
	}
	audience := fmt.Sprintf("/projects/%s/locations/%s/services/%s", facts.ProjectNumber, o.Region, ref.Name)
	d.Pages = &Pages{
		// Of a service's two addresses, this is the one that is known before the service exists.
		URL: fmt.Sprintf("https://%s-%s.%s.run.app", ref.Name, facts.ProjectNumber, o.Region),
		Program: Program{
			Ref:          ref,
			As:           account,
			Args:         []string{"serve", "--iap-audience=" + audience},
			Memory:       "512Mi",
			Timeout:      5 * time.Minute,
			MaxInstances: 3,
			Concurrency:  8,
			Variables:    o.configVariables(),
		},
	}
	for _, viewer := range o.Viewers {
		d.Pages.Members = append(d.Pages.Members, "user:"+viewer)
	}
	d.Accounts = append(d.Accounts, account)
	d.grant(account, "roles/bigquery.jobUser", Ref{KindProject, o.Project})
	for _, dataset := range o.MerchantDatasets {
		d.grant(account, "roles/bigquery.dataViewer", Ref{KindDataset, dataset})
	}
	d.grant(d.addAgent("iap", facts), "roles/run.invoker", ref)
}
