package config

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/bqflat/bqflat/internal/bqsql"
)

const notUTF8 = "is not UTF-8, so it would be misread: save the file as UTF-8"

// readFile reads a file as editors save it: with a byte order mark, or CRLF.
// Bytes that are not UTF-8 are kept, for the caller to refuse where they matter.
func readFile(path string) (string, error) { return readUpTo(path, MaxFileBytes) }

func readUpTo(path string, limit int) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(f, unicode.BOMOverride(transform.Nop)), int64(limit)+1))
	if err != nil {
		return "", err
	}
	if len(data) > limit {
		return "", fmt.Errorf("%s is over the limit of %d bytes", path, limit)
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), nil
}

// sqlFile reads the SQL file that a key names. It clears a name in the package, which is no file to upload.
func (r *reader) sqlFile(file *Text) (sql Text, err error) {
	if file.Pos.Package != nil {
		sql, err = r.readPackageSQL(*file)
		*file = Text{Pos: file.Pos}
	} else {
		sql.Pos = Pos{File: r.locateFile(file), Line: 1}
		sql.Value, err = readText(sql.Pos.File)
	}
	r.noteMentions(sql.Value)
	return sql, err
}

// readText reads a file of SQL. Only its comments may be in another encoding.
func readText(path string) (string, error) {
	sql, err := readFile(path)
	if err != nil {
		return "", err
	}
	if line := bqsql.MisencodedLine(sql); line > 0 {
		return "", fmt.Errorf("%s %s", Pos{File: path, Line: line}, notUTF8)
	}
	return unicode.UTF8.NewDecoder().String(sql)
}

// sql reads a scalar that holds SQL. Unless it follows a |, YAML joins its
// lines, and a comment on one would then take in those after it.
func (r *reader) sql(d Datum) Text {
	text := r.text(d)
	var typed string
	switch v := d.node.(type) {
	case *ast.StringNode:
		typed = v.GetToken().Origin
	case *ast.LiteralNode:
		if v.Start.Type == token.FoldedType {
			typed = v.Value.GetToken().Origin
		}
	}
	if lost := commentedOut(text.Value, typed); lost != "" {
		r.mistakes.Add(text.Pos, "YAML joins these lines, so the comment would take in %.60q: "+
			"write | after the key, and the SQL on the lines below it", lost)
	}
	return text
}

// commentedOut returns a typed line of SQL that has become part of a comment, or "".
func commentedOut(sql, typed string) string {
	lines := strings.Split(strings.TrimSpace(typed), "\n")
	if len(lines) == 1 {
		return ""
	}
	// Quotes and backslashes are typed otherwise than they are read.
	unquoted := strings.NewReplacer(`'`, "", `"`, "", `\`, "")
	words := func(text string) string { return strings.Join(strings.Fields(unquoted.Replace(text)), " ") }
	comments := bqsql.LineComments(sql)
	for i := range comments {
		comments[i] = words(comments[i])
	}
	all := strings.Join(comments, "\n")
	for i, line := range lines[1:] {
		before := strings.Fields(words(lines[i]))
		isComment := func(mark string) bool { return strings.HasPrefix(words(line), mark) }
		if len(before) == 0 || words(line) == "" || slices.ContainsFunc([]string{"--", "#"}, isComment) {
			continue
		}
		if strings.Contains(all, before[len(before)-1]+" "+words(line)) {
			return strings.TrimSpace(line)
		}
	}
	return ""
}
