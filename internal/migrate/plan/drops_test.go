package plan

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
	"github.com/bqflat/bqflat/internal/manifest"
)

const ads = `
sources:
  ads: {table: raw.costs, key: [id], cursor: at_time, deletes: keep}
tables:
  costs: {from: ads, columns: [cost, site]}
  sites: {from: ads, columns: [site]}
`

// desireAds resolves ads, with some of its text replaced.
func desireAds(t *testing.T, replacements ...string) Desired {
	t.Helper()
	return resolve(t, strings.NewReplacer(replacements...).Replace(ads), schema.Fields{
		{Name: "id", Type: schema.Int64}, {Name: "cost", Type: schema.Int64}, {Name: "price", Type: schema.Int64},
		{Name: "site", Type: schema.String}, {Name: "at_time", Type: schema.Datetime},
	})
}

const withoutCosts = "  costs: {from: ads, columns: [cost, site]}\n"

func TestWhateverEndsAMasterTablesHistoryNeedsAllowLoss(t *testing.T) {
	drops := Options{DropColumns: true, DropTables: true}
	for name, c := range map[string]struct {
		replace []string
		options Options
		want    string
	}{
		"taken out":            {[]string{withoutCosts, ""}, Options{}, "has left the config"},
		"dropped":              {[]string{withoutCosts, ""}, drops, "this master table is dropped"},
		"under a new name":     {[]string{"costs: {", "spend: {"}, Options{}, "`renamed_from: costs`"},
		"mirrored":             {[]string{"keep", "mirror"}, drops, "stops being a master table"},
		"another key":          {[]string{"[id]", "[id, site]"}, drops, "its key or its `from` changes"},
		"a column dropped":     {[]string{"[cost, site]", "[site]"}, drops, "cost is dropped"},
		"another field":        {[]string{"[cost,", "[{name: cost, path: price},"}, drops, "cost is worked out differently"},
		"renamed and changed":  {[]string{"[cost,", "[{name: c, path: price, renamed_from: cost},"}, drops, "c is worked out"},
		"a new column":         {[]string{"[cost,", "[price, cost,"}, drops, ""},
		"a filter":             {[]string{"site]}", "site], where: id > 1}"}, drops, ""},
		"another layout":       {[]string{"site]}", "site], cluster_by: site}"}, drops, ""},
		"the source's alias":   {[]string{"ads", "spending"}, drops, ""},
		"renamed":              {[]string{"costs: {", "spend: {renamed_from: costs, "}, drops, ""},
		"its column's renamed": {[]string{"[cost,", "[{name: c, path: cost, renamed_from: cost},"}, Options{}, ""},
	} {
		desired, existing := desireAds(t, c.replace...), applied(desireAds(t))
		blocked := strings.Join(Make(desired, existing, c.options).Blocked(), "\n")
		if !strings.Contains(blocked, c.want) || (c.want == "") != (blocked == "") {
			t.Errorf("%s: blocked by %q, want %q", name, blocked, c.want)
		}
		c.options.AllowLoss = true
		if blocked := Make(desired, existing, c.options).Blocked(); blocked != nil {
			t.Errorf("%s: even with --allow-loss: %v", name, blocked)
		}
	}
}

func TestAPlanCountsTheRowsThatAreAtStake(t *testing.T) {
	desired, existing := desireAds(t, "[cost,", "[{name: cost, path: price},"), applied(desireAds(t))
	first := Make(desired, existing, Options{})
	if asked := slices.Collect(maps.Keys(first.Questions.Counts)); !slices.Equal(asked, []string{"costs"}) {
		t.Fatalf("it asks to count %v", asked)
	}
	existing.Counts = map[string]int64{"costs": 4}
	if blocked := Make(desired, existing, Options{}).Blocked(); !strings.Contains(blocked[0], "the 4 rows that only it has") {
		t.Errorf("blocked by %v", blocked)
	}
	existing.Counts["costs"] = 0
	if blocked := Make(desired, existing, Options{}).Blocked(); blocked != nil {
		t.Errorf("the source has every row, and yet: %v", blocked)
	}
	if questions := Make(desireAds(t), existing, Options{}).Questions; !questions.IsEmpty() {
		t.Errorf("a plan without changes asks %+v", questions)
	}
}

func TestAMasterTableThatIsMissingOrShortIsNotLoadedAgain(t *testing.T) {
	gone := func(e *Existing) { *e = Existing{Answers: e.Answers} }
	for name, c := range map[string]struct {
		answers Answers
		drift   func(*Existing)
		want    string
	}{
		"new":                {Answers{}, gone, ""},
		"in an export":       {Answers{Restores: map[string]string{"costs": "bqflat restore"}}, gone, "`bqflat restore`"},
		"unreadable backups": {Answers{BackupsError: "Denied."}, gone, "not known whether a backup has it: Denied."},
		"only in the state":  {Answers{}, func(e *Existing) { delete(e.Tables, "costs") }, "time travel"},
		"short":              {Answers{}, func(e *Existing) { e.State[1].Rows = 10 }, "has 9 rows, and its last refresh left 10"},
	} {
		existing := applied(desireAds(t))
		existing.Answers = c.answers
		c.drift(&existing)
		blocked := strings.Join(Make(desireAds(t, "[cost,", "[price, cost,"), existing, Options{}).Blocked(), "\n")
		if !strings.Contains(blocked, c.want) || (c.want == "") != (blocked == "") {
			t.Errorf("%s: blocked by %q, want %q", name, blocked, c.want)
		}
	}
}

func TestOnlyWhatBqflatMadeIsDropped(t *testing.T) {
	before := desireAds(t, ", deletes: keep", "")
	desired := desireAds(t, ", deletes: keep", "", withoutCosts, "")
	existing := applied(before)
	for _, name := range []string{"by_hand", "sites__bqflat_old_1", "sites__bqflat_new", "lost__bqflat_old_2"} {
		existing.Names = append(existing.Names, name)
		existing.Tables[name] = schema.Object{Kind: schema.TableKind, Rows: 1}
	}
	existing.Procedures["refresh_by_hand"] = schema.Object{SQL: "BEGIN SELECT 1; END"}
	existing.State = append(existing.State, manifest.StateRow{Table: "by_hand"})
	dropped := func(p Plan) (names []string) {
		for _, c := range p.Changes {
			if c.Action == Drop && !strings.HasPrefix(c.Name, "bqflat_") {
				names = append(names, c.Name)
			}
		}
		return slices.Sorted(slices.Values(names))
	}

	kept := Make(desired, existing, Options{DropColumns: true, AllowLoss: true})
	if got := dropped(kept); !slices.Equal(got, []string{"sites__bqflat_new"}) || kept.Destroyed() != nil {
		t.Errorf("without --drop-tables it drops %v, and destroys %v", got, kept.Destroyed())
	}
	p := Make(desired, existing, Options{DropTables: true})
	want := []string{"costs", "lost__bqflat_old_2", "refresh_costs", "sites__bqflat_new", "sites__bqflat_old_1"}
	if diff := cmp.Diff(want, dropped(p)); diff != "" {
		t.Errorf("dropped (-want +got):\n%s", diff)
	}
	// An old copy is backed up only if it is all that is left of its table.
	if diff := cmp.Diff([]string{"costs", "lost__bqflat_old_2", "refresh_costs"}, p.Destroyed()); diff != "" {
		t.Errorf("backed up (-want +got):\n%s", diff)
	}
}

func TestAnOldCopyExpiresUnlessAMasterTableMayNeedIt(t *testing.T) {
	const old = "costs__bqflat_old_1"
	for name, c := range map[string]struct {
		drift func(*Existing)
		want  bool
	}{
		"spare":     {func(*Existing) {}, true},
		"expiring":  {func(e *Existing) { e.Tables[old] = schema.Object{Expires: time.Now()} }, false},
		"truncated": {func(e *Existing) { e.State[1].Rows = 100 }, false},
	} {
		existing := applied(desireAds(t))
		existing.Names, existing.Tables[old] = append(existing.Names, old), existing.Tables["costs"]
		c.drift(&existing)
		if got := strings.Contains(outline(Make(desireAds(t), existing, Options{})), "alter "+old); got != c.want {
			t.Errorf("%s: it is given an expiry: %t", name, got)
		}
	}
}

func TestARenameIsRefusedWhereItCouldMeanTwoThings(t *testing.T) {
	desired := desireAds(t, "costs: {", "spend: {renamed_from: costs, ")
	both := applied(desireAds(t))
	both.Names, both.Tables["spend"] = append(both.Names, "spend"), both.Tables["costs"]
	foreign := applied(desireAds(t))
	foreign.State = slices.Delete(foreign.State, 1, 2)
	for want, existing := range map[string]Existing{"spend exists too": both, "not a table that bqflat has loaded": foreign} {
		if blocked := strings.Join(Make(desired, existing, Options{}).Blocked(), "\n"); !strings.Contains(blocked, want) {
			t.Errorf("blocked by %q, want %q", blocked, want)
		}
	}
}
