package tsql

import (
	"cmp"
	"fmt"
	"strings"

	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
)

const binaryCollation = "Latin1_General_100_BIN2"

// Bound implements sqlgen.Source. A value of a type that outranks the column's would convert the
// column instead, which loses its index and, for datetime, its equality.
func (dialect) Bound(placeholder string, t schema.Type) string {
	switch {
	case t.Kind == schema.Int:
		return sqlgen.Cast(placeholder, "bigint")
	case t.Kind == schema.Decimal && t.Scale == 0:
		return sqlgen.Cast(placeholder, "decimal(38,0)")
	case t.Kind == schema.RowVersion:
		// A look-back can lead below zero, and a negative number's bytes sort after every version.
		number := sqlgen.Cast(placeholder, "bigint")
		return sqlgen.Cast("CASE WHEN "+number+" < 0 THEN 0 ELSE "+number+" END", "binary(8)")
	case t.Kind == schema.Text:
		return placeholder
	case t.Kind == schema.Binary:
		return "CONVERT(varbinary(max), " + placeholder + ", 1)"
	case oneOf(t, "datetime smalldatetime"):
		return sqlgen.Cast("CONVERT(datetime2(7), "+placeholder+", 121)", t.Native)
	case t.Kind.Dated():
		return "CONVERT(" + t.Native + ", " + placeholder + ", 121)"
	default:
		return sqlgen.Cast(placeholder, t.Native)
	}
}

func collation(t schema.Type) string { return cmp.Or(t.Collation, "DATABASE_DEFAULT") }

// Convert implements sqlgen.Comparing. It never fails, so that Overflow can name the row.
func (d dialect) Convert(expr string, from, to schema.Type) string {
	switch {
	case to.CaseInsensitive:
		if !from.CaseInsensitive || oneOf(from, "text ntext") {
			expr = d.AsText(expr, from)
		} else if from.Native == to.Native && from.Collation == to.Collation {
			return expr
		}
		// The code page of a cast is that of its operand, so the collation comes first.
		if from.Collation != to.Collation && inCodePage(from) && d.platform != Fabric {
			expr = sqlgen.Cast(expr, "nvarchar(max)")
		}
		return sqlgen.Cast(sqlgen.Collated(expr, collation(to)), to.Native)
	case from.Native == to.Native, from.Kind.Exact() && to.Kind.Exact():
		return expr
	case d.narrows(from, to) && to.Kind != schema.Other:
		return tryCast(expr, from, to)
	default:
		return sqlgen.Cast(expr, to.Native)
	}
}

// tryCast takes text to the older date types by way of datetime2. By themselves they would read
// 2025-01-02 as 1 February for a login whose language puts the day first.
func tryCast(expr string, from, to schema.Type) string {
	if from.Kind == schema.Text && oneOf(to, "datetime smalldatetime") {
		expr = "TRY_CAST(" + expr + " AS datetime2(7))"
	}
	return "TRY_CAST(" + expr + " AS " + to.Native + ")"
}

func (d dialect) narrows(from, to schema.Type) bool {
	switch {
	case from.Native == to.Native && from.Collation == to.Collation, oneOf(to, clrTypes):
		return false
	case from.Kind == schema.Text && d.platform != Fabric && inCodePage(to) && (!inCodePage(from) || from.Collation != to.Collation):
		return true
	case oneOf(to, "datetime smalldatetime") && from.Native != to.Native, oneOf(to, "money smallmoney") && from.Native != to.Native:
		return true
	default:
		return schema.Narrows(from, to)
	}
}

// Overflow implements sqlgen.Comparing.
func (d dialect) Overflow(expr string, from, to schema.Type) string {
	if !d.narrows(from, to) {
		return ""
	}
	if to.Kind == schema.Text {
		original, converted := d.AsText(expr, from), d.Convert(expr, from, to)
		to.Length = 0 // The original is compared whole.
		if oneOf(to, "char nchar") {
			return d.Exact(original, to) + " <> " + d.Exact(converted, to)
		}
		return d.Differs(original, converted, to)
	}
	converted := tryCast(expr, from, to)
	var changed string
	switch {
	case from.Kind == schema.Text && to.Kind.Numeric():
		changed = "TRY_CAST(" + expr + " AS float) <> " + sqlgen.Cast(converted, "float")
		if to.Kind == schema.Decimal {
			// A float has fifteen digits, so the later ones are compared as a decimal with all that are left.
			changed = sqlgen.Or(changed, fmt.Sprintf("TRY_CAST(%s AS decimal(38,%d)) <> %s", expr, 38-to.Precision+to.Scale, converted))
		}
	case from.Kind == schema.Text && to.Kind == schema.TimestampTZ:
		changed = "TRY_CAST(" + expr + " AS datetimeoffset(7)) <> " + converted
	case from.Kind == schema.Text && to.Kind.Dated():
		stored := sqlgen.Cast(converted, "datetime2(7)")
		if oneOf(to, "datetime") {
			stored = sqlgen.Cast(converted, "datetime2(3)")
		}
		// These types drop an offset without a word.
		changed = sqlgen.Or("TRY_CAST("+expr+" AS datetime2(7)) <> "+stored, "DATEPART(tzoffset, TRY_CAST("+expr+" AS datetimeoffset(7))) <> 0")
	case from.Kind == schema.Text && to.Kind == schema.Time:
		changed = sqlgen.Or("TRY_CAST("+expr+" AS time(7)) <> "+converted, expr+" LIKE '%-%'", expr+" LIKE '%+%'")
	case from.Kind == schema.Text && to.Kind == schema.Bool:
		changed = "TRY_CAST(" + expr + " AS float) NOT IN (0, 1)"
	case from.Kind == schema.Text && to.Kind == schema.UUID:
		changed = "LEN(REPLACE(REPLACE(" + expr + ", '{', ''), '}', '')) > 36"
	case from.Kind == schema.Text:
		changed = sqlgen.If(to.Length > 0, fmt.Sprintf("DATALENGTH(%s) > %d", expr, to.Length))
	case oneOf(to, "datetime"):
		// A datetime widens to thirds of a millisecond, but stands for the millisecond that it prints.
		changed = expr + " <> " + sqlgen.Cast(converted, "datetime2(3)")
	default:
		changed = d.Differs(expr, "TRY_CAST("+converted+" AS "+from.Native+")", from)
	}
	// A cast takes blank text for zero, or for the first day of 1900.
	blank := sqlgen.If(from.Kind == schema.Text && to.Kind != schema.Binary, "LEN("+d.AsText(expr, from)+") = 0")
	return "(" + sqlgen.And(expr+" IS NOT NULL", sqlgen.Or(converted+" IS NULL", changed, blank)) + ")"
}

// CutToMicroseconds implements sqlgen.Microseconds.
func (dialect) CutToMicroseconds(expr string, t schema.Type) (string, schema.Type) {
	t = TypeOf(t.Base, 0, 0, 6, "")
	return sqlgen.Cast(fmt.Sprintf("DATEADD(nanosecond, -(DATEPART(nanosecond, %[1]s) %% 1000), %[1]s)", expr), t.Native), t
}

// Differs implements sqlgen.Comparing without IS DISTINCT FROM, which came in 2022. Equality ignores
// trailing blanks, trailing zero bytes and offsets, so those are compared apart.
func (d dialect) Differs(a, b string, t schema.Type) string {
	x, y := d.Exact(a, t), d.Exact(b, t)
	var hidden string
	switch {
	case oneOf(t, "varbinary"):
		// Either side may be a rowversion that is read as bytes.
		hidden = fmt.Sprintf("DATALENGTH(%s) <> DATALENGTH(%s)", sqlgen.Cast(a, t.Native), sqlgen.Cast(b, t.Native))
	case t.Kind == schema.Text || t.Kind == schema.Binary || t.Kind == schema.Other:
		hidden = fmt.Sprintf("DATALENGTH(%s) <> DATALENGTH(%s)", x, y)
	case t.Kind == schema.TimestampTZ:
		hidden = fmt.Sprintf("DATEPART(tzoffset, %s) <> DATEPART(tzoffset, %s)", a, b)
	}
	return sqlgen.Or(x+" <> "+y, hidden, a+" IS NULL AND "+b+" IS NOT NULL", a+" IS NOT NULL AND "+b+" IS NULL")
}

// Exact implements sqlgen.Comparing.
func (d dialect) Exact(expr string, t schema.Type) string {
	switch {
	case t.Kind == schema.Text && d.platform == Fabric:
		return sqlgen.Collated(d.AsText(expr, t), binaryCollation+"_UTF8")
	case oneOf(t, "char varchar nchar"):
		// A max type would be several times slower to compare.
		return sqlgen.Collated(sqlgen.Cast(expr, d.text(t).Native), binaryCollation)
	case t.Kind == schema.Text:
		return sqlgen.Collated(d.AsText(expr, t), binaryCollation)
	case oneOf(t, "image "+clrTypes):
		return sqlgen.Cast(expr, "varbinary(max)")
	default:
		return expr
	}
}

// AsText implements sqlgen.Source.
func (d dialect) AsText(expr string, t schema.Type) string {
	text := d.text(schema.Type{}).Base
	switch {
	case t.Kind == schema.Text && t.Base == text:
		return expr
	case t.Kind.Temporal():
		return "CONVERT(" + text + "(40), " + expr + ", 121)"
	case t.Kind == schema.Binary:
		return "CONVERT(" + text + "(max), " + expr + ", 1)"
	case t.Kind == schema.Float:
		return "CONVERT(" + text + "(40), " + expr + ", 3)"
	case oneOf(t, "money smallmoney"):
		// As money it would be rounded to cents.
		return sqlgen.Cast(sqlgen.Cast(expr, "decimal(19,4)"), text+"(40)")
	default:
		return sqlgen.Cast(expr, text+"(max)")
	}
}

// Scale implements sqlgen.Source.
func (d dialect) Scale(t schema.Type) sqlgen.Scale {
	scale := sqlgen.IDScale("float")
	switch {
	case t.Kind == schema.RowVersion:
		scale.Lowest = "0"
		return rowVersions{sqlgen.WideIDs{NativeScale: scale}}
	case t.Kind == schema.Decimal:
		return sqlgen.WideIDs{NativeScale: scale}
	case t.Kind.Dated():
		scale.Lowest, scale.Highest = calendarExtremes(t)
		scale.AsNumber = func(expr string) string {
			if t.Kind == schema.TimestampTZ {
				expr = InUTC(expr)
			}
			return sqlgen.Cast(d.millis(sqlgen.Cast("'1970-01-01'", "datetime2(3)"), sqlgen.Cast(expr, "datetime2(3)")), "float")
		}
	}
	return scale
}

// InUTC gives an instant the offset zero.
func InUTC(instant string) string { return "SWITCHOFFSET(" + instant + ", '+00:00')" }

func calendarExtremes(t schema.Type) (lowest, highest string) {
	switch t.Base {
	case "date":
		return "0001-01-01", "9999-12-31"
	case "smalldatetime":
		return "1900-01-01 00:00:00", "2079-06-06 23:59:00"
	case "datetime":
		return "1753-01-01 00:00:00", "9999-12-31 23:59:59.997"
	default:
		return "0001-01-01 00:00:00", strings.TrimSuffix("9999-12-31 23:59:59."+strings.Repeat("9", t.Scale), ".")
	}
}

// rowVersions are handled as the numbers that they are.
type rowVersions struct{ sqlgen.WideIDs }

func (rowVersions) BeforeOpenTransactions(column string) string {
	return column + " < MIN_ACTIVE_ROWVERSION()"
}
