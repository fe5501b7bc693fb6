package store

import (
	"encoding/json"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/bqflat/bqflat/internal/migrate"
)

func TestPlanEstimatesTheStoreWithinATenth(t *testing.T) {
	t.Parallel()
	s := newShop(t, useStore)
	s.Must(s.warehouse.FillStore(t.Context(), 50, time.Now().Add(-time.Hour)))
	for _, config := range []string{useStore, useStore + "vars: {time_zone: Asia/Tokyo}\n"} {
		s.Config(config)
		wantCloseEstimate(t, s.CLI("apply", "--json").Stdout)
	}
}

func TestPlanEstimatesASmallChangeWithinATenth(t *testing.T) {
	t.Parallel()
	const config = "merchant: SHOP\ntables:\n  orders: {from: uc_orders, columns: [%s]}\n"
	s := newShop(t, useStore)
	s.Must(s.warehouse.FillStore(t.Context(), 10, time.Now().Add(-time.Hour)))
	for _, columns := range []string{"{name: n, sql: '1'}", "{name: n, sql: '2'}", "{name: n, sql: '2.5'}"} {
		s.Config(fmt.Sprintf(config, columns))
		wantCloseEstimate(t, s.CLI("apply", "--json").Stdout)
	}
}

func wantCloseEstimate(t *testing.T, applyJSON string) {
	t.Helper()
	var applied struct{ Datasets []migrate.Dataset }
	if err := json.Unmarshal([]byte(applyJSON), &applied); err != nil {
		t.Fatal(err)
	}
	d := applied.Datasets[0]
	if !d.OK() || math.Abs(float64(d.Bytes)/float64(d.BytesBilled)-1) > 0.1 {
		t.Errorf("estimated %d bytes, and billed %d; error: %v", d.Bytes, d.BytesBilled, d.Error)
	}
}
