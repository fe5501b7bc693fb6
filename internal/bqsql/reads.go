package bqsql

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sqlc-dev/zetajones/ast"
	"github.com/sqlc-dev/zetajones/token"

	"github.com/bqflat/bqflat/internal/bqsql/schema"
)

// Access is what some SQL does to stored objects.
type Access struct {
	// Reads are the tables that it reads and the routines that it calls, each once. A wildcard table keeps its *.
	Reads []schema.Ref
	// Writes are the permanent objects that it changes, each once.
	Writes []schema.Ref
	// Lines has the line on which each of those is first named.
	Lines map[schema.Ref]int
	// Hidden is the statement by which it may reach objects that it does not name, or "".
	Hidden string

	project string
}

// Scan finds what a query, a script or the body of a routine reads and writes. Names without a project are in the
// given one. In dynamic SQL, and in statements that the parser lacks, whatever stands where a table would counts.
func Scan(sql, project string) Access {
	script, err := ParseScript(sql)
	if err != nil || script.Unparsed != nil {
		// The body of a function is an expression.
		if query, err := ParseSelect("SELECT (" + sql + "\n)"); err == nil {
			return query.Access(project)
		}
	}
	if err != nil {
		return Access{Hidden: "SQL that it cannot parse"}
	}
	return script.Access(project)
}

// Access is Scan for a query that has been parsed.
func (s Select) Access(project string) Access {
	found := Access{Lines: map[schema.Ref]int{}, project: project}
	found.tree(s.Text, s.Tree)
	return found
}

// Access is Scan for a script that has been parsed.
func (s *Script) Access(project string) Access {
	found := Access{Lines: map[schema.Ref]int{}, project: project}
	if s.Tree != nil {
		found.tree(s.text, s.Tree)
	}
	for i, name := range s.Writes {
		found.add(&found.Writes, name, s.writeLines[i])
	}
	for i := range s.tokens {
		switch {
		case s.tokens.isDynamic(i):
			found.Hidden = "EXECUTE IMMEDIATE"
		case s.tokens.is(i, "SET") && defaultDataset.MatchString(s.text[s.tokens[i].End:]):
			found.Hidden = "SET @@dataset_id"
		}
	}
	if s.Tree == nil {
		found.guess(s.codeOnly(), 1)
	}
	for _, t := range s.tokens {
		if t.Kind == token.STRING && found.Hidden != "" {
			found.guess(strings.Trim(strings.TrimLeft(t.Image, "rR"), `'"`), lineAt(s.text, t.Pos))
		}
	}
	return found
}

// defaultDataset matches the variables that let a later statement name a table without its dataset.
var defaultDataset = regexp.MustCompile(`(?i)^\s*@@dataset_(project_)?id\b`)

// codeOnly is the script with its comments and strings blanked out.
func (s *Script) codeOnly() string {
	var edits []Edit
	end := 0
	for _, t := range s.tokens {
		if t.Kind == token.STRING {
			continue
		}
		if gap := s.text[end:t.Pos]; gap != "" {
			edits = append(edits, Edit{end, t.Pos, " " + strings.Repeat("\n", strings.Count(gap, "\n"))})
		}
		end = t.End
	}
	return Apply(s.text, edits)
}

func (s *Access) add(list *[]schema.Ref, name string, line int) {
	ref := refOf(name, s.project)
	if ref.Name == "" || slices.Contains(*list, ref) {
		return
	}
	*list = append(*list, ref)
	if s.Lines[ref] == 0 {
		s.Lines[ref] = line
	}
}

// builtInPrefixes stand in front of BigQuery's own functions, where a stored function has its dataset.
var builtInPrefixes = []string{"NET", "HLL_COUNT", "KLL_QUANTILES", "KEYS", "AEAD", "ML", "AI", "OBJ"}

func (s *Access) tree(sql string, tree ast.Node) {
	for _, use := range TablesIn(sql, tree) {
		s.add(&s.Reads, use.Name, use.Line)
	}
	for _, call := range Find[*ast.CallStatement](tree) { // the parser is not shown a project with dashes
		s.add(&s.Reads, Text(sql, call.Procedure), lineAt(sql, call.Pos()))
	}
	for _, call := range Find[*ast.FunctionCall](tree) {
		name := FunctionName(call)
		if prefix, _, _ := strings.Cut(name, "."); !slices.Contains(builtInPrefixes, strings.ToUpper(prefix)) {
			s.add(&s.Reads, name, lineAt(sql, call.Pos()))
		}
	}
}

// FunctionName is the dotted name of a called function, without any SAFE prefix.
func FunctionName(call *ast.FunctionCall) string {
	names := Names(call.Function)
	if len(names) > 1 && strings.EqualFold(names[0], "SAFE") {
		names = names[1:]
	}
	return strings.Join(names, ".")
}

var (
	// looseToken splits text that need not be whole SQL into names, escapes and punctuation.
	looseToken = regexp.MustCompile("[\\w`.*:-]+|\\\\.|\\n|[,;]")

	wordsBeforeRead  = []string{"", "FROM", "JOIN", "USING", "CALL", "CLONE", "COPY"}
	wordsBeforeWrite = []string{
		"INSERT", "INTO", "UPDATE", "DELETE", "DELETE FROM", "MERGE", "OVERWRITE", "TABLE", "VIEW", "EXISTS",
	}
	wordsAfterFrom = []string{"SELECT", "WHERE", "GROUP", "ORDER", "QUALIFY", "WINDOW", "SET", ";"}
)

// guess adds the names that stand where a table would, in text that cannot be parsed and starts on a line.
// A name with nothing before it counts as read, since it may be put into a statement later.
func (s *Access) guess(text string, line int) {
	previous, inFrom := "", false
	for _, word := range looseToken.FindAllString(text, -1) {
		upper := strings.ToUpper(word)
		switch {
		case word == "\n":
			line++
			continue
		case word[0] == '\\':
			continue
		case slices.Contains(wordsBeforeWrite, previous):
			s.add(&s.Writes, word, line)
		case slices.Contains(wordsBeforeRead, previous), previous == "," && inFrom:
			s.add(&s.Reads, word, line)
		}
		inFrom = upper == "FROM" || (inFrom && !slices.Contains(wordsAfterFrom, upper))
		if previous == "DELETE" && upper == "FROM" {
			upper = "DELETE FROM"
		}
		previous = upper
	}
}

// refOf reads a table's name, which may end in a wildcard. It gives the zero value for any other text.
func refOf(name, project string) schema.Ref {
	prefix, isWildcard := strings.CutSuffix(strings.ReplaceAll(name, "`", ""), "*")
	if isWildcard {
		prefix += "_"
	}
	ref, err := schema.ParseRef(prefix, schema.Ref{Project: project})
	if err == nil && isWildcard {
		ref.Name = strings.TrimSuffix(ref.Name, "_") + "*"
	}
	return ref
}
