package tsql

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"tidemark/engine/internal/schema"
)

// T-SQL allows WITH only at the start of a statement, and a source is read in subqueries of every
// kind. So each use of a common table expression is replaced by its text, as the server itself does.

// token is a word, a quoted name, a literal or a sign, with the space and the comments before it.
type token struct{ space, text string }

func (t token) is(words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(word, t.text) })
}

var (
	tokenPattern = regexp.MustCompile(`^(?:N?'(?:[^']|'')*'|"(?:[^"]|"")*"|\[(?:[^\]]|\]\])*\]|[\pL\pN_@#$]+|[^'"\[])`)
	spacePattern = regexp.MustCompile(`^(?:\s|--.*)*`)
	commentEdge  = regexp.MustCompile(`/\*|\*/`)
	namePattern  = regexp.MustCompile(`^["\[\pL_]`)
)

// skipSpace gives the length of the space and the comments at the start of a text. Comments can be nested.
func skipSpace(text string) int {
	n := len(spacePattern.FindString(text))
	if !strings.HasPrefix(text[n:], "/*") {
		return n
	}
	depth := 0
	for _, edge := range commentEdge.FindAllStringIndex(text[n:], -1) {
		if depth++; text[n+edge[0]] == '*' {
			depth -= 2
		}
		if end := n + edge[1]; depth == 0 {
			return end + skipSpace(text[end:])
		}
	}
	return len(text)
}

// tokenize also makes sure that a text stays within the parentheses that are put around it, so that it can hold no second statement.
func tokenize(text string) (tokens []token, _ error) {
	depth := 0
	for n := skipSpace(text); n < len(text); n = skipSpace(text) {
		t := token{text[:n], tokenPattern.FindString(text[n:])}
		switch text = text[n+len(t.text):]; t.text {
		case "":
			return nil, errors.New("a quote is not closed")
		case "(":
			depth++
		case ")":
			depth--
		}
		if depth < 0 {
			break
		}
		if t.text != ";" || tokens != nil {
			tokens = append(tokens, t)
		}
	}
	if depth != 0 {
		return nil, errors.New("its parentheses do not match")
	}
	return tokens, nil
}

// commonTable is a common table expression, with the earlier ones written into its body.
type commonTable struct{ name, columns, body string }

// Nestable implements sqlgen.Nesting.
func (dialect) Nestable(query string) (string, error) {
	tokens, err := tokenize(query)
	if err != nil {
		return "", err
	}
	var known []commonTable
	for len(tokens) > 2 && (known == nil && tokens[0].is("WITH") || known != nil && tokens[0].is(",")) {
		c := commonTable{name: schema.Unquote(tokens[1].text)}
		var columns, body []token
		columns, tokens = cutGroup(tokens[2:])
		if len(tokens) > 0 && tokens[0].is("AS") {
			body, tokens = cutGroup(tokens[1:])
		}
		if body == nil {
			return "", fmt.Errorf("WITH %s is not followed by AS and a query in parentheses", c.name)
		}
		c.columns, c.body = inline(columns, nil), inline(body, known)
		if inline(body, append(slices.Clip(known), commonTable{name: c.name})) != c.body {
			return "", fmt.Errorf("%s is recursive, which T-SQL allows in no subquery; put it in a view", c.name)
		}
		known = append(known, c)
	}
	return inline(tokens, known), nil
}

// cutGroup splits the tokens after the parentheses that they start with, if they do.
func cutGroup(tokens []token) (group, rest []token) {
	depth := 0
	for i, t := range tokens {
		if t.is("(") {
			depth++
		} else if t.is(")") {
			depth--
		}
		if depth == 0 && i == 0 {
			break
		}
		if depth == 0 {
			return tokens[:i+1], tokens[i+1:]
		}
	}
	return nil, tokens
}

var (
	afterTables = []string{"WHERE", "GROUP", "HAVING", "ORDER", "UNION", "EXCEPT", "INTERSECT", "WINDOW", "OPTION", "FOR"}
	neverAlias  = append([]string{"ON", "JOIN", "INNER", "LEFT", "RIGHT", "FULL", "CROSS", "OUTER", "PIVOT", "UNPIVOT", "WITH"}, afterTables...)
)

// scope is where the tokens within one pair of parentheses have got to.
type scope struct{ selects, inFrom, wantsTable bool }

func (s *scope) pass(t, previous token) {
	switch s.wantsTable = false; {
	case t.is("SELECT"):
		s.selects, s.inFrom = true, false
	case t.is("FROM") && s.selects && !previous.is("DISTINCT"):
		s.inFrom, s.wantsTable = true, true
	case t.is("JOIN", "APPLY", ","):
		s.wantsTable = s.inFrom
	case t.is(afterTables...):
		s.inFrom = false
	}
}

// inline writes the tokens out, with each of the known tables as a derived one wherever a table can stand.
func inline(tokens []token, known []commonTable) string {
	var out strings.Builder
	at := func(i int) token {
		if i < 0 || i >= len(tokens) {
			return token{}
		}
		return tokens[i]
	}
	scopes := []scope{{}}
	for i := 0; i < len(tokens); i++ {
		t, here := tokens[i], &scopes[len(scopes)-1]
		wanted := here.wantsTable
		here.pass(t, at(i-1))
		used := slices.IndexFunc(known, func(c commonTable) bool { return strings.EqualFold(c.name, schema.Unquote(t.text)) })
		switch {
		case t.is("("):
			scopes = append(scopes, scope{inFrom: wanted, wantsTable: wanted})
		case t.is(")"):
			scopes = scopes[:len(scopes)-1]
		case wanted && used >= 0 && !at(i+1).is(".", "("):
			if at(i + 1).is("AS") {
				i++
			}
			alias := t.text
			if next := at(i + 1); namePattern.MatchString(next.text) && !next.is(neverAlias...) {
				alias, i = next.text, i+1
			}
			t.text = strings.TrimLeft(known[used].body, " ") + " AS " + alias + known[used].columns
		}
		out.WriteString(t.space + t.text)
	}
	return out.String()
}
