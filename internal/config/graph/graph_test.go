package graph_test

import (
	"fmt"
	"testing"

	"github.com/bqflat/bqflat/internal/config/graph"
)

func TestOrderAndReach(t *testing.T) {
	var g graph.Graph
	g.Add("board", "sales")
	g.Add("refunds")
	g.Add("sales", "orders", "outside")
	g.Add("orders")
	ordered, cycles := g.Order()
	got := fmt.Sprint(ordered, cycles, g.Upstream("board"), g.Downstream("orders"), g.Downstream("refunds"))
	if want := "[orders sales board refunds] [] [orders outside sales] [sales board] []"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestACycleIsNamedAndStillOrdered(t *testing.T) {
	var g graph.Graph
	g.Add("report", "a")
	g.Add("a", "b")
	g.Add("b", "a")
	if got, want := fmt.Sprint(g.Order()), "[b a report] [[a b]]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
