package postgres

import (
	"cmp"
	"fmt"

	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
)

func plainText(t schema.Type) bool { return t.Base == "text" || t.Base == "varchar" }

// Bound implements sqlgen.Source. It leaves out lengths and precisions, to which a cast would cut.
func (dialect) Bound(placeholder string, t schema.Type) string {
	switch {
	case t.Kind == schema.Int:
		return sqlgen.Cast(placeholder, "bigint")
	case t.Kind == schema.Binary:
		return "decode(substr(" + placeholder + ", 3), 'hex')"
	case t.Kind == schema.Decimal || t.Kind.Dated() || plainText(t) || t.Base == "bpchar":
		return sqlgen.Cast(placeholder, t.Base)
	default:
		return sqlgen.Cast(placeholder, t.Native)
	}
}

// Convert implements sqlgen.Comparing. Numbers and text are left as wide as they come, so that a value
// that is too large reaches Overflow, which can name its row.
func (d dialect) Convert(expr string, from, to schema.Type) string {
	switch {
	case from.Native == to.Native, from.Kind.Exact() && to.Kind.Exact(), plainText(from) && plainText(to):
	case from.Kind == schema.Bool && to.Kind.Numeric():
		expr = sqlgen.Cast(expr, "integer")
	case from.Kind.Numeric() && to.Kind == schema.Bool:
		expr = "(" + expr + " <> 0)"
	case to.Kind.Exact():
		// A float's text has all its digits; a direct cast keeps fifteen.
		expr = sqlgen.Cast(d.AsText(expr, from), "numeric")
	default:
		expr = sqlgen.Cast(expr, to.Native)
	}
	if from.Collation != to.Collation && (to.Collation != "" || plainText(to) || to.Base == "bpchar") {
		return sqlgen.Collated(expr, cmp.Or(to.Collation, `"default"`))
	}
	return expr
}

// Overflow implements sqlgen.Comparing.
func (d dialect) Overflow(expr string, from, to schema.Type) string {
	if !schema.Narrows(from, to) {
		return ""
	}
	converted := d.Convert(expr, from, to)
	switch {
	case to.Kind == schema.Text:
		return fmt.Sprintf("char_length(%s) > %d", d.AsText(expr, from), to.Length)
	case to.Kind == schema.Int:
		return fmt.Sprintf("(%[1]s NOT BETWEEN %[2]d AND %[3]d OR %[1]s %% 1 <> 0)", converted, int64(-1)<<(to.Bits-1), uint64(1)<<(to.Bits-1)-1)
	case to.Kind == schema.Decimal && to.Precision == 0:
		return ""
	case to.Kind == schema.Decimal:
		number := sqlgen.Cast(converted, "numeric")
		return fmt.Sprintf("(%[1]s <> round(%[1]s, %[2]d) OR abs(%[1]s) >= 1e%[3]d AND %[1]s <> 'NaN')", number, to.Scale, to.Precision-to.Scale)
	case to.Kind == schema.Bool && from.Kind.Numeric():
		return expr + " NOT IN (0, 1)"
	case from.Kind == schema.Text && to.Kind.Dated():
		return sqlgen.Cast(expr, "timestamptz") + " <> " + converted
	case from.Kind == schema.Text || from.Kind == schema.JSON:
		// Text has many spellings of one value; the cast itself refuses the others.
		return "(" + expr + " IS NOT NULL AND " + converted + " IS NULL)"
	default:
		return d.Differs(expr, sqlgen.Cast(converted, from.Native), from)
	}
}

// Differs implements sqlgen.Comparing.
func (d dialect) Differs(a, b string, t schema.Type) string {
	return d.Exact(a, t) + " IS DISTINCT FROM " + d.Exact(b, t)
}

// Exact implements sqlgen.Comparing. Many types have no equality (json), or one that overlooks a change
// (1.0 and 1.00, a day and 24 hours); those compare as text.
func (d dialect) Exact(expr string, t schema.Type) string {
	switch {
	case t.Kind.Temporal(), t.Kind == schema.Int, t.Kind == schema.Bool, t.Kind == schema.UUID, t.Kind == schema.Binary,
		t.Kind == schema.Decimal && t.Precision > 0:
		return expr
	default:
		return sqlgen.Collated(d.AsText(expr, t), `"C"`)
	}
}

// AsText implements sqlgen.Source.
func (dialect) AsText(expr string, t schema.Type) string {
	if plainText(t) {
		return expr
	}
	return sqlgen.Cast(expr, "text")
}

// Scale implements sqlgen.Source.
func (dialect) Scale(t schema.Type) sqlgen.Scale {
	switch {
	case t.Kind.Dated():
		return sqlgen.NativeScale{Lowest: "-infinity", Highest: "infinity", AsNumber: func(expr string) string {
			return sqlgen.Cast("EXTRACT(EPOCH FROM "+expr+")", "float8")
		}}
	case t.Kind == schema.Decimal:
		return sqlgen.WideIDs{NativeScale: sqlgen.IDScale("float8")}
	default:
		return sqlgen.IDScale("float8")
	}
}
