package sqlite

import (
	"cmp"
	"fmt"
	"strings"

	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
)

// floatDigits is how many decimal digits always survive a float.
const floatDigits = 15

// Bound implements sqlgen.Source.
func (dialect) Bound(placeholder string, t schema.Type) string {
	switch t.Kind {
	case schema.Int, schema.Any:
		return asNumberIfOne(placeholder)
	case schema.Binary:
		return "unhex(substr(" + placeholder + ", 3))"
	default:
		return placeholder
	}
}

// asNumberIfOne does what numeric affinity does: the comparison converts text that is a number.
func asNumberIfOne(expr string) string {
	return fmt.Sprintf("iif(CAST(%[1]s AS NUMERIC) = %[1]s, CAST(%[1]s AS NUMERIC), %[1]s)", expr)
}

// Convert implements sqlgen.Comparing by doing what the column's affinity would.
func (dialect) Convert(expr string, from, to schema.Type) string {
	source, target := affinityOf(from), affinityOf(to)
	switch {
	case source == target, source >= numericAffinity && target >= numericAffinity:
	case target == noAffinity:
		expr = "+" + expr
	case target == textAffinity:
		expr = fmt.Sprintf("iif(typeof(%[1]s) IN ('integer', 'real'), CAST(%[1]s AS TEXT), %[1]s)", expr)
	default:
		expr = asNumberIfOne(expr)
	}
	if from.Collation != to.Collation || to.Collation != "" && source != target {
		return sqlgen.Collated(expr, cmp.Or(to.Collation, "BINARY"))
	}
	return expr
}

// Overflow implements sqlgen.Comparing. SQLite has no lengths or precisions; only affinity loses anything.
func (d dialect) Overflow(expr string, from, to schema.Type) string {
	source, target := affinityOf(from), affinityOf(to)
	var loses []string
	longer := fmt.Sprintf("length(trim(replace(%s, '.', ''), '-0')) > %d", expr, floatDigits)
	switch {
	case source == target, target < numericAffinity, from.Kind.Temporal():
	case from.Kind == schema.Decimal && source == textAffinity:
		return sqlgen.If(from.Precision == 0 || from.Precision > floatDigits, longer)
	case from.Kind == schema.Text && !to.Kind.Temporal():
		loses = append(loses, fmt.Sprintf("CAST(%s AS TEXT) <> %s", asNumberIfOne(expr), expr))
	case source == noAffinity && !to.Kind.Temporal():
		loses = append(loses, fmt.Sprintf("typeof(%s) = 'text' AND typeof(%s) = 'real' AND %s", expr, asNumberIfOne(expr), longer))
	}

	switch {
	case source != target && target == realAffinity && !from.Kind.Temporal():
		loses = append(loses, fmt.Sprintf("(typeof(%[1]s) = 'integer' AND CAST(%[1]s AS REAL) <> %[1]s)", d.Convert(expr, from, to)))
	case from.Kind == schema.Float && target == textAffinity:
		loses = append(loses, fmt.Sprintf("(typeof(%[1]s) = 'real' AND CAST(CAST(%[1]s AS TEXT) AS REAL) <> %[1]s)", expr))
	}
	return sqlgen.Or(loses...)
}

// Differs implements sqlgen.Comparing. Only a column without affinity can hold both 1 and 1.0.
func (d dialect) Differs(a, b string, t schema.Type) string {
	differs := d.Exact(a, t) + " IS NOT " + b
	if affinityOf(t) == noAffinity {
		return sqlgen.Or(differs, "typeof("+a+") <> typeof("+b+")")
	}
	return differs
}

// Exact implements sqlgen.Comparing.
func (dialect) Exact(expr string, t schema.Type) string {
	if t.Kind == schema.Text || t.Kind == schema.Any || t.Collation != "" {
		return sqlgen.Collated(expr, "BINARY")
	}
	return expr
}

// Grouping implements sqlgen.Comparing.
func (d dialect) Grouping(expr string, t schema.Type) []string {
	return sqlgen.NonEmpty([]string{d.Exact(expr, t), sqlgen.If(affinityOf(t) == noAffinity, "typeof("+expr+")")})
}

// AsText implements sqlgen.Source.
func (dialect) AsText(expr string, t schema.Type) string {
	switch t.Kind {
	case schema.Text:
		return expr
	case schema.Binary:
		return "'0x' || lower(hex(" + expr + "))"
	default:
		return sqlgen.Cast(expr, "TEXT")
	}
}

// Scale implements sqlgen.Source.
func (dialect) Scale(t schema.Type) sqlgen.Scale {
	if t.Kind.Dated() {
		return textDates{}
	}
	return sqlgen.IDScale("REAL")
}

// textDates orders ISO text by the instant that it names, whether it has a T, a Z or an offset.
// No index can serve that, so each test is paired with a wider one on the text itself: no spelling
// of an instant sorts before the day that it was 15 hours earlier, or later than the next day.
type textDates struct{}

// Compare lets text that is no date pass a lower bound, so that its row is loaded rather than lost.
func (s textDates) Compare(column, operator, bound string) string {
	earliest := "ifnull(date(" + bound + ", '-15 hours'), '')"
	exact := s.Sortable(column) + " " + operator + " " + bound
	if strings.HasPrefix(operator, ">") {
		return column + " >= " + earliest + "\n  AND ifnull(" + exact + ",\n    NOT (" + s.Junk(column) + "))"
	}
	return column + " < ifnull(date(" + bound + ", '+2 days'), '~')\n  AND " + sqlgen.Or(column+" < "+earliest, exact)
}

// seconds is the one reading of a stored date: in UTC, or NULL. SQLite takes an offset only as
// +05:30, so +05, +0530 and UTC are respelt for it. It would also read a bare time or number.
func seconds(expr string) string {
	return fmt.Sprintf("iif(substr(%[1]s, 5, 1) = '-', coalesce(datetime(%[1]s), datetime(%[1]s || ':00'),\n"+
		"    datetime(substr(%[1]s, 1, length(%[1]s) - 2) || ':' || substr(%[1]s, -2)),\n"+
		"    datetime(replace(replace(%[1]s, ' +0000', ''), 'UTC', ''))), NULL)", expr)
}

// Sortable keeps the fraction apart, because SQLite's own functions stop at milliseconds.
func (textDates) Sortable(expr string) string {
	return seconds(expr) + fmt.Sprintf("\n    || iif(instr(%[1]s, '.'), rtrim(substr(printf('%%.9f', substr(%[1]s, instr(%[1]s, '.'), 10)), 2), '0.'), '')", expr)
}

func (textDates) Readable(column string) string { return seconds(column) + " IS NOT NULL" }

// Junk is what sorts before the dates of this century, and starts with no year: numbers, empty text,
// 0000-00-00 and 12/24/2026. Other text that is no date sorts into the window.
func (textDates) Junk(column string) string {
	return fmt.Sprintf("%[1]s < '2000-' AND (%[1]s < '0001-' OR %[1]s NOT GLOB '[0-9][0-9][0-9][0-9]-*')", column)
}

func (textDates) BeforeOpenTransactions(string) string { return "" }

func (textDates) Number(expr string) string { return "julianday(" + expr + ")" }

func (textDates) Extremes() (lowest, highest string) { return "", "~" }
