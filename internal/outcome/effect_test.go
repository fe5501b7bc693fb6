package outcome

import "testing"

func TestWhatAResultShowsAboutItsTable(t *testing.T) {
	problem := &Problem{Kind: RowGuard}
	for name, c := range map[string]struct {
		mode     Mode
		narrowed bool
		result   Table
		want     Effect
	}{
		"an idle refresh":   {Incremental, false, Table{Status: Unchanged}, Effect{Refreshed: true}},
		"a partial refresh": {Incremental, false, Table{Status: Refreshed}, Effect{Refreshed: true}},
		"an ordinary run that rewrites every row": {Incremental, false,
			Table{Status: Refreshed, Reloaded: true}, Effect{Refreshed: true, Agrees: true}},
		"a full load":        {Full, false, Table{Status: Refreshed}, Effect{Refreshed: true, Agrees: true}},
		"a skip":             {Full, false, Table{Status: Skipped}, Effect{}},
		"a match":            {Verify, false, Table{Status: Matches}, Effect{Compared: true, Agrees: true}},
		"a narrowed match":   {Verify, true, Table{Status: Matches}, Effect{Compared: true}},
		"nothing to compare": {Verify, false, Table{Status: "pending", Comparison: &Comparison{Pending: 1}}, Effect{}},
		"a match that left a partition out": {Verify, false,
			Table{Status: Matches, Comparison: &Comparison{Pending: 1}}, Effect{Compared: true}},
		"a failed verify": {Verify, false, Table{Status: TableFailed, Error: problem}, Effect{CompareFailed: true}},
		"a repair whose refresh fails": {Repair, false,
			Table{Status: TableFailed, Error: problem}, Effect{RefreshFailed: true}},
		"a repair that cannot rewrite": {Repair, false,
			Table{Status: TableFailed, Error: problem, Comparison: &Comparison{Differing: 1}}, Effect{Differs: true}},
		"a backup": {Backup, false, Table{Status: BackedUp}, Effect{}},
	} {
		if got := c.result.Effect(c.mode, c.narrowed); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
