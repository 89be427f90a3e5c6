package postgres

import (
	"fmt"

	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
)

// Hasher implements sqlgen.Source.
func (dialect) Hasher(other schema.Family, _ string) sqlgen.Hasher {
	return hasher{alike: other == schema.Postgres}
}

// hasher uses the server's own hash functions if the other database is alike, since they are several times faster than SHA-256.
type hasher struct {
	dialect
	alike bool
}

func (hasher) HashesText() bool { return true }

func (hasher) Sum(hash string) string { return "SUM(" + hash + ")" }

// Hash takes the bytes of the values, because the hashes of the types overlook differences, such as the sign of a numeric.
func (h hasher) Hash(values []sqlgen.Hashed) string {
	spellings := sqlgen.Each(values, h.spell)
	switch first := values[0]; {
	case !h.alike:
		return digest("convert_to(" + h.Concat(sqlgen.CommaSeparated(spellings)...) + ", 'UTF8')")
	case len(values) == 1 && first.As == schema.Int:
		// The function folds a number into 32 bits, so the upper half is the seed too.
		return fmt.Sprintf("COALESCE(hashint8extended(%s, %[1]s >> 32), 1)", spellings[0])
	default:
		return "hash_array_extended(ARRAY[record_send(ROW(" + sqlgen.List(spellings) + "))], 0)"
	}
}

func digest(bytes string) string {
	return fmt.Sprintf("('x' || encode(substr(sha256(%s), 1, %d), 'hex'))::bit(%d)::bigint", bytes, sqlgen.HashBytes, 8*sqlgen.HashBytes)
}

func (h hasher) spell(v sqlgen.Hashed) string {
	text := func(expr string) string { return sqlgen.Cast(expr, "text") }
	x := v.Expr
	if v.Type.Kind == schema.Bool && v.As != schema.Other {
		x = sqlgen.Cast(x, "integer")
	}
	switch {
	case v.As == schema.Other:
		return sqlgen.Cast(x, v.Type.Native)
	case v.As == schema.Int && h.alike:
		return sqlgen.Cast(x, "bigint")
	case v.As == schema.Float:
		return text(digest("float8send(" + sqlgen.Cast(x, "float8") + ")"))
	case v.As == schema.Binary:
		return text(digest(x))
	case v.As == schema.Text && !h.alike:
		if v.Type.Base == "bpchar" {
			x = "textin(bpcharout(" + x + "))" // A cast would drop the blanks, which a copy keeps.
		}
		return text(digest("convert_to(" + text(x) + ", 'UTF8')"))
	case v.As.Temporal() && v.As != schema.Date:
		if v.As == schema.TimestampTZ {
			x = "(" + x + " AT TIME ZONE 'UTC')"
		}
		// Infinity has no fraction.
		nanoseconds := "COALESCE(" + sqlgen.Cast("date_part('microseconds', "+x+")", "bigint") + " % 1000000 * 1000, 0)"
		return text("date_trunc('second', "+x+")") + " || ' ' || " + nanoseconds + sqlgen.If(v.As == schema.TimestampTZ, " || ' 0'")
	default:
		return text(x)
	}
}
