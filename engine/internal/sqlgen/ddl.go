package sqlgen

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"tidemark/engine/internal/schema"
)

// Mapped is the database's form of a type that every database has.
func Mapped(d Source, t schema.Type) schema.Type {
	t, _ = d.Map(t)
	return t
}

// BigInt is the database's 64-bit integer.
func BigInt(d Source) schema.Type { return Mapped(d, schema.Type{Kind: schema.Int, Bits: 64}) }

// FamilyOf is the family of the database's types.
func FamilyOf(d Source) schema.Family { return BigInt(d).Family }

// Varchar is the database's text type. A length of zero means no bound.
func Varchar(d Source, length int) schema.Type {
	return Mapped(d, schema.Type{Kind: schema.Text, Length: length})
}

// TableIn gives a table as another database would have it. A dot in a name becomes a schema's.
func TableIn(d Source, t schema.Table) schema.Table {
	if owner, name, dotted := strings.Cut(t.Name.Table, "."); dotted && t.Name.Schema == "" {
		t.Name = schema.Name{Schema: owner, Table: name}
	}
	t.Columns, t.Hashed = slices.Clone(t.Columns), true
	for i, column := range t.Columns {
		t.Columns[i].Type = Mapped(d, column.Type)
	}
	return t
}

// NullOf is a NULL of a type. SQLite's columns without a type take it as bytes.
func NullOf(t schema.Type) string { return Cast("NULL", cmp.Or(t.Native, "BLOB")) }

// Collated adds a COLLATE clause, unless the collation is empty.
func Collated(sql, collation string) string {
	return sql + If(collation != "", " COLLATE "+collation)
}

// ColumnDefinition spells a column of a CREATE TABLE or an ALTER TABLE.
func ColumnDefinition(d Syntax, c schema.Column) string {
	declared := Collated(strings.TrimSpace(d.Quote(c.Name)+" "+c.Type.Native), c.Type.Collation)
	if c.Nullable {
		return declared + " NULL"
	}
	return declared + " NOT NULL"
}

// TableBody spells the parenthesised part of a CREATE TABLE, with a primary key if one is given.
func TableBody(d Syntax, columns []schema.Column, key []string) string {
	lines := Each(columns, func(c schema.Column) string { return ColumnDefinition(d, c) })
	if len(key) > 0 {
		lines = append(lines, "PRIMARY KEY ("+strings.Join(Each(key, d.Quote), ", ")+")")
	}
	return Nest(strings.Join(lines, ",\n"))
}

// ColumnNames quotes the names of columns.
func ColumnNames(d Syntax, columns []schema.Column) []string {
	return Each(columns, func(c schema.Column) string { return d.Quote(c.Name) })
}

// CreateIndex is the statement that doctor suggests for a missing index.
func CreateIndex(d Syntax, table schema.Name, unique bool, columns ...string) string {
	name := d.Quote("ix_" + table.Table + "_" + strings.Join(columns, "_"))
	return Plain("CREATE " + If(unique, "UNIQUE ") + "INDEX " + name + " ON " + table.Quoted(d.Quote) +
		" (" + strings.Join(Each(columns, d.Quote), ", ") + ");")
}

// IndexUnlessExists spells Definitions.IndexTable with IF NOT EXISTS. The name must be unique in the schema, and short.
func IndexUnlessExists(d Syntax, table schema.Name, columns []string) string {
	return fmt.Sprintf("CREATE INDEX IF NOT EXISTS tidemark_%08x ON %s (%s)", crc32.ChecksumIEEE([]byte(table.Table)), table.Quoted(d.Quote), strings.Join(Each(columns, d.Quote), ", "))
}

// StandardSavepoint is a Savepoint as PostgreSQL and SQLite spell it.
func StandardSavepoint() Savepoint {
	const release = "RELEASE SAVEPOINT tidemark"
	return Savepoint{Set: []string{"SAVEPOINT tidemark"}, Keep: []string{release}, Restore: []string{"ROLLBACK TO SAVEPOINT tidemark", release}}
}
