package csvfile

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

var spend = []Column{
	{Header: "day", Type: "DATE"}, {Header: "utm_campaign", Type: "STRING"}, {Header: "spend", Type: "NUMERIC"},
}

func read(text string, columns []Column, format Format) string {
	rows, errs := Read(text, columns, format)
	if errs != nil {
		return fmt.Sprintf("%d: %s", errs[0].Line, errs[0].Message)
	}
	return fmt.Sprintf("%q", rows)
}

func TestAFileAsPeopleSaveItGivesTheRowsOfACleanOne(t *testing.T) {
	const want = `[["2026-03-14" "007" "1234.5"] ["2026-03-04" "a, b" ""]]`
	for _, text := range []string{
		"day,utm_campaign,spend\n2026-03-14,007,1234.5\n2026-03-04,\"a, b\",\n",
		"sep=;\nSpend;Day;UTM Campaign\n1.234,50 €;14.03.2026;007\n;04.03.2026;a, b",
		"Ad spend, \"March\n\nDAY\tNote\t\"UTM\ncampaign\"\tSpend ($)\n\n3/14/2026\t\t007\t$1,234.50\n\t\t\t\n3/4/26\t\ta, b\t\n",
		"day , utm_campaign , spend,,\n\"Mar 14, 2026\", =\"007\" , \"1,234.50 USD\",,\n4-Mar-26, \"a, b\", ,,\n,,,,\n",
		"day|utm_campaign|spend\n2026/3/14 00:00|007|1 234,5|\nday|utm_campaign|spend\nWed, March 4th, 2026|a, b||\n",
	} {
		if got := read(text, spend, Format{}); got != want {
			t.Errorf("%q gives %s", text, got)
		}
	}
}

func TestAColumnIsFoundByTheFirstOfItsHeadersThatTheFileHas(t *testing.T) {
	columns := []Column{{Header: "utm_campaign", Aliases: []string{"Campaign", "Ad"}, Type: "STRING"}}
	for text, want := range map[string]string{
		"ad,CAMPAIGN\na,b":           `[["b"]]`,
		"Campaign,UTM Campaign\na,b": `[["b"]]`,
		"Campaign,campaign\na,b":     "1: the header has the column Campaign twice: rename one",
	} {
		if got := read(text, columns, Format{}); got != want {
			t.Errorf("%q gives %s", text, got)
		}
	}
}

func TestWhatIsWrongOrAmbiguousIsToldAtItsLine(t *testing.T) {
	const top = "Title\nday;utm_campaign;spend\n"
	for text, want := range map[string]string{
		"":                                   "1: no line is a header",
		"day,campaign,spend":                 "1: the header has no column utm_campaign",
		"day,utm_campaign,spend,Spend":       "1: the header has the column spend twice",
		top + "1/1/2026;a;1\n3/4/2026;a;1":   "4: \"3/4/2026\" is ambiguous, and no other cell settles it: give the seed `date_order: month_first` if it is 2026-03-04",
		top + "3/14/2026;a;1\n14/3/2026;a;1": "4: \"3/14/2026\" on line 3 needs `date_order: month_first`, and \"14/3/2026\" on line 4 needs `date_order: day_first`",
		top + "2026-03-14;a;1.234":           "3: \"1.234\" is ambiguous, and no other cell settles it: give the seed `decimal: point`",
		top + "2026-03-14;\"a\nb\";1\n\n2026-02-30;a;1":                        "6: day is \"2026-02-30\", which is no DATE",
		top + "2026-03-14;a;n/a":                                               "3: spend is \"n/a\"",
		top + "2026-03-14;caf\xe9;1":                                           "3: utm_campaign is not UTF-8",
		top + "2026-03-14;a;$1\n2026-03-14;a;€1":                               "4: spend has \"€1\", and on line 3",
		top + "2026-03-14;a;1\n;Total: all;1":                                  "4: this looks like a row of totals",
		"status,day,utm_campaign,spend\non,2026-03-14,a,1\nTotal: account,,,1": "3: this looks like a row of totals",
		top + "2026-03-14;a":                                                   "3: the header on line 2 has 3 cells, and this row 2",
		top + "2026-03-14;a;b;1":                                               "3: the header on line 2 has 3 cells, and this row 4",
		top + "2026-03-14;a;1;\n2026-03-14;a;1":                                "3: the header on line 2 has 3 cells, and this row 4",
		top + "2026-03-14;\"a;1\n2026-03-14;b;1":                               "3: a quote in this row is not closed",
		top + "2026-03-14;5\";1\n2026-03-14;\"a;1\nx\";1":                      "4: a quote in this row is not closed",
		top + strings.Repeat(";a;\n", MaxRows+1):                               "200003: the file has more than 200000 rows",
	} {
		if got := read(text, spend, Format{}); !strings.HasPrefix(got, want) {
			t.Errorf("%.90q gives %.200s\nwant %s", text, got, want)
		}
	}
	settled := Format{DateOrder: DayFirst, Decimal: Comma}
	if got := read(top+"3/4/2026;12\" ruler;1.234", spend, settled); got != `[["2026-04-03" "12\" ruler" "1234"]]` {
		t.Errorf("with its keys the file gives %s", got)
	}
}

func TestCells(t *testing.T) {
	for kind, cases := range map[schema.Type]map[string]string{
		"NUMERIC": {
			"($1,234.50)": "-1234.5", "-$5": "-5", "$-5": "-5", "5-": "-5", "\u22120.0": "0", "$1,234": "1234", ".5": "0.5",
			"1.234": "1.234", "12,5": "12.5", "12.5%": "0.125", "1.5E+3": "1500", "1,23,456.7": "123456.7", "007": "7",
			"1'234.5": "1234.5", "1,234": "", "1,2,3": "", "(5": "", "--5": "", "5 KGM": "", ".": "", "1e30": "", "NaN": "",
		},
		"INT64":     {"1,234": "1234", "12.0": "12", "1.5": "", "1.23E+11": "", "9223372036854775808": ""},
		"FLOAT64":   {"1e-3": "0.001", "1e999": ""},
		"BOOL":      {"Yes": "true", "0": "false", "maybe": ""},
		"DATE":      {"20260314": "2026-03-14", "14 Sept 2026": "2026-09-14", "2026-03-14 10:00": "", "46095": "", "26-03-14": ""},
		"TIME":      {"3:05 pm": "15:05:00", "25:00": "", "2026-03-14": ""},
		"DATETIME":  {"3/14/2026 12:05:01.5 AM": "2026-03-14 00:05:01.5", "2026-03-14T10:00:00+02:00": ""},
		"TIMESTAMP": {"2026-03-14T22:00:00-05:00": "2026-03-15 03:00:00+00", "2026-03-14": "2026-03-14 00:00:00+00"},
	} {
		for cell, want := range cases {
			rows, errs := Read("v\n\""+cell+`"`, []Column{{Header: "v", Type: kind}}, Format{})
			if (errs != nil) != (want == "") || (errs == nil && rows[0][0] != want) {
				t.Errorf("as %s, %q gives %q %v, want %q", kind, cell, rows, errs, want)
			}
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add("Title\nday;utm_campaign;spend\n3/14/2026;\"a\";($1,234.50)\n")
	f.Fuzz(func(t *testing.T, text string) {
		rows, errs := Read(text, spend, Format{})
		if rows != nil && errs != nil {
			t.Errorf("a file with mistakes gave rows")
		}
	})
}
