package property

import (
	"fmt"
	"slices"
	"strings"
)

// The chain is parts, busy and total. The view in its middle can change, as can both tables.
const (
	tablesConfig = `sources:
  things: {table: raw.things, log: raw.log, key: [id], partition: part}
tables:
  lines: {from: things.lines, where: line != %d, columns: [things.seq, line]}
  heads: {from: things, %s}
`
	modelsConfig = `models:
  parts:
    %s
    sql: |
      SELECT h.part, COUNT(*) AS n, SUM(h.seq) AS seqs, IFNULL(SUM(l.seq * l.line), 0) AS amount
      FROM {{dataset}}.heads AS h
      LEFT JOIN {{dataset}}.lines AS l ON l.part = h.part AND l.id = h.id
      GROUP BY h.part
  busy:
    materialized: view
    sql: SELECT * FROM {{dataset}}.parts WHERE n >= %d
  total:
    sql: SELECT COUNT(*) AS n, IFNULL(SUM(seqs), 0) AS seqs, IFNULL(SUM(amount), 0) AS amount FROM {{dataset}}.busy
`
	stackedConfig = `  paid:
    incremental: part
    sql: SELECT part, amount FROM {{dataset}}.parts WHERE amount > 0
`
)

// headShapes differ by an added column, its type and the layout.
var headShapes = []string{
	"columns: [seq]",
	"columns: [seq, {name: more, sql: seq + 1}]",
	"columns: [seq, {name: more, sql: CAST(seq AS STRING)}]",
	"columns: [seq], cluster_by: seq",
}

// choices are the parts of the config that change.
type choices struct {
	// skippedLine is the line that `where` leaves out.
	skippedLine int
	headShape   string
	// busyFrom is the least n that the view shows.
	busyFrom int
}

// row has the columns of all the objects. One that an object lacks is 0, or "NULL" for part.
type row struct {
	part                                     string
	id, seq, position, line, n, seqs, amount int
}

// contents has the rows of each object.
type contents map[string][]row

// object is a table or a model.
type object struct {
	name string
	// columns selects a row's fields.
	columns string
	// inputs are the tables that a model reads, through any view.
	inputs []string
	isView bool
	// fresh works out the rows that a refresh gives it, from the history or from what its inputs hold.
	fresh func(p *player, held contents) []row
}

// Each list has inputs before their readers.
var (
	flatTables = []object{
		{name: "heads", columns: "part, id, seq, 0, 0, 0, 0, 0", fresh: freshHeads},
		{name: "lines", columns: "part, id, seq, line_position, line, 0, 0, 0", fresh: freshLines},
	}
	chain = []object{
		{name: "parts", columns: "part, 0, 0, 0, 0, n, seqs, amount", inputs: []string{"heads", "lines"}, fresh: freshParts},
		{name: "busy", columns: "part, 0, 0, 0, 0, n, seqs, amount", isView: true, fresh: freshBusy},
		{name: "total", columns: "NULL, 0, 0, 0, 0, n, seqs, amount", inputs: []string{"parts"}, fresh: freshTotal},
	}
	stacked = object{name: "paid", columns: "part, 0, 0, 0, 0, 0, 0, amount", inputs: []string{"parts"}, fresh: freshPaid}
)

func (p *player) has(name string) bool {
	return slices.ContainsFunc(p.objects, func(o object) bool { return o.name == name })
}

// config is the YAML of the player's objects.
func (p *player) config() string {
	yaml := fmt.Sprintf(tablesConfig, p.choices.skippedLine, p.choices.headShape)
	if p.has("parts") {
		kind := "materialized: table"
		if p.history.shape.partitionType == "DATE" {
			kind = "incremental: part"
		}
		yaml += fmt.Sprintf(modelsConfig, kind, p.choices.busyFrom)
	}
	if p.has(stacked.name) {
		yaml += stackedConfig
	}
	return yaml
}

func freshHeads(p *player, _ contents) (rows []row) {
	for _, v := range p.history.shown() {
		rows = append(rows, row{part: p.history.partitionText(v), id: v.id, seq: v.seq})
	}
	return rows
}

func freshLines(p *player, _ contents) (rows []row) {
	for _, v := range p.history.shown() {
		for position := range v.lines {
			if line := v.lines - position; line != p.choices.skippedLine {
				rows = append(rows, row{part: p.history.partitionText(v), id: v.id, seq: v.seq, position: position, line: line})
			}
		}
	}
	return rows
}

func freshParts(_ *player, held contents) (rows []row) {
	sums := map[string]row{}
	for _, head := range held["heads"] {
		joined := slices.DeleteFunc(slices.Clone(held["lines"]), func(line row) bool {
			return head.part == "NULL" || line.part != head.part || line.id != head.id
		})
		if len(joined) == 0 {
			joined = []row{{}}
		}
		sum := sums[head.part]
		for _, line := range joined {
			sum = row{part: head.part, n: sum.n + 1, seqs: sum.seqs + head.seq, amount: sum.amount + line.seq*line.line}
		}
		sums[head.part] = sum
	}
	for _, sum := range sums {
		rows = append(rows, sum)
	}
	return rows
}

func freshBusy(p *player, held contents) []row {
	return slices.DeleteFunc(slices.Clone(held["parts"]), func(r row) bool { return r.n < p.choices.busyFrom })
}

func freshTotal(p *player, held contents) []row {
	total := row{part: "NULL"}
	for _, r := range freshBusy(p, held) {
		total.n++
		total.seqs += r.seqs
		total.amount += r.amount
	}
	return []row{total}
}

func freshPaid(_ *player, held contents) (rows []row) {
	for _, r := range held["parts"] {
		if r.amount > 0 {
			rows = append(rows, row{part: r.part, amount: r.amount})
		}
	}
	return rows
}

// text writes rows in one order, so that they can be compared.
func text(rows []row) string {
	var lines []string
	for _, r := range rows {
		lines = append(lines, fmt.Sprint(r))
	}
	slices.Sort(lines)
	return "[" + strings.Join(lines, " ") + "]"
}
