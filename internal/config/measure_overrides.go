package config

import (
	"slices"
	"strings"
)

// spreadOverrides keeps one meaning for a measure that the package has in several sets. The user's SQL for one
// set goes to each that had the same SQL. A set that works the measure out in another way needs its own override.
func (r *reader) spreadOverrides(sets []MetricSet) {
	type place struct{ set, measure string }
	packaged := map[place]string{}
	for _, s := range r.use.sections["metrics"].Parts {
		measures, _ := s.Field("measures")
		for _, m := range measures.Parts {
			sql, _ := m.under("sql").Field("sql")
			packaged[place{s.Name.Value, m.Name.Value}] = r.text(sql).Value
		}
	}
	isSame := func(a, b string) bool {
		return slices.EqualFunc(strings.Fields(a), strings.Fields(b), strings.EqualFold)
	}
	for _, s := range sets {
		for _, m := range s.Measures {
			was := packaged[place{s.Name, m.Name}]
			if was == "" || m.SQL == "" || isSame(was, m.SQL) {
				continue
			}
			for _, other := range sets {
				i := slices.IndexFunc(other.Measures, func(twin Measure) bool {
					return twin.Name == m.Name && twin.Pos.Package != nil
				})
				switch {
				case i < 0:
				case other.Measures[i].SQL == was:
					other.Measures[i].SQL, other.Measures[i].Pos = m.SQL, m.Pos
				default:
					r.mistakes.Add(m.Pos, "measure %s would keep the store package's meaning in the metrics %s, as %s: "+
						"override it there too, or set it to false there", m.Name, other.Name, other.Measures[i].SQL)
				}
			}
		}
	}
}
