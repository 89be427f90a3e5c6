package tsql

import (
	"fmt"
	"strings"

	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
)

// TypeOf describes a system type. The length is in characters, or bytes for binary; zero is max.
func TypeOf(base string, length, precision, scale int, collation string) schema.Type {
	t := schema.Type{Family: schema.TSQL, Native: base, Base: base}
	switch base {
	case "bit":
		t.Kind = schema.Bool
	case "tinyint", "smallint", "int", "bigint":
		t.Kind, t.Bits = schema.Int, integerBits(base)
	case "decimal", "numeric":
		t.Kind, t.Precision, t.Scale, t.Native = schema.Decimal, precision, scale, fmt.Sprintf("decimal(%d,%d)", precision, scale)
	case "money":
		t.Kind, t.Precision, t.Scale = schema.Decimal, 19, 4
	case "smallmoney":
		t.Kind, t.Precision, t.Scale = schema.Decimal, 10, 4
	case "real":
		t.Kind, t.Bits = schema.Float, 32
	case "float":
		t.Kind, t.Bits = schema.Float, 64
	case "char", "varchar", "nchar", "nvarchar":
		t.Kind, t.Length, t.Native, t.Collation, t.CaseInsensitive = schema.Text, length, sized(base, length), collation, true
	case "text", "ntext":
		t.Kind, t.Collation, t.CaseInsensitive = schema.Text, collation, true
	case "xml", "json":
		t.Kind, t.NeedsCast = schema.Text, base == "json"
	case "binary", "varbinary":
		t.Kind, t.Length, t.Native = schema.Binary, length, sized(base, length)
	case "image":
		t.Kind = schema.Binary
	case "uniqueidentifier":
		t.Kind = schema.UUID
	case "rowversion":
		t.Kind, t.Length = schema.RowVersion, 8
	case "date":
		t.Kind = schema.Date
	case "smalldatetime":
		t.Kind = schema.Timestamp
	case "datetime":
		t.Kind, t.Scale = schema.Timestamp, 3
	case "time", "datetime2", "datetimeoffset":
		t.Kind, t.Scale, t.Native = scaledKind(base), scale, fmt.Sprintf("%s(%d)", base, scale)
	}
	t.IgnoresCase = t.CaseInsensitive && strings.Contains(strings.ToUpper(collation), "_CI_")
	return t
}

func integerBits(base string) int {
	switch base {
	case "tinyint":
		return 8
	case "smallint":
		return 16
	case "int":
		return 32
	default:
		return 64
	}
}

func scaledKind(base string) schema.Kind {
	switch base {
	case "time":
		return schema.Time
	case "datetime2":
		return schema.Timestamp
	default:
		return schema.TimestampTZ
	}
}

func sized(base string, length int) string {
	if length == 0 {
		return base + "(max)"
	}
	return fmt.Sprintf("%s(%d)", base, length)
}

func plain(base string) schema.Type { return TypeOf(base, 0, 0, 0, "") }

func oneOf(t schema.Type, bases string) bool {
	return t.Family == schema.TSQL && strings.Contains(" "+bases+" ", " "+t.Base+" ")
}

// inCodePage reports whether a type holds only the characters of its collation's code page.
func inCodePage(t schema.Type) bool {
	return oneOf(t, "char varchar text") && !strings.HasSuffix(strings.ToUpper(t.Collation), "_UTF8")
}

// The system types that are written in .NET, and travel as bytes.
const clrTypes = "hierarchyid geometry geography"

// The limits of the types that are not max, and of a clustered key.
const (
	maxBytes    = 8000
	maxKeyBytes = 900
)

// Map implements sqlgen.Source.
func (d dialect) Map(t schema.Type) (schema.Type, bool) {
	if t.Family == schema.TSQL && t.Kind != schema.RowVersion && d.has(t) {
		return t, t.Kind != schema.Other || oneOf(t, clrTypes)
	}
	switch t.Kind {
	case schema.Bool:
		return plain("bit"), true
	case schema.Int:
		return plain(integerBase(t.Bits)), true
	case schema.Decimal:
		return TypeOf("decimal", 0, t.Precision, t.Scale, ""), t.Precision > 0 && t.Precision <= 38 && t.Scale >= 0 && t.Scale <= t.Precision
	case schema.Float:
		if t.Bits == 32 {
			return plain("real"), true
		}
		return plain("float"), true
	case schema.Text, schema.JSON:
		return d.text(t), true
	case schema.Binary, schema.RowVersion:
		return TypeOf("varbinary", atMost(t.Length, maxBytes), 0, 0, ""), true
	case schema.UUID:
		return plain("uniqueidentifier"), true
	case schema.Date:
		return plain("date"), true
	case schema.Time:
		return d.scaled("time", t), true
	case schema.Timestamp:
		return d.scaled("datetime2", t), true
	case schema.TimestampTZ:
		if d.platform == Fabric {
			return d.scaled("datetime2", t), true
		}
		return d.scaled("datetimeoffset", t), true
	default:
		return plain("sql_variant"), false
	}
}

// has reports whether the platform's tables can have a column of this T-SQL type.
func (d dialect) has(t schema.Type) bool {
	switch d.platform {
	case Fabric:
		return oneOf(t, "bit smallint int bigint decimal numeric real float date varbinary uniqueidentifier") ||
			oneOf(t, "time datetime2") && t.Scale <= 6 || oneOf(t, "char varchar") && fabricCollation(t.Collation)
	case Synapse:
		newer := strings.HasSuffix(strings.ToUpper(t.Collation), "_UTF8") || strings.Contains(t.Collation, "_140_")
		return t.Kind != schema.Other && !oneOf(t, "xml json text ntext image") && !newer
	default:
		return t.Base != "json"
	}
}

// fabricCollation reports whether a Fabric table can have a collation.
func fabricCollation(name string) bool {
	return strings.EqualFold(name, binaryCollation+"_UTF8") || strings.EqualFold(name, "Latin1_General_100_CI_AS_KS_WS_SC_UTF8")
}

func integerBase(bits int) string {
	switch {
	case bits <= 16:
		return "smallint"
	case bits <= 32:
		return "int"
	default:
		return "bigint"
	}
}

// atMost turns a length past the limit into max.
func atMost(length, limit int) int {
	if length > limit {
		return 0
	}
	return length
}

// text sizes a column for t's characters. Outside T-SQL one may take two UTF-16 units, and Fabric
// counts the bytes of UTF-8.
func (d dialect) text(t schema.Type) schema.Type {
	units, bytes := t.Length, 3*t.Length
	if t.Family != schema.TSQL && t.Family != "" {
		units, bytes = 2*t.Length, 4*t.Length
	}
	if d.platform == Fabric {
		return TypeOf("varchar", atMost(bytes, maxBytes), 0, 0, "")
	}
	return TypeOf("nvarchar", atMost(units, maxBytes/2), 0, 0, "")
}

func (d dialect) scaled(base string, t schema.Type) schema.Type {
	most := 7
	if d.platform == Fabric {
		most = 6
	}
	return TypeOf(base, 0, 0, min(t.Scale, most), "")
}

// KeyType implements sqlgen.Definitions.
func (d dialect) KeyType(t schema.Type, n int, strict bool) schema.Type {
	if t.Kind != schema.Text && t.Kind != schema.Binary {
		return t
	}
	base, length, most := t.Base, t.Length, maxKeyBytes/n
	if strings.HasPrefix(base, "n") {
		most /= 2
	}
	if length == 0 {
		length = most
	}
	collation := t.Collation
	if strict && d.platform != Fabric {
		collation = binaryCollation
	}
	return TypeOf(base, length, 0, 0, collation)
}

// Landing implements sqlgen.Definitions. The driver sends UTF-8 to a varchar whatever its code page, and
// cannot be trusted with the older and the .NET types.
func (d dialect) Landing(t schema.Type) schema.Type {
	switch {
	case t.Kind == schema.Text && d.platform != Fabric && !oneOf(t, "nchar nvarchar"):
		return TypeOf("nvarchar", atMost(t.Length, maxBytes/2), 0, 0, t.Collation)
	case oneOf(t, "image "+clrTypes):
		return plain("varbinary")
	default:
		return t
	}
}

// Portable implements sqlgen.Source. The server converts a code page, since the driver does not know all of each.
func (d dialect) Portable(expr string, t schema.Type) (string, schema.Type) {
	switch {
	case inCodePage(t) && d.platform != Fabric:
		return sqlgen.Cast(expr, d.text(t).Native), t
	case oneOf(t, "xml json"):
		return "CAST(" + expr + " AS nvarchar(max))", t
	case oneOf(t, clrTypes):
		return "CAST(" + expr + " AS varbinary(max))", t
	default:
		return expr, t
	}
}
