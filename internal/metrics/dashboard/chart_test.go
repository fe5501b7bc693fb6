package dashboard

import (
	"strings"
	"testing"

	"github.com/bqflat/bqflat/internal/metrics"
)

func TestAnAxisHasZeroAndRoundSteps(t *testing.T) {
	for _, c := range []struct {
		format string
		values []float64
		least  float64
		want   string
	}{
		{"money", []float64{25_100, 25_458}, 0.001, "$30K $20K $10K $0"},
		{"money", []float64{-120, 1_050}, 0.001, "$1.5K $1K $500 $0 -$500"},
		{"money", []float64{3_400_000}, 1, "$4M $3M $2M $1M $0"},
		{"number", []float64{1, 2}, 1, "2 1 0"},
		{"number", []float64{0}, 1, "1 0"},
		{"number", []float64{-7}, 1, "0 -2 -4 -6 -8"},
		{"percent", []float64{0.29}, 0.001, "30% 20% 10% 0%"},
	} {
		var s scale
		for _, value := range c.values {
			s = s.including(value)
		}
		_, ticks := s.rounded(c.least)
		var texts []string
		for _, value := range ticks {
			texts = append(texts, tickText(metrics.Measure{Format: c.format}, value, "USD"))
		}
		if got := strings.Join(texts, " "); got != c.want {
			t.Errorf("the axis of %v is %s, want %s", c.values, got, c.want)
		}
	}
}
