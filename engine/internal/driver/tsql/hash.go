package tsql

import (
	"fmt"

	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
)

// UTF8Collation implements sqlgen.UTF8Collations. SQL Server has had such collations since 2019, and a dedicated pool has none.
func (d dialect) UTF8Collation() string {
	const named = "'" + binaryCollation + "_UTF8'"
	switch d.platform {
	case Synapse:
		return ""
	case Fabric:
		return "SELECT " + named
	default:
		return "SELECT CASE WHEN COLLATIONPROPERTY(" + named + ", 'CodePage') = 65001 THEN " + named +
			"\n  WHEN DATALENGTH(CAST(N'€' AS varchar(4))) = 3 THEN 'DATABASE_DEFAULT' END"
	}
}

// Hasher implements sqlgen.Source.
func (d dialect) Hasher(other schema.Family, utf8Collation string) sqlgen.Hasher {
	return hasher{dialect: d, alike: other == schema.TSQL, utf8Collation: utf8Collation}
}

// hasher takes text as UTF-16 if the other database is alike, which every version can.
type hasher struct {
	dialect
	alike         bool
	utf8Collation string
}

func (h hasher) HashesText() bool { return h.alike || h.utf8Collation != "" }

func (hasher) Sum(hash string) string { return "SUM(" + sqlgen.Cast(hash, "decimal(38,0)") + ")" }

func (h hasher) Hash(values []sqlgen.Hashed) string {
	parts := sqlgen.CommaSeparated(sqlgen.Each(values, h.spell))
	// Without a max type, the text would be cut short.
	if len(values)*longestSpelling > maxBytes {
		parts[0] = sqlgen.Cast(parts[0], "varchar(max)")
	}
	return digest(h.Concat(parts...))
}

const longestSpelling = 50

func short(expr string) string { return sqlgen.Cast(expr, fmt.Sprintf("varchar(%d)", longestSpelling)) }

func digest(bytes string) string {
	return sqlgen.Cast(fmt.Sprintf("SUBSTRING(HASHBYTES('SHA2_256', %s), 1, %d)", bytes, sqlgen.HashBytes), "bigint")
}

func (h hasher) spell(v sqlgen.Hashed) string {
	switch x := v.Expr; {
	case v.As == schema.Text:
		if v.Type.Kind == schema.UUID {
			x = "LOWER(" + short(x) + ")"
		}
		if x = sqlgen.Cast(x, "nvarchar(max)"); !h.alike {
			x = sqlgen.Cast(sqlgen.Collated(x, h.utf8Collation), "varchar(max)")
		}
		return short(digest(x))
	case v.As == schema.UUID:
		return "LOWER(" + short(x) + ")"
	case v.As == schema.Binary:
		return short(digest(sqlgen.Cast(x, "varbinary(max)")))
	case v.As == schema.Float:
		return short(digest(sqlgen.Cast(sqlgen.Cast(x, "float"), "binary(8)")))
	case v.As.Temporal():
		return spellTime(v)
	case oneOf(v.Type, "money smallmoney"):
		return short(sqlgen.Cast(x, "decimal(19,4)"))
	default:
		return short(x)
	}
}

func spellTime(v sqlgen.Hashed) string {
	x, length, offset := v.Expr, len("2026-02-01 14:30:00"), ""
	switch v.As {
	case schema.Date:
		return "CONVERT(varchar(10), " + x + ", 121)"
	case schema.Time:
		length = len("14:30:00")
	case schema.TimestampTZ:
		if x, offset = InUTC(x), " + ' 0'"; !v.NoOffset {
			offset = " + ' ' + " + short("DATEPART(tzoffset, "+v.Expr+")")
		}
	}
	nanoseconds := "DATEPART(nanosecond, " + v.Expr + ")"
	if oneOf(v.Type, "datetime") {
		// It stands for the millisecond that it prints.
		nanoseconds = "DATEPART(millisecond, " + x + ") * 1000000"
	} else if v.Scale < v.Type.Scale {
		nanoseconds += " / 1000 * 1000"
	}
	return fmt.Sprintf("CONVERT(varchar(%d), %s, 121) + ' ' + %s%s", length, x, short(nanoseconds), offset)
}
