package bqsql_test

import (
	"testing"

	"github.com/bqflat/bqflat/internal/bqsql"
)

func TestSame(t *testing.T) {
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{"", "", true},
		{"cost*100", "cost * 100", true},
		{"SELECT a\r\nFROM t;", "SELECT a FROM t", true},
		{"-- by day\nSELECT a FROM t", "SELECT a /* all */ FROM t", true},
		{"SELECT a FROM t", "(SELECT a FROM t)", true},
		{"(a + b) * c", "(a + b)*c", true},
		{"(a + b) * c", "a + b * c", false},
		{"cost", "", false},
		{"CONCAT(first, ' ', last)", "CONCAT(first, '', last)", false},
		{"SELECT a FROM t WHERE state = 'New York'", "SELECT a FROM t WHERE state = 'NewYork'", false},
		{"SELECT a FROM t -- paid\nWHERE paid", "SELECT a FROM t -- paid WHERE paid", false},
		{"SELECT a b FROM t", "SELECT ab FROM t", false},
		{"SELECT 'open", "SELECT 'other", false},
	} {
		if bqsql.Same(c.a, c.b) != c.same || bqsql.Same(c.b, c.a) != c.same {
			t.Errorf("Same(%q, %q) should be %v, both ways", c.a, c.b, c.same)
		}
	}
}
