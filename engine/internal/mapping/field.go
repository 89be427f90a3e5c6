package mapping

import (
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
)

// Field is a column on its way from the source to the target.
type Field struct {
	Name string
	// Column is the source column that it comes from, or empty for an expression.
	Column string
	// Expr reads it from the source, where it has the type Origin.
	Expr   string
	Origin schema.Type
	// Type is its type while staged in the target's database.
	Type     schema.Type
	Target   schema.Column
	Nullable bool
	Key      bool
	// KeyPosition is a key field's place in the key.
	KeyPosition int
	// Flag is set, to a condition on the source, for the field that says whether the row is deleted.
	Flag string
	// Added means that the target has no such column until the load adds it.
	Added bool
	// Lossy means that the target column cannot hold every value.
	Lossy bool
	// Approximate fields only order rows, so a copy between databases may round them.
	Approximate bool
}

// MayCollide reports whether the target can take for one value what the source takes for two.
func (f Field) MayCollide() bool {
	from, to := f.Origin, f.Target.Type
	return to.CaseInsensitive && (!from.CaseInsensitive || from.Family != to.Family || from.Collation != to.Collation)
}

// Updatable reports whether a run compares and rewrites the field. That includes a key whose
// spelling can change while it stays the same key.
func (f Field) Updatable() bool {
	return !f.Target.Identity && (!f.Key || f.Target.Type.CaseInsensitive && !f.Target.Distributes)
}

// readIn gives the field as a source of another dialect would read it.
func (f Field) readIn(d sqlgen.Source) Field {
	f.Origin = sqlgen.Mapped(d, f.Origin)
	switch {
	case f.Column != "":
		f.Expr = d.Quote(f.Column)
	case f.Flag != "":
		f.Expr = sqlgen.BoolOf(d, f.Flag)
	}
	return f
}

// StagedColumns describes fields as the columns of a staging table.
func StagedColumns(fields []Field) []schema.Column {
	columns := make([]schema.Column, len(fields))
	for i, f := range fields {
		columns[i] = schema.Column{Name: f.Name, Type: f.Type, Nullable: true}
	}
	return columns
}

// fieldNamed finds a field by its own name, or gives -1.
func fieldNamed(fields []Field, name string) int {
	return schema.Find(fields, name, func(f Field) string { return f.Name })
}
