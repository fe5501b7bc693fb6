package warehouse

import (
	"slices"
	"testing"

	api "google.golang.org/api/bigquery/v2"
)

func TestAccessIsLimitedToThatOfAnotherList(t *testing.T) {
	entry := func(role, user string) *api.DatasetAccess { return &api.DatasetAccess{Role: role, UserByEmail: user} }
	untilFriday := entry("READER", "timed")
	untilFriday.Condition = &api.Expr{Expression: "request.time < timestamp('2026-01-02T00:00:00Z')"}
	limit := Access{entry("OWNER", "admin"), entry("WRITER", "job"), entry("READER", "demoted"), untilFriday}
	for name, c := range map[string]struct {
		have Access
		want []string
	}{
		"a reader has left":         {Access{entry("OWNER", "admin"), entry("READER", "gone")}, []string{"admin"}},
		"a writer may own a copy":   {Access{entry("OWNER", "job"), entry("READER", "admin")}, []string{"job", "admin"}},
		"a writer became a reader":  {Access{entry("OWNER", "admin"), entry("WRITER", "demoted")}, []string{"admin"}},
		"the only owner has left":   {Access{entry("OWNER", "gone"), entry("WRITER", "job")}, []string{"job", "admin"}},
		"a condition has been set":  {Access{entry("OWNER", "admin"), entry("READER", "timed")}, []string{"admin"}},
		"a custom role is not read": {Access{entry("OWNER", "admin"), entry("roles/custom", "job")}, []string{"admin"}},
	} {
		if got := c.have.Within(limit).Names(); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
