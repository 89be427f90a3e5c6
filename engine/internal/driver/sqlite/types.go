package sqlite

import (
	"fmt"
	"slices"
	"strings"

	"tidemark/engine/internal/schema"
)

// affinity is what SQLite converts a column's values to, where it can.
type affinity int

const (
	noAffinity affinity = iota
	textAffinity
	numericAffinity
	realAffinity
)

func mentions(declared string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(strings.ToUpper(declared), word) })
}

// affinityOf follows SQLite's own rules, in their order.
func affinityOf(t schema.Type) affinity {
	switch {
	case mentions(t.Native, "INT"):
		return numericAffinity
	case mentions(t.Native, "CHAR", "CLOB", "TEXT"):
		return textAffinity
	case t.Native == "" || mentions(t.Native, "BLOB"):
		return noAffinity
	case mentions(t.Native, "REAL", "FLOA", "DOUB"):
		return realAffinity
	default:
		return numericAffinity
	}
}

// typeOf takes a declared type at its word, except for lengths, which SQLite does not enforce.
func typeOf(declared string) schema.Type {
	if strings.EqualFold(declared, "ANY") {
		declared = ""
	}
	t := schema.Type{Kind: schema.Any, Family: schema.SQLite, Native: declared, Base: strings.ToUpper(declared), TextDate: true}
	switch {
	case mentions(declared, "INT"):
		t.Kind, t.Bits, t.TextDate = schema.Int, 64, false
	case affinityOf(t) == textAffinity:
		t.Kind = schema.Text
	case affinityOf(t) == realAffinity:
		t.Kind, t.Bits = schema.Float, 64
	case mentions(declared, "BLOB", "BINARY"):
		t.Kind = schema.Binary
	case mentions(declared, "BOOL"):
		t.Kind = schema.Bool
	case mentions(declared, "TIMESTAMPTZ", "WITH TIME ZONE", "DATETIMEOFFSET"):
		t.Kind, t.Scale = schema.TimestampTZ, 6
	case mentions(declared, "DATETIME", "TIMESTAMP"):
		t.Kind, t.Scale = schema.Timestamp, 6
	case mentions(declared, "DATE"):
		t.Kind = schema.Date
	case mentions(declared, "TIME"):
		t.Kind, t.Scale = schema.Time, 6
	case mentions(declared, "DEC", "NUMERIC"):
		t.Kind = schema.Decimal
		_, size, _ := strings.Cut(strings.ReplaceAll(declared, " ", ""), "(")
		_, _ = fmt.Sscanf(size, "%d,%d", &t.Precision, &t.Scale) // What is not declared stays zero.
	}
	return t
}

// int64Digits is how many digits always fit an integer.
const int64Digits = 18

// Map implements sqlgen.Source. A decimal becomes text, since any numeric column would make it a float.
func (dialect) Map(t schema.Type) (schema.Type, bool) {
	if t.Family == schema.SQLite {
		return t, true
	}
	var mapped schema.Type
	switch t.Kind {
	case schema.Bool:
		mapped = typeOf("BOOLEAN")
	case schema.Int:
		mapped = typeOf("INTEGER")
	case schema.Decimal:
		if t.Scale == 0 && t.Precision > 0 && t.Precision <= int64Digits {
			return typeOf("INTEGER"), true
		}
		mapped = typeOf("TEXT")
		mapped.Kind, mapped.Precision, mapped.Scale = schema.Decimal, t.Precision, t.Scale
	case schema.Float:
		mapped = typeOf("REAL")
	case schema.Text, schema.JSON, schema.UUID:
		mapped = typeOf("TEXT")
	case schema.Binary, schema.RowVersion:
		mapped = typeOf("BLOB")
	case schema.Date:
		mapped = typeOf("DATE")
	case schema.Time:
		mapped = typeOf("TIME")
	case schema.Timestamp:
		mapped = typeOf("TIMESTAMP")
	case schema.TimestampTZ:
		mapped = typeOf("TIMESTAMPTZ")
	default:
		return typeOf("TEXT"), false
	}
	if t.Kind.Temporal() {
		mapped.Scale = t.Scale
	}
	return mapped, true
}

// KeyType implements sqlgen.Definitions.
func (dialect) KeyType(t schema.Type, _ int, _ bool) schema.Type { return t }

// Landing implements sqlgen.Definitions.
func (dialect) Landing(t schema.Type) schema.Type { return t }

// Portable implements sqlgen.Source.
func (dialect) Portable(expr string, t schema.Type) (string, schema.Type) { return expr, t }
