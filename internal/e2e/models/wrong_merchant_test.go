package models

import "testing"

func TestNoFigureComesFromAnotherMerchantsDataset(t *testing.T) {
	w := newWorld(t)
	w.models(model("report", orderCount))
	w.edit("bqflat.yaml", "models:", "metrics:\n  all: {table: orders, date: partition_date, measures: {sold: {sql: COUNT(*)}}}\nmodels:")
	w.Apply()
	questions := [][]string{{"query", "sold"}, {"query", "--sql", orderCount}}
	for _, question := range questions {
		w.WantText(w.WantExit(0, question...), "3")
	}
	w.edit("bqflat.yaml", "merchant: DEMO", "merchant: BOLT")
	for _, question := range questions {
		if result := w.CLI(question...); result.Code == 0 {
			t.Errorf("%v answered: %s", question, result.Stdout)
		} else {
			w.WantText(result.Stderr, "holds another merchant's rows")
		}
	}
}
