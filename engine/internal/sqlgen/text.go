package sqlgen

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// userNewline stands for a line break in a user's SQL, a name or a literal until it is rendered, so
// that indenting cannot change them.
const userNewline = "\x01"

// User parenthesises a user's own SQL.
func User(sql string) string { return "(" + verbatim(sql) + ")" }

// UserStatement is a whole statement of a user's.
func UserStatement(sql string) string { return verbatim(WithoutSemicolons(sql)) }

// pieces matches a quoted text, a comment, or one character of anything else.
var pieces = regexp.MustCompile(`'[^']*'|"[^"]*"|--.*|(?s:/\*.*?\*/|\$\$.*?\$\$)|\S`)

// WithoutSemicolons takes off those that end a statement, and any comment after them.
func WithoutSemicolons(sql string) string {
	end := len(sql)
	for _, at := range slices.Backward(pieces.FindAllStringIndex(sql, -1)) {
		if piece := sql[at[0]:at[1]]; piece == ";" {
			end = at[0]
		} else if !strings.HasPrefix(piece, "--") && !strings.HasPrefix(piece, "/*") {
			break
		}
	}
	return sql[:end]
}

func verbatim(sql string) string {
	sql = strings.TrimSpace(sql)
	if strings.Contains(sql, "--") {
		sql += "\n"
	}
	return strings.ReplaceAll(sql, "\n", userNewline)
}

// Indent shifts every line to the right.
func Indent(sql string) string { return "  " + strings.ReplaceAll(sql, "\n", "\n  ") }

// Nest parenthesises a query on lines of its own.
func Nest(query string) string { return "(\n" + Indent(query) + "\n)" }

// lineWidth is roughly where a list wraps.
const lineWidth = 80

// List joins items with commas. Names share lines; in a long list, an expression has its own.
func List(items []string) string {
	if line := strings.Join(items, ", "); len(line) <= lineWidth && !strings.Contains(line, "\n") {
		return line
	}
	var lines []string
	for i, item := range items {
		last := len(lines) - 1
		if i > 0 && !strings.ContainsAny(item+items[i-1], " \n") && len(lines[last])+len(item) < lineWidth {
			lines[last] += ", " + item
		} else {
			lines = append(lines, item)
		}
	}
	return strings.ReplaceAll(strings.Join(lines, ",\n"), "\n", "\n  ")
}

// Each maps a slice to SQL fragments.
func Each[T any](items []T, spell func(T) string) []string {
	fragments := make([]string, len(items))
	for i, item := range items {
		fragments[i] = spell(item)
	}
	return fragments
}

// QuoteWith doubles the closing delimiter inside text and puts text between the delimiters.
func QuoteWith(opening, text, closing string) string {
	return opening + strings.ReplaceAll(strings.ReplaceAll(text, closing, closing+closing), "\n", userNewline) + closing
}

// Chain joins operands with an associative operator. A long chain is put in groups, since a parser
// descends one level for each operand, and SQLite's runs out of stack after a few hundred.
func Chain(operands []string, operator string) string {
	const longest = 50
	if len(operands) <= longest {
		return strings.Join(operands, operator)
	}
	var groups []string
	for group := range slices.Chunk(operands, longest) {
		groups = append(groups, "("+strings.Join(group, operator)+")")
	}
	return Chain(groups, operator)
}

// Cast spells a CAST.
func Cast(expr, nativeType string) string { return "CAST(" + expr + " AS " + nativeType + ")" }

// And joins the conditions that are not empty.
func And(conditions ...string) string { return strings.Join(NonEmpty(conditions), " AND ") }

// Or joins the conditions that are not empty, in parentheses if there are several.
func Or(conditions ...string) string {
	conditions = NonEmpty(conditions)
	if len(conditions) < 2 {
		return strings.Join(conditions, "")
	}
	return "(" + strings.Join(conditions, " OR ") + ")"
}

// NonEmpty drops the empty fragments.
func NonEmpty(fragments []string) []string {
	return slices.DeleteFunc(slices.Clone(fragments), func(f string) bool { return f == "" })
}

// If returns the fragment if it is wanted, and otherwise nothing.
func If(wanted bool, fragment string) string {
	if wanted {
		return fragment
	}
	return ""
}

// Select spells a query; empty columns and conditions are left out.
func Select(columns []string, from string, conditions ...string) string {
	return "SELECT " + List(NonEmpty(columns)) + If(from != "", "\nFROM "+from) + Where(conditions...)
}

// SelectOne is Select for one column.
func SelectOne(column, from string, conditions ...string) string {
	return Select([]string{column}, from, conditions...)
}

// Where spells a WHERE clause on a new line, or nothing if every condition is empty.
func Where(conditions ...string) string {
	conditions = NonEmpty(conditions)
	return If(len(conditions) > 0, "\nWHERE "+strings.Join(conditions, "\n  AND "))
}

// Subquery parenthesises a short query on one line.
func Subquery(query string) string {
	return "(" + strings.NewReplacer("\n  ", " ", "\n", " ").Replace(query) + ")"
}

// Exists holds where a table has a row that meets the conditions.
func Exists(from string, conditions ...string) string {
	return "EXISTS " + Subquery(SelectOne("1", from, conditions...))
}

// Flag turns a condition into 1 or 0.
func Flag(condition string) string { return fmt.Sprintf("CASE WHEN %s THEN 1 ELSE 0 END", condition) }

// Later is the later of two times. It is b if a is NULL.
func Later(a, b string) string {
	return "CASE WHEN " + a + " > " + b + " THEN " + a + " ELSE " + b + " END"
}

// BoolOf turns a condition into the database's own true or false.
func BoolOf(d Syntax, condition string) string {
	return "CASE WHEN " + condition + " THEN " + d.Bool(true) + " ELSE " + d.Bool(false) + " END"
}

// Sum adds up without overflowing, and gives zero for no rows.
func Sum(expr string) string { return "COALESCE(SUM(" + Cast(expr, "bigint") + "), 0)" }

// CountIf is the aggregate that counts the rows for which a condition holds.
func CountIf(d Syntax, condition string) string {
	return d.Count("CASE WHEN " + condition + " THEN 1 END")
}

// InsertInto spells an INSERT of a query's rows; clause goes between the columns and the query.
func InsertInto(table string, columns []string, clause, query string) string {
	return fmt.Sprintf("INSERT INTO %s (%s)%s\n%s", table, List(columns), clause, query)
}

// Limit spells Syntax.Page with LIMIT and OFFSET.
func Limit(query string, offset, limit int) string {
	return fmt.Sprintf("%s\nLIMIT %d", query, limit) + If(offset > 0, fmt.Sprintf(" OFFSET %d", offset))
}

// Comment turns text into SQL comments, one for each line.
func Comment(text string) string {
	return "-- " + strings.NewReplacer("\r", " ", "\n", "\n-- ").Replace(text)
}

// Terminated joins statements into a script.
func Terminated(statements []string) string { return strings.Join(statements, ";\n") + ";" }
