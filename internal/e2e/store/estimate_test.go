package store

import (
	"encoding/json"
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
		var applied struct{ Datasets []migrate.Dataset }
		s.Must(json.Unmarshal([]byte(s.CLI("apply", "--json").Stdout), &applied))
		d := applied.Datasets[0]
		if !d.OK() || math.Abs(float64(d.Bytes)/float64(d.BytesBilled)-1) > 0.1 {
			t.Errorf("estimated %d bytes, and billed %d; error: %v", d.Bytes, d.BytesBilled, d.Error)
		}
	}
}
