package suggest

import "testing"

func TestANameIsSuggestedOnlyWhenItIsNear(t *testing.T) {
	valid := []string{"tables", "from", "warehouse", "id"}
	for name, want := range map[string]string{
		"table": "tables", "TABELS": "tables", "form": "from", "wharehous": "warehouse", "ware": "warehouse",
		"labels": "", "x": "", "": "", "where": "",
	} {
		if got := Nearest(name, valid); got != want {
			t.Errorf("%q suggests %q, want %q", name, got, want)
		}
	}
	if got, want := Hint("labels", valid), "write one of: tables, from, warehouse, id"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
