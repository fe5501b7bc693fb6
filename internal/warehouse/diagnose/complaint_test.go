package diagnose_test

import (
	"context"
	"testing"

	"github.com/bqflat/bqflat/internal/warehouse"
	"github.com/bqflat/bqflat/internal/warehouse/diagnose"
)

func TestComplaint(t *testing.T) {
	invalid := func(message string) error { return &warehouse.Error{Reason: "invalidQuery", Message: message} }
	for _, c := range []struct {
		err  error
		text string
		line int
	}{
		{invalid("Query error: Unrecognized name: totl at [12:3]"), "Unrecognized name: totl", 12},
		{invalid("No matching signature for ABS\n  Argument types: STRING\n  Signature: ABS(INT64) at [2:8]"),
			"No matching signature for ABS. Argument types: STRING", 2},
		{invalid("division by zero"), "division by zero", 0},
		{&warehouse.Error{Reason: "accessDenied", Message: "Access Denied at [1:1]"}, "", 0},
		{context.Canceled, "", 0},
		{nil, "", 0},
	} {
		if text, line := diagnose.Complaint(c.err); text != c.text || line != c.line {
			t.Errorf("%v gave %q at line %d, want %q at %d", c.err, text, line, c.text, c.line)
		}
	}
}
