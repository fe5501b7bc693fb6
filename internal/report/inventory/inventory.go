// Package inventory lists every table, view and routine of some datasets: whether it compiles, when it was last
// read, and what reads it. It changes nothing.
package inventory

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/compile/nodes"
	"github.com/bqflat/bqflat/internal/compile/sqlgen"
	"github.com/bqflat/bqflat/internal/config"
	"github.com/bqflat/bqflat/internal/manifest"
	"github.com/bqflat/bqflat/internal/manifest/discover"
	"github.com/bqflat/bqflat/internal/manifest/lineage"
	"github.com/bqflat/bqflat/internal/manifest/master"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/warehouse"
)

// History is how long BigQuery keeps its record of jobs.
const History = 180 * 24 * time.Hour

// Use says whether anything still reads an object.
type Use string

// The uses of an object.
const (
	// Used was read in the period by someone other than bqflat, itself or through a view or routine.
	Used Use = "used"
	// New was not, but it or one of its readers was made in the period.
	New    Use = "new"
	Unused Use = "unused"
	// Unknown is the use of every object when the jobs cannot be listed, of a table that may have been extracted,
	// and of a view or routine whose reads would not show.
	Unknown Use = "unknown"
)

// Compiles says whether the SQL of a view or routine is still valid.
type Compiles string

// The results of compiling. An object without SQL has none.
const (
	Yes Compiles = "yes"
	No  Compiles = "no"
	// Partly is a procedure that is valid as far as a dry run can go.
	Partly     Compiles = "partly"
	NotChecked Compiles = "unknown"
)

// Entry is one object.
type Entry struct {
	Project  string      `json:"project"`
	Dataset  string      `json:"dataset"`
	Name     string      `json:"name"`
	Kind     schema.Kind `json:"kind"`
	Rows     int64       `json:"rows"`
	Bytes    int64       `json:"bytes"`
	Compiles Compiles    `json:"compiles,omitempty"`
	// Error is why it does not compile, or why that is not known.
	Error    string    `json:"error,omitempty"`
	Use      Use       `json:"use"`
	LastRead time.Time `json:"last_read,omitzero"`
	// ReadBy are the views and routines that name it, in full.
	ReadBy []string `json:"read_by"`
	// Needed marks what bqflat keeps or reads. It has no Drop.
	Needed bool `json:"needed_by_bqflat"`
	// Drop is the statement that removes it, if it is broken or unused.
	Drop string `json:"drop,omitempty"`
}

func (e Entry) ref() schema.Ref {
	return schema.Ref{Project: e.Project, Dataset: e.Dataset, Name: e.Name}
}

// Inventory is the objects of some datasets.
type Inventory struct {
	Objects []Entry `json:"objects"`
	// Since starts the period in which an object must have been read to be in use.
	Since time.Time `json:"since,omitzero"`
	// Notes say what could not be seen.
	Notes       []string `json:"notes"`
	BytesBilled int64    `json:"bytes_billed"`

	project string
	// hasGaps means that a view or routine may have a reader which is not known.
	hasGaps bool
}

// Request says what to list.
type Request struct {
	Datasets []schema.Ref
	// Unused is how long an object must have gone unread.
	Unused time.Duration
	// LineageOnly neither compiles nor looks at jobs, and so is free.
	LineageOnly bool
}

// Take makes an inventory.
func Take(ctx context.Context, bq *warehouse.Client, c *config.Config, request Request) (Inventory, error) {
	graph, err := lineage.Read(ctx, bq, c.Project, request.Datasets)
	if err != nil {
		return Inventory{}, err
	}
	objects := slices.DeleteFunc(slices.Clone(graph.Objects), func(o schema.Object) bool {
		return !slices.Contains(request.Datasets, o.Ref.Sibling(""))
	})
	inv := Inventory{Objects: []Entry{}, Notes: append([]string{}, graph.Gaps...), project: c.Project}
	inv.hasGaps = graph.Gaps != nil
	for _, o := range objects {
		inv.Objects = append(inv.Objects, entryOf(o, graph))
	}
	if request.LineageOnly {
		return inv, nil
	}
	if err := checkLocations(ctx, bq, c.Location, request.Datasets); err != nil {
		return inv, err
	}

	warehouse.Each(objects, func(i int, o schema.Object) error {
		if o.SQL != "" {
			inv.Objects[i].Compiles, inv.Objects[i].Error = compile(ctx, bq, o)
		}
		return nil
	})
	reads := inv.readJobs(ctx, bq, c.Settings, graph.Objects, request.Unused)
	needed := neededBy(ctx, bq, c, request.Datasets)
	for i, o := range objects {
		inv.judge(&inv.Objects[i], append(graph.Downstream(o.Ref), o), reads, needed)
	}
	return inv, context.Cause(ctx)
}

// checkLocations refuses a dataset in another location. Its jobs would not be listed and its views would not compile,
// so all of it would seem fit to drop.
func checkLocations(ctx context.Context, bq *warehouse.Client, want string, datasets []schema.Ref) error {
	for _, dataset := range datasets {
		location, err := bq.Location(ctx, dataset)
		if err != nil {
			return err
		}
		if !strings.EqualFold(location, want) {
			return outcome.Refusal("Pass --location "+location+", and name only the datasets that are there.",
				"%s is in %s, and the jobs of %s would be read", dataset.Dataset, location, want)
		}
	}
	return nil
}

func entryOf(o schema.Object, graph lineage.Graph) Entry {
	e := Entry{
		Project: o.Ref.Project,
		Dataset: o.Ref.Dataset,
		Name:    o.Ref.Name,
		Kind:    o.Kind,
		Rows:    o.Rows,
		Bytes:   o.Bytes,
		Use:     Unknown,
		ReadBy:  []string{},
	}
	for _, reader := range graph.Readers(o.Ref) {
		e.ReadBy = append(e.ReadBy, reader.Ref.String())
	}
	return e
}

// judge decides an entry's use from that of a chain: the object and all that is downstream of it.
func (inv *Inventory) judge(e *Entry, chain []schema.Object, reads reads, needed map[schema.Ref]bool) {
	// BigQuery records no reads of a view or routine. They show only by its name, or by that of one of its readers.
	isNew, mayBeMissed := false, inv.hasGaps
	for _, o := range chain {
		if last := reads.last(o, byOthers); last.After(e.LastRead) {
			e.LastRead = last
		}
		isNew = isNew || o.Created.After(inv.Since)
		mayBeMissed = mayBeMissed || !firstWord.MatchString(o.Ref.Name)
		e.Needed = e.Needed || isKept(o, needed) || reads.last(o, byBqflat).After(inv.Since)
	}
	switch {
	case reads == nil:
	case e.LastRead.After(inv.Since):
		e.Use = Used
	case isNew:
		e.Use = New
	case e.Kind.HoldsRows() && reads[read{sqlgen.ReadUnnamed, "", byOthers}].After(inv.Since),
		!e.Kind.HoldsRows() && mayBeMissed:
		e.Use = Unknown
	default:
		e.Use = Unused
	}
	if !e.Needed && (e.Use == Unused || e.Compiles == No) {
		e.Drop = sqlgen.DropObject(schema.Object{Kind: e.Kind, Ref: e.ref()})
	}
}

// isKept reports an object that runs use or fill, or that bqflat drops by itself. That includes a master table which
// has left the config: apply counts the rows that only it has.
func isKept(o schema.Object, needed map[schema.Ref]bool) bool {
	if o.Kind == schema.ProcedureKind {
		role, _ := manifest.RoleOf(o)
		isRun := strings.HasPrefix(o.Ref.Name, manifest.RefreshPrefix) && role == manifest.HandWritten
		return isRun || (role != manifest.HandWritten && role != manifest.RetiredRole)
	}
	return needed[o.Ref] || needed[o.Ref.Sibling("")] || manifest.IsRecord(o.Ref.Name) ||
		master.Table{Object: o}.IsMaster()
}

// neededBy has what the nodes of the config's datasets fill or read, the views over them, and the datasets of backups.
func neededBy(
	ctx context.Context, bq *warehouse.Client, c *config.Config, listed []schema.Ref,
) map[schema.Ref]bool {
	needed := map[schema.Ref]bool{}
	for _, target := range c.Targets {
		needed[target.Backups().Ref("")] = true
		held := nodes.Declared(c, target)
		if slices.Contains(listed, target.Ref("")) {
			m, _ := discover.Manifest(ctx, bq, c, target) // it has the config's nodes even after a failure
			held = m.Nodes
		}
		for _, n := range held {
			own := []schema.Ref{target.Ref(n.Name), c.CombinedTarget().Ref(n.Name)}
			for _, ref := range slices.Concat(own, n.Reads, n.Writes) {
				needed[ref] = true
			}
		}
	}
	return needed
}
