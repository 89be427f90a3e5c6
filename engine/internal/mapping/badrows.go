package mapping

import (
	"slices"

	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
)

// UnfitColumn describes a value of the row that could not even be staged, and was replaced with NULL.
const UnfitColumn = "tidemark_unfit"

// ReasonLength is the room for the reason why a row is bad.
const ReasonLength = 1000

// UnfitField is the UnfitColumn, which is NULL at the source.
func (m *Mapping) UnfitField() Field {
	origin := sqlgen.Varchar(m.Source, ReasonLength)
	return Field{Name: UnfitColumn, Expr: sqlgen.NullOf(origin), Origin: origin, Type: sqlgen.Varchar(m.Target, ReasonLength)}
}

// LandsUnfit reports whether the copy from the source has to go on after a value that does not fit.
func (m *Mapping) LandsUnfit() bool {
	return m.SetsAside && m.Remote && !m.Config.Replaces() && sqlgen.FamilyOf(m.Source) != sqlgen.FamilyOf(m.Target)
}

// checkRetriable refuses to set rows aside by a key that might not find them in the source again.
// The key is kept as the text that the target's database gives it.
func checkRetriable(m *Mapping) error {
	if !m.Config.Rejects() || !m.Config.Incremental() {
		return nil
	}
	for _, f := range m.Keys() {
		kind, family := f.Origin.Kind, sqlgen.FamilyOf(m.Source)
		exact := slices.Contains([]schema.Kind{schema.Int, schema.Text, schema.Any}, kind) ||
			family == sqlgen.FamilyOf(m.Target) && kind != schema.Float ||
			family != schema.SQLite && slices.Contains([]schema.Kind{schema.Decimal, schema.UUID, schema.Date, schema.Timestamp}, kind)
		if !exact {
			return problem.Misuse("`on_bad_row: reject` cannot find a row again by the key %s, whose type (%s) the two sides spell differently", f.Name, f.Origin.Native).
				In("on_bad_row").Advise("Convert that column to text or a whole number with an `expr`, or use `mode: compare`.")
		}
	}
	return nil
}
