package gcloud

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A project is a stand-in for a brand-new Google Cloud project called acme.
// Like the real one, it refuses to create what exists, to touch what does not,
// and to grant a role to an account that nothing has made.
type project struct {
	// resources has the flags of each resource, by "group/name".
	resources map[string]map[string]string
	// grants are "member role resource".
	grants   map[string]bool
	channels []*channel
	policies []*policy
	lastID   int
	// agents are the APIs whose own accounts have been made.
	agents []string
	// images are those that have been built.
	images []string

	// log has each command and request, as a dry run prints it.
	log []string
	// fail says whether the last line of the log fails. It then has no effect, unless the answer is only lost.
	fail        func(line string) bool
	losesAnswer bool
	// answers replace those of the commands that start so.
	answers map[string]string
	// slept is the project's clock. Builds fail until it has reached grantDelay.
	slept, grantDelay time.Duration
}

func newProject() *project {
	return &project{
		resources: map[string]map[string]string{"projects/acme": {}, "storage buckets/acme-backups": {}},
		grants:    map[string]bool{},
		answers: map[string]string{
			"run regions list":         "us-central1\neurope-north2\neurope-west1",
			"scheduler locations list": "us-central1\neurope-west1",
			"functions runtimes list":  "go126\tGA\ngo127\tGA",
			"projects describe":        "123",
			"builds get-default":       "projects/acme/serviceAccounts/123-compute@developer.gserviceaccount.com",
			"services enable":          "",
			"version":                  "Google Cloud SDK 588.0.0\nbq 2.1.30",
		},
	}
}

func (p *project) attempt(line string, do func() (string, error)) (string, error) {
	p.log = append(p.log, line)
	if p.fail == nil || !p.fail(line) {
		return do()
	}
	if p.losesAnswer {
		_, _ = do()
	}
	return "", errors.New("PERMISSION_DENIED")
}

func (p *project) Run(_ context.Context, c Command) (string, error) {
	return p.attempt(c.String(), func() (string, error) {
		if c.Program == "bq" {
			unquoted := strings.NewReplacer("`", "", "'", "", `"`, "").Replace(c.Args[len(c.Args)-1])
			return "", p.query(strings.Fields(unquoted))
		}
		for start, answer := range p.answers {
			if strings.HasPrefix(strings.Join(c.Args, " "), start) {
				return answer, nil
			}
		}
		return p.gcloud(c)
	})
}

func (p *project) query(words []string) error {
	if words[0] == "CREATE" {
		p.resources["datasets/"+words[len(words)-1]] = map[string]string{}
		return nil
	}
	return p.bind(words[0] == "GRANT", words[6], words[1], "datasets/"+words[4])
}

func (p *project) gcloud(c Command) (string, error) {
	var words []string
	flags := map[string]string{}
	for _, arg := range c.Args {
		if name, value, _ := strings.Cut(arg, "="); strings.HasPrefix(name, "--") {
			flags[name] = value
		} else if arg != "http" && arg != "versions" {
			words = append(words, strings.TrimPrefix(arg, "gs://"))
		}
	}
	switch words[0] {
	case "builds":
		p.images = append(p.images, strings.TrimPrefix(flags["--substitutions"], "_IMAGE="))
		return "", p.checkBuilder(flags["--service-account"])
	case "iap":
		return p.viewers(words[2], flags)
	}
	if words[len(words)-1] == "list" {
		return strings.Join(p.names(strings.Join(words[:len(words)-1], " ")+"/"), "\n"), nil
	}
	group, verb, name := strings.Join(words[:len(words)-2], " "), words[len(words)-2], words[len(words)-1]
	switch {
	case group == "run":
		group = "run services"
	case group == "iam service-accounts" && verb == "create":
		name += "@acme.iam.gserviceaccount.com"
	}
	key := group + "/" + name
	old, exists := p.resources[key]
	switch {
	case verb == "create" && exists:
		return "", errors.New("ALREADY_EXISTS: " + key)
	case verb == "create" || verb == "deploy":
		if err := p.checkNeeds(flags); err != nil {
			return "", err
		}
		p.resources[key] = flags
	case !exists:
		return "", errors.New("NOT_FOUND: " + key)
	case verb == "update":
		if flags["--topic"]+flags["--message-filter"] != "" {
			return "", errors.New("a topic or a filter cannot be edited")
		}
		maps.Copy(old, flags)
	case verb == "add":
		old["value"] = c.Secret
	case verb == "describe":
		return "https://" + name + ".example", nil
	case verb == "delete":
		delete(p.resources, key)
		maps.DeleteFunc(p.grants, func(grant string, _ bool) bool { return strings.HasSuffix(grant, " "+key) })
	default:
		return "", p.bind(verb == "add-iam-policy-binding", flags["--member"], flags["--role"], key)
	}
	return "", nil
}

func (p *project) checkNeeds(flags map[string]string) error {
	for _, topic := range []string{flags["--topic"], flags["--dead-letter-topic"]} {
		if topic != "" && p.resources["pubsub topics/"+topic] == nil {
			return errors.New("NOT_FOUND: topic " + topic)
		}
	}
	for mount := range strings.FieldsFuncSeq(flags["--set-secrets"], func(r rune) bool { return r == ',' }) {
		_, name, _ := strings.Cut(strings.TrimSuffix(mount, ":latest"), "=")
		if p.resources["secrets/"+name]["value"] == "" {
			return errors.New("NOT_FOUND: a version of " + name)
		}
	}
	if image := flags["--image"]; image != "" && !slices.Contains(p.images, image) {
		return errors.New("NOT_FOUND: image " + image)
	}
	if flags["--source"] != "" {
		return p.checkBuilder(flags["--build-service-account"])
	}
	return nil
}

// checkBuilder refuses a build under an account without the role. Without a name, that is the default account.
func (p *project) checkBuilder(name string) error {
	account, _, _ := strings.Cut(path.Base(cmp.Or(name, "123-compute")), "@")
	if !p.grants[account+" roles/run.builder projects/acme"] || p.slept < p.grantDelay {
		return errors.New("the service account is missing required IAM permissions")
	}
	return nil
}

// viewers reads or changes who may pass Identity-Aware Proxy.
func (p *project) viewers(verb string, flags map[string]string) (string, error) {
	service := "run services/" + flags["--service"]
	if _, hasIAP := p.resources[service]["--iap"]; !hasIAP {
		return "", errors.New("NOT_FOUND: IAP on " + service)
	}
	grant := flags["--member"] + " " + flags["--role"] + " " + service
	switch verb {
	case "add-iam-policy-binding":
		p.grants[grant] = true
	case "remove-iam-policy-binding":
		delete(p.grants, grant)
	}
	var members []string
	for grant := range p.grants {
		if member, isViewer := strings.CutSuffix(grant, " roles/iap.httpsResourceAccessor "+service); isViewer {
			members = append(members, member)
		}
	}
	return strings.Join(members, "\n"), nil
}

func (p *project) bind(add bool, member, role, resource string) error {
	email := strings.TrimPrefix(member, "serviceAccount:")
	account, _, _ := strings.Cut(email, "@")
	grant := account + " " + role + " " + resource
	api, _, _ := strings.Cut(strings.TrimPrefix(email, "service-123@gcp-sa-"), ".")
	known := p.resources["iam service-accounts/"+email] != nil || account == "123-compute" ||
		slices.Contains(p.agents, api)
	switch {
	case p.resources[resource] == nil, !known, !add && !p.grants[grant]:
		return errors.New("NOT_FOUND: " + grant)
	case strings.HasPrefix(role, "projects/") && p.resources["iam roles/"+path.Base(role)] == nil:
		return errors.New("NOT_FOUND: " + role)
	case add:
		p.grants[grant] = true
	default:
		delete(p.grants, grant)
	}
	return nil
}

// names lists the resources that start so.
func (p *project) names(prefixes ...string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p.resources)), func(key string) bool {
		return !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
	})
}

func (p *project) Call(_ context.Context, r Request) (string, error) {
	return p.attempt(r.String(), func() (string, error) {
		switch {
		case strings.HasSuffix(r.Path, ".googleapis.com:generateServiceIdentity"):
			api, _, _ := strings.Cut(path.Base(r.Path), ".")
			p.agents = append(p.agents, api)
			return "{}", nil
		case strings.Contains(r.Path, "/alertPolicies"):
			return serve(p, r, &p.policies, func(x *policy) (*string, string) { return &x.Name, x.DisplayName })
		}
		return serve(p, r, &p.channels, func(x *channel) (*string, string) { return &x.Name, x.DisplayName })
	})
}

// serve is one collection of Cloud Monitoring's API. Its lists have one item to a page.
func serve[T channel | policy](
	p *project, r Request, all *[]*T, fields func(*T) (name *string, title string),
) (string, error) {
	u, err := url.Parse(strings.TrimPrefix(r.Path, "v3/"))
	if err != nil {
		return "", err
	}
	if u.Query().Has("filter") {
		from, _ := strconv.Atoi(u.Query().Get("pageToken"))
		for i := from; i < len(*all); i++ {
			if _, title := fields((*all)[i]); u.Query().Get("filter") == "display_name="+strconv.Quote(title) {
				return fmt.Sprintf(`{%q: [%s], "nextPageToken": "%d"}`, path.Base(u.Path), encode((*all)[i]), i+1), nil
			}
		}
		return "{}", nil
	}

	if r.Method == http.MethodPost {
		p.lastID++
		u.Path += "/" + strconv.Itoa(p.lastID)
		*all = append(*all, new(T))
		name, _ := fields((*all)[len(*all)-1])
		*name = u.Path
	}
	at := slices.IndexFunc(*all, func(x *T) bool { name, _ := fields(x); return *name == u.Path })
	switch {
	case at < 0:
		return "", errors.New("404 Not Found")
	case r.Method == http.MethodDelete:
		*all = slices.Delete(*all, at, at+1)
		return "{}", nil
	case r.Method != http.MethodGet:
		var sent T
		err = json.Unmarshal([]byte(r.Body), &sent)
		name, _ := fields(&sent)
		*name = u.Path
		(*all)[at] = &sent
	}
	return encode((*all)[at]), err
}

// state is all that is in the project, less the ids that the server chose.
func (p *project) state() []string {
	state := slices.Concat(p.names(""), slices.Sorted(maps.Keys(p.grants)))
	for _, c := range p.channels {
		state = append(state, "channel "+c.Labels[addressLabel])
	}
	for _, x := range p.policies {
		state = append(state, fmt.Sprintf("policy %s, to %d", x.DisplayName, len(x.NotificationChannels)))
	}
	slices.Sort(state)
	return state
}
