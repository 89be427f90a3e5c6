package schema

import "slices"

// Table is what the catalog says about a table or view.
type Table struct {
	// Name is spelt as in the catalog, with its schema. For a missing table it is the name that
	// CREATE TABLE would give it.
	Name   Name
	Exists bool
	// SchemaMissing means that the schema has to be created before the table can be.
	SchemaMissing bool
	View          bool
	Columns       []Column
	// Indexes leaves out the partial and disabled ones, and keys that are not enforced.
	Indexes  []Index
	Triggers bool
	// RowCounters means that the server's count of a transaction's writes to the table is exactly
	// what its statements did: no trigger, cascade or partition adds to it or escapes it.
	RowCounters bool
	// Rows is the catalog's estimate, or zero.
	Rows int64
	// Hashed is set for a table that a dedicated pool distributes by hash.
	Hashed bool
}

// Column is a column of a Table.
type Column struct {
	Name     string
	Type     Type
	Nullable bool
	// Identity columns take a value on insert, when asked to, and never on update.
	Identity bool
	// Generated columns take no value at all: computed, rowversion, period columns.
	Generated bool
	// Distributes marks the column by which a dedicated pool places rows.
	Distributes bool
}

// Index lists the key columns of an index, in order.
type Index struct {
	Columns []string
	Unique  bool
	Primary bool
}

// Column finds a column by the rules of Find.
func (t Table) Column(name string) (Column, bool) {
	if i := Find(t.Columns, name, func(c Column) string { return c.Name }); i >= 0 {
		return t.Columns[i], true
	}
	return Column{}, false
}

// ColumnNames lists the columns in order.
func (t Table) ColumnNames() []string {
	names := make([]string, len(t.Columns))
	for i, column := range t.Columns {
		names[i] = column.Name
	}
	return names
}

// UniqueOn reports whether an index rules out two rows that agree on all these columns.
func (t Table) UniqueOn(columns []string) bool {
	return slices.ContainsFunc(t.Indexes, func(index Index) bool {
		return index.Unique && !slices.ContainsFunc(index.Columns, func(c string) bool { return !slices.Contains(columns, c) })
	})
}

// IndexedOn reports whether an index begins with one of these columns.
func (t Table) IndexedOn(columns ...string) bool {
	return slices.ContainsFunc(t.Indexes, func(index Index) bool { return slices.Contains(columns, index.Columns[0]) })
}
