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
		} else if from.Native == to.Native && from.Collation == to.Collation && (to.Collation != "" || d.platform != Fabric) {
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

// uncollated drops the COLLATE that Convert gave to Unicode text, for a place that has no use for it.
func uncollated(converted string, t schema.Type) string {
	cast := " AS " + t.Native + ")"
	if value, found := strings.CutSuffix(converted, " COLLATE "+collation(t)+cast); found && oneOf(t, "nchar nvarchar") {
		return value + cast
	}
	return converted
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
		original, converted = d.Exact(original, to), d.Exact(converted, to)
		return sqlgen.Or(original+" <> "+converted, sqlgen.If(!oneOf(to, "char nchar"), lengthsDiffer(original, converted)))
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
	b = uncollated(b, t)
	// The collation that one side names holds for both.
	x, y := d.comparable(a, t), d.Exact(b, t)
	switch {
	case oneOf(t, "char varchar nchar nvarchar text ntext"):
		return sqlgen.Or(x+" <> "+y, lengthsDiffer(a, b))
	case oneOf(t, "varbinary"):
		// Either side may be a rowversion that is read as bytes.
		return sqlgen.Or(a+" <> "+b, lengthsDiffer(sqlgen.Cast(a, t.Native), sqlgen.Cast(b, t.Native)))
	case t.Kind == schema.Text || t.Kind == schema.Binary || t.Kind == schema.Other:
		return sqlgen.Or(x+" <> "+y, lengthsDiffer(x, d.comparable(b, t)))
	}
	offsets := sqlgen.If(t.Kind == schema.TimestampTZ, fmt.Sprintf("DATEPART(tzoffset, %s) <> DATEPART(tzoffset, %s)", a, b))
	return sqlgen.Or(a+" <> "+b, offsets, a+" IS NULL AND "+b+" IS NOT NULL", a+" IS NOT NULL AND "+b+" IS NULL")
}

// Grouping implements sqlgen.Comparing.
func (d dialect) Grouping(expr string, t schema.Type) []string {
	switch exact := d.Exact(expr, t); t.Kind {
	case schema.Text, schema.Binary, schema.Other:
		return []string{exact, "DATALENGTH(" + d.comparable(expr, t) + ")"}
	case schema.TimestampTZ:
		return []string{exact, "DATEPART(tzoffset, " + expr + ")"}
	default:
		return []string{exact}
	}
}

// lengthsDiffer also holds where just one value is NULL.
func lengthsDiffer(a, b string) string {
	return "ISNULL(DATALENGTH(" + a + "), -1) <> ISNULL(DATALENGTH(" + b + "), -1)"
}

// Abridged implements sqlgen.NarrowSort. Of the server's 8,060 bytes it leaves some for the key and
// the watermark. A value that is long, or comes too late, is represented by its start and a checksum.
func (d dialect) Abridged(values []string, types []schema.Type) (order []string) {
	const room, perValue, start = 6000, 8, 128
	size := func(t schema.Type) int {
		switch {
		case t.Kind != schema.Text && t.Kind != schema.Binary && t.Kind != schema.Other:
			return 17
		case t.Length == 0:
			return room
		default:
			return 2 * t.Length
		}
	}
	left := room - perValue*len(values)
	whole := left
	for _, t := range types {
		whole -= size(t)
	}
	if whole >= 0 {
		return nil
	}
	for i, t := range types {
		value, long := d.Exact(values[i], t), size(t) > 2*start
		switch left -= min(size(t), 2*start); {
		case left < 0:
			order = append(order, "CHECKSUM("+value+") DESC")
		case long:
			order = append(order, fmt.Sprintf("SUBSTRING(%[1]s, 1, %[2]d) DESC, CHECKSUM(%[1]s) DESC", value, start))
		default:
			order = append(order, value+" DESC")
		}
	}
	return order
}

// Exact implements sqlgen.Comparing.
func (d dialect) Exact(expr string, t schema.Type) string {
	return sqlgen.Collated(d.comparable(expr, t), sqlgen.If(t.Kind == schema.Text, binaryCollation+sqlgen.If(d.platform == Fabric, "_UTF8")))
}

// comparable gives a value a type that can be compared, and that holds every character if it is text.
func (d dialect) comparable(expr string, t schema.Type) string {
	switch {
	case oneOf(t, "char varchar nchar") && d.platform != Fabric:
		// A max type would be several times slower to compare.
		return sqlgen.Cast(expr, d.text(t).Native)
	case t.Kind == schema.Text:
		return d.AsText(expr, t)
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
