package sqlgen

import (
	"cmp"
	"slices"

	"tidemark/engine/internal/schema"
)

// The columns that the algorithm adds to the rows that it handles.
const (
	markColumn     = "tidemark_mark"
	deletedColumn  = "tidemark_deleted"
	pendingColumn  = "tidemark_pending"
	versionsColumn = "tidemark_versions"
	twinColumn     = "tidemark_twin"
)

// Job is a table's configuration, resolved against both catalogs.
type Job struct {
	Source, Target           Dialect
	SourceTable, TargetTable schema.Table
	// Remote means that the target's connection cannot read the source, so rows are transferred.
	Remote bool
	// Fields are the loaded columns.
	Fields []Field
	// Mark is the watermark column. Its Type is that of its Sortable form.
	Mark Field
	// Where and RemoveWhen are conditions on the source, or empty.
	Where, RemoveWhen string
	// UniqueKey means that the source holds one row per key, by its own rules.
	UniqueKey bool
}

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
	// Approximate fields only order rows, so a transfer may round them.
	Approximate bool
}

// Keys lists the fields of the key, in its order.
func (j *Job) Keys() []Field {
	keys := j.fields(func(f Field) bool { return f.Key })
	slices.SortFunc(keys, func(a, b Field) int { return a.KeyPosition - b.KeyPosition })
	return keys
}

// KeysFirst lists the fields in the order in which people read them.
func (j *Job) KeysFirst() []Field {
	return append(j.Keys(), j.fields(func(f Field) bool { return !f.Key })...)
}

// Added lists the fields whose columns a load adds to the target.
func (j *Job) Added() []Field { return j.fields(func(f Field) bool { return f.Added }) }

// KeyNames lists the key's columns in the target.
func (j *Job) KeyNames() []string { return Each(j.Keys(), func(f Field) string { return f.Name }) }

func (j *Job) fields(keep func(Field) bool) []Field {
	return slices.DeleteFunc(slices.Clone(j.Fields), func(f Field) bool { return !keep(f) })
}

func (j *Job) flagField() (Field, bool) {
	if i := slices.IndexFunc(j.Fields, func(f Field) bool { return f.Flag != "" }); i >= 0 {
		return j.Fields[i], true
	}
	return Field{}, false
}

// TrustedKey reports whether each source row is sure to become a target row of its own.
func (j *Job) TrustedKey() bool {
	return j.UniqueKey && !slices.ContainsFunc(j.Keys(), func(f Field) bool { return f.Lossy || f.loosened() })
}

// loosened reports whether the target takes for one key what the source takes for two.
func (f Field) loosened() bool {
	from, to := f.Origin, f.Target.Type
	return to.CaseInsensitive && (!from.CaseInsensitive || from.Family != to.Family || from.Collation != to.Collation)
}

// updatable reports whether a run compares and rewrites the field. A key counts if it can be respelt.
func (f Field) updatable() bool {
	return !f.Target.Identity && (!f.Key || f.Target.Type.CaseInsensitive && !f.Target.Distributes)
}

// Plain reports whether rows can go into an empty target with no look at their values.
func (j *Job) Plain() bool {
	checked := func(f Field) bool { return f.Lossy || !f.Key && f.Nullable && !f.Target.Nullable }
	return j.TrustedKey() && j.RemoveWhen == "" && !j.TargetTable.Triggers && !slices.ContainsFunc(j.Fields, checked)
}

// SourceName is the source table, quoted.
func (j *Job) SourceName() string { return j.SourceTable.Name.Quoted(j.Source.Quote) }

// TargetName is the target table, quoted.
func (j *Job) TargetName() string { return j.TargetTable.Name.Quoted(j.Target.Quote) }

// staged is a field in the staged rows, which are named s.
func (j *Job) staged(f Field) string { return "s." + j.Target.Quote(f.Name) }

// stored is a field in the target, which is named t. A column that is yet to be added holds NULL.
func (j *Job) stored(f Field) string {
	if f.Added {
		return Cast("NULL", cmp.Or(f.Target.Type.Native, "BLOB"))
	}
	return "t." + j.Target.Quote(f.Name)
}

func (j *Job) quoted(f Field) string { return j.Target.Quote(f.Name) }

// converted is a staged field as the target would hold it.
func (j *Job) converted(f Field) string { return j.Target.Convert(j.staged(f), f.Type, f.Target.Type) }

func (j *Job) sameKey() string {
	return And(Each(j.Keys(), func(f Field) string { return j.stored(f) + " = " + j.converted(f) })...)
}

// StagedColumns describes fields as the columns of a staging table.
func StagedColumns(fields []Field) []schema.Column {
	columns := make([]schema.Column, len(fields))
	for i, f := range fields {
		columns[i] = schema.Column{Name: f.Name, Type: f.Type, Nullable: true}
	}
	return columns
}

// TargetColumns lists the target's columns that are loaded.
func (j *Job) TargetColumns() []schema.Column {
	columns := make([]schema.Column, len(j.Fields))
	for i, f := range j.Fields {
		columns[i] = f.Target
	}
	return columns
}
