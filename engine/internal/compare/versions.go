package compare

import (
	"tidemark/engine/internal/config"
	"tidemark/engine/internal/mapping"
	"tidemark/engine/internal/sqlgen"
)

// StartColumn holds the moment at which a labelled row opens a version, closes one, or both. It is
// NULL for a row whose version stays.
const StartColumn = "tidemark_start"

// VersionStart is when the version of an extracted row s would start, if it were the key's first.
func VersionStart(m *mapping.Mapping) string {
	from, _ := m.Stamp(config.ValidFrom)
	now := m.Target.NowAs(from.Type)
	if !m.DatesVersions() {
		return now
	}
	return "COALESCE(" + m.Target.Convert("s."+WatermarkColumn, m.Watermark.Type, from.Type) + ", " + now + ")"
}

// start never lies before that of the current version, so a late row cannot make two periods overlap.
func (c Comparison) start() string {
	at := VersionStart(c.Mapping)
	if !c.joins() {
		return at
	}
	since := c.Stamped(config.ValidFrom)
	changed := sqlgen.Chain(sqlgen.Each(c.FieldsThat(func(f mapping.Field) bool { return f.Tracked && f.Updatable() }), c.trackedChange), "\n    OR ")
	if changed != "" && c.UniqueStarts() {
		// The current version would last no time, and the target has no room for two that start together.
		changed = "(" + changed + ") AND " + sqlgen.Flag(since+" >= "+at) + " = 0"
	}
	sql := "CASE\n  WHEN " + c.Stored(c.Keys()[0]) + " IS NULL THEN " + at
	if ends := sqlgen.Or(sqlgen.If(c.RemoveWhen != "", c.deletedAtSource()), changed); ends != "" {
		sql += "\n  WHEN " + ends + "\n  THEN " + sqlgen.Later(since, at)
	}
	return sql + "\nEND"
}

// trackedChange does not count the filling of a column that the target has gained, which would give every
// row a new version. A later load may yet meet such a row, and tells it by a watermark that has not moved.
func (c Comparison) trackedChange(f mapping.Field) string {
	if !f.Fresh && !f.Late {
		return c.differs(f)
	}
	genuine := c.Stored(f) + " IS NOT NULL"
	if watermark := c.FieldsThat(c.IsWatermark); !f.Fresh && len(watermark) > 0 {
		genuine = sqlgen.Or(genuine, c.differs(watermark[0]))
	}
	return "(" + genuine + " AND (" + c.differs(f) + "))"
}

func startField(m *mapping.Mapping) mapping.Field {
	from, _ := m.Stamp(config.ValidFrom)
	return mapping.Field{Name: StartColumn, Type: from.Type}
}
