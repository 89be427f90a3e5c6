package mapping

import (
	"context"

	"tidemark/engine/internal/adapt"
	"tidemark/engine/internal/conn"
	"tidemark/engine/internal/db"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
)

// SQLite enforces no declared type, and applications rely on that. This file finds the types that
// its values have in fact.

// typedByData reports whether rows go from a database that enforces no types to one that does.
func typedByData(m *Mapping) bool {
	return m.Remote && sqlgen.FamilyOf(m.Source) == schema.SQLite && sqlgen.FamilyOf(m.Target) != schema.SQLite
}

// followTarget reads the values of a column whose declared type binds nothing as what its target holds.
func followTarget(f *Field, to schema.Type) {
	from := f.Origin.Kind
	switch {
	case f.Flag != "":
		return
	case from == schema.Any && (to.Kind == schema.Other || to.Kind == schema.JSON || to.Kind == schema.UUID || to.Kind.Temporal()):
		f.Origin.Kind = schema.Text
	case from == schema.Any:
	case from == schema.Text && to.Kind != schema.Binary:
		return // The target's database converts text, and so can tell when two keys become one.
	case to.Kind == schema.Text && f.Key:
		return // A key keeps the spelling under which its rows were loaded.
	case to.Kind.Numeric() && (to.Kind != from || to.Kind == schema.Decimal && !schema.Narrows(f.Origin, to)):
	case to.Kind == schema.Text, to.Kind == schema.Binary, from == schema.Date && to.Kind.Dated():
	default:
		return
	}
	if f.Origin.Kind == from {
		f.Origin = withKind(f.Origin, to.Kind)
		f.Origin.Precision, f.Origin.Scale = to.Precision, to.Scale
	}
}

func withKind(t schema.Type, kind schema.Kind) schema.Type {
	if t.Kind, t.Bits, t.Precision, t.Scale = kind, 64, 0, 0; kind.Temporal() && kind != schema.Date {
		t.Scale = adapt.Microseconds
	}
	return t
}

// followData types the fields that get a new column by the source's first rows. A declared type
// stands if those fit it. If only some do, they are strays, and the run names their rows.
func followData(ctx context.Context, source *conn.Reader, m *Mapping, fields []*Field) (hazards problem.Hazards, err error) {
	const sampled = 1000
	if len(fields) == 0 || !typedByData(m) {
		return nil, nil
	}
	tallies := make([]tally, len(fields))
	for i, f := range fields {
		tallies[i] = newTally(m.Target, f.Origin)
	}
	query := m.Source.Page(m.Select(sqlgen.Each(fields, func(f *Field) string { return f.Expr })), 0, sampled)
	err = source.Each(ctx, nil, query, func(row db.Row) error {
		for i, cell := range row {
			tallies[i].add(cell)
		}
		return nil
	})
	for i, f := range fields {
		declared := f.Origin
		if f.Origin = tallies[i].choice(); f.Origin.Kind != declared.Kind && declared.Kind != schema.Any {
			hazards.Add(problem.Data, "%s is declared as %s, but holds values such as %.40q, so it is created as %s. To convert them, give it an `expr`.",
				f.Name, declared.Native, tallies[i].stray, sqlgen.Mapped(m.Target, f.Origin).Native)
		}
	}
	return hazards, err
}

// tally counts how many of a column's values fit each type that it could be given.
type tally struct {
	// types lists the declared type first. staged has each as the target's database would.
	types, staged []schema.Type
	fitting       []int
	values, empty int
	// stray is a value that does not fit the declared type.
	stray string
}

func newTally(target sqlgen.Dialect, declared schema.Type) tally {
	t := tally{types: []schema.Type{declared}}
	if declared.Kind == schema.Date {
		t.types = append(t.types, withKind(declared, schema.Timestamp))
	}
	for _, kind := range []schema.Kind{schema.Int, schema.Float, schema.Text, schema.Binary} {
		t.types = append(t.types, withKind(declared, kind))
	}
	for _, candidate := range t.types {
		t.staged = append(t.staged, sqlgen.Mapped(target, candidate))
	}
	t.fitting = make([]int, len(t.types))
	return t
}

func (t *tally) add(cell any) {
	if cell == nil {
		return
	}
	if t.values++; cell == "" {
		t.empty++
	}
	_, isText := cell.(string)
	_, isBytes := cell.([]byte)
	for i, candidate := range t.types {
		_, fits := adapt.Cell(&t.staged[i], cell, true)
		// A value is a reason to choose another type only if it is stored as that type.
		if i > 0 && (isText && candidate.Kind.Numeric() || isBytes != (candidate.Kind == schema.Binary)) || candidate.Kind == schema.Any {
			fits = false
		}
		if fits {
			t.fitting[i]++
		} else if i == 0 {
			t.stray = db.Text(cell)
		}
	}
}

func (t *tally) choice() schema.Type {
	declared := t.types[0]
	if t.values == 0 && declared.Kind == schema.Any {
		return withKind(declared, schema.Text)
	}
	// Empty text is how an import of CSV spells a missing value.
	habit := t.fitting[0] == 0 || t.fitting[0]+t.empty == t.values
	for i, candidate := range t.types {
		holdsAnything := candidate.Kind == schema.Text || candidate.Kind == schema.Binary
		if t.fitting[i] == t.values && (i == 0 || habit || !holdsAnything && declared.Kind != schema.Decimal) {
			return candidate
		}
	}
	if declared.Kind == schema.Any {
		return withKind(declared, schema.Text)
	}
	return declared
}
