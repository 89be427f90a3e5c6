package postgres

import (
	"fmt"
	"strings"

	"tidemark/engine/internal/schema"
)

// catalogType is a row of pg_type with a column's modifier, domains resolved.
type catalogType struct {
	OID      uint32 `json:"oid"`
	Name     string `json:"name"`
	Native   string `json:"native"`
	Modifier int    `json:"modifier"`
	// Textual is set for enums and string types.
	Textual bool `json:"textual"`
	Local   bool `json:"local"`
}

// headerBytes is what PostgreSQL adds to a length or a precision to make a modifier.
const headerBytes = 4

const maxScale = 6

// wire names a type as the server does when it sends its values.
func wire(oid uint32, modifier int) string { return fmt.Sprint(oid, "/", modifier) }

func (c catalogType) describe() schema.Type {
	t := schema.Type{Family: schema.Postgres, Native: c.Native, Base: c.Name}
	if c.OID != 0 {
		t.Wire = wire(c.OID, c.Modifier)
	}
	// The values of regclass and its kin are numbers that only their own database can read.
	if t.Local = c.Local || strings.HasPrefix(strings.TrimPrefix(c.Name, "_"), "reg"); t.Local {
		if c.Textual {
			t.Kind, t.CaseInsensitive, t.IgnoresCase = schema.Text, c.Name == "citext", c.Name == "citext"
		}
		return t
	}
	t.Kind, t.Bits = builtIn(c.Name)
	modifier := c.Modifier - headerBytes
	switch {
	case c.Name == "name":
		t.Length = dialect{}.Traits().NameBytes
	case t.Kind == schema.Text:
		t.Length, t.CaseInsensitive = max(0, modifier), c.Name == "bpchar"
	case t.Kind == schema.Decimal && modifier >= 0:
		// The scale is a signed number of eleven bits.
		t.Precision, t.Scale = modifier>>16, (modifier&0x7ff^0x400)-0x400
	case t.Kind.Temporal() && t.Kind != schema.Date:
		if t.Scale = maxScale; c.Modifier >= 0 {
			t.Scale = c.Modifier
		}
	}
	return t
}

func builtIn(name string) (kind schema.Kind, bits int) {
	switch name {
	case "bool":
		return schema.Bool, 0
	case "int2":
		return schema.Int, 16
	case "int4":
		return schema.Int, 32
	case "int8":
		return schema.Int, 64
	case "numeric":
		return schema.Decimal, 0
	case "float4":
		return schema.Float, 32
	case "float8":
		return schema.Float, 64
	case "text", "varchar", "bpchar", "name", "xml":
		return schema.Text, 0
	case "bytea":
		return schema.Binary, 0
	case "uuid":
		return schema.UUID, 0
	case "json", "jsonb":
		return schema.JSON, 0
	case "date":
		return schema.Date, 0
	case "time":
		return schema.Time, 0
	case "timestamp":
		return schema.Timestamp, 0
	case "timestamptz":
		return schema.TimestampTZ, 0
	default:
		return schema.Other, 0
	}
}

func named(name, native string) schema.Type {
	return catalogType{Name: name, Native: native, Modifier: -1}.describe()
}

// Map implements sqlgen.Source.
func (dialect) Map(t schema.Type) (schema.Type, bool) {
	if t.Family == schema.Postgres {
		return t, true
	}
	switch t.Kind {
	case schema.Bool:
		return named("bool", "boolean"), true
	case schema.Int:
		return integer(t.Bits), true
	case schema.Decimal:
		numeric := named("numeric", "numeric")
		if t.Precision > 0 {
			numeric.Precision, numeric.Scale, numeric.Native = t.Precision, t.Scale, fmt.Sprintf("numeric(%d,%d)", t.Precision, t.Scale)
		}
		return numeric, true
	case schema.Float:
		if t.Bits == 32 {
			return named("float4", "real"), true
		}
		return named("float8", "double precision"), true
	case schema.Text, schema.JSON:
		if t.Length > 0 {
			return catalogType{Name: "varchar", Native: fmt.Sprintf("character varying(%d)", t.Length), Modifier: t.Length + headerBytes}.describe(), true
		}
		return named("text", "text"), true
	case schema.Binary, schema.RowVersion:
		return named("bytea", "bytea"), true
	case schema.UUID:
		return named("uuid", "uuid"), true
	case schema.Date:
		return named("date", "date"), true
	case schema.Time:
		return scaled("time", "time", "without", t.Scale), true
	case schema.Timestamp:
		return scaled("timestamp", "timestamp", "without", t.Scale), true
	case schema.TimestampTZ:
		return scaled("timestamptz", "timestamp", "with", t.Scale), true
	default:
		return named("text", "text"), false
	}
}

func integer(bits int) schema.Type {
	switch {
	case bits <= 16:
		return named("int2", "smallint")
	case bits <= 32:
		return named("int4", "integer")
	default:
		return named("int8", "bigint")
	}
}

// scaled spells a temporal type as format_type does.
func scaled(name, word, zone string, scale int) schema.Type {
	if scale >= maxScale {
		return named(name, word+" "+zone+" time zone")
	}
	return catalogType{Name: name, Native: fmt.Sprintf("%s(%d) %s time zone", word, scale, zone), Modifier: scale}.describe()
}

// KeyType implements sqlgen.Definitions.
func (dialect) KeyType(t schema.Type, _ int, _ bool) schema.Type { return t }

// Landing implements sqlgen.Definitions.
func (dialect) Landing(t schema.Type) schema.Type { return t }

// Portable implements sqlgen.Source. It drops the collation, which another database may not have.
func (d dialect) Portable(expr string, t schema.Type) (string, schema.Type) {
	if t.Local && t.Kind == schema.Text {
		return d.AsText(expr, t), named("text", "text")
	}
	t.Collation, t.CaseInsensitive = "", t.Base == "bpchar"
	return expr, t
}
