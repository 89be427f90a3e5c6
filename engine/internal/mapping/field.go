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
	// KeepsNotNull means that Tidemark made the target column NOT NULL because its source is, and so may take that back.
	KeepsNotNull bool
	// Lossy means that the target column cannot hold every value.
	Lossy bool
	// Reread means that a copy between databases takes several stored forms for one value, such as 1 and '1'.
	Reread bool
	// Cut means that a copy between databases drops the digits of a time after its microseconds.
	Cut bool
	// Approximate fields only order rows, so a copy between databases may round them.
	Approximate bool
	// Tracked fields open a version when they change. A Fresh one was not in the last load, and a Late one not in the first.
	Tracked, Fresh, Late bool
}

// MayCollide reports whether the target can take for one value what the source takes for two.
func (f Field) MayCollide() bool {
	from, to := f.Origin, f.Target.Type
	return to.CaseInsensitive && (!from.CaseInsensitive || from.Family != to.Family || from.Collation != to.Collation)
}

// mayMerge reports whether two values of the source can, for any reason, arrive as one.
func (f Field) mayMerge() bool { return f.Lossy || f.Reread || f.MayCollide() }

// Respelt reports whether the field is text that the target turns into another kind of value, of
// which there can be several spellings.
func (f Field) Respelt() bool {
	return f.Lossy && f.Type.Kind == schema.Text && f.Target.Type.Kind != schema.Text
}

// Splits reports whether the target takes for two values what the source takes for one.
func (f Field) Splits() bool {
	return f.Origin.IgnoresCase && f.Target.Type.Kind == schema.Text && !f.Target.Type.IgnoresCase && !f.Target.Type.Local
}

// Folded is a value of the field in a form that is equal wherever the source's values are.
func (f Field) Folded(expr string) string {
	if f.Splits() {
		return "LOWER(RTRIM(" + expr + "))"
	}
	return expr
}

// Fixed reports whether the field can differ from its target, and no run can update it there.
func (f Field) Fixed() bool { return f.Target.Identity && !f.Key }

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
