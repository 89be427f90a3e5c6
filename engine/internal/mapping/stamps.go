package mapping

import (
	"slices"
	"strings"

	"tidemark/engine/internal/config"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
)

// Stamp is a column of the target that Tidemark fills by itself. It is no Field, so no comparison sees it.
type Stamp struct {
	Role config.StampRole
	schema.Column
	// Added means that the target has no such column until the load adds it.
	Added bool
}

// leaveToStamps takes the fields out that would be written to a stamp's column. Only a parent's stamps
// give way unasked, since they say when the parent was loaded and are no data of the source's.
func leaveToStamps(m *Mapping, upstream []string) error {
	for _, stamp := range m.Config.Stamps() {
		i := fieldNamed(m.Fields, stamp.Name)
		switch {
		case i < 0:
		case schema.Find(upstream, stamp.Name, schema.Unquote) >= 0:
			m.Fields = slices.Delete(m.Fields, i, i+1)
		default:
			return problem.Misuse("`%s` names %s, which is a column of the source too", stamp.Role, stamp.Name).In(string(stamp.Role)).
				Advise("Choose another name, or add the source's column to `exclude`.")
		}
	}
	return nil
}

// findStamps fits the stamps to the target's columns, or designs those that are missing.
func findStamps(m *Mapping) error {
	for _, wanted := range m.Config.Stamps() {
		column, found := m.TargetTable.Column(wanted.Name)
		if !found {
			never := !m.TargetTable.Exists && (wanted.Role == config.ValidFrom || wanted.Role == config.Current)
			column = schema.Column{Name: wanted.Name, Type: sqlgen.Mapped(m.Target, stampType(m, wanted.Role)), Nullable: !never}
		} else if need := stampNeeds(wanted.Role, column); need != "" {
			return problem.Misuse("the column %s of %s (%s) cannot be `%s`, which needs %s", column.Name, m.TargetTable.Name, column.Type.Native, wanted.Role, need).
				In(string(wanted.Role)).Advise("Change that column, or name another.")
		}
		m.Stamps = append(m.Stamps, Stamp{Role: wanted.Role, Column: column, Added: m.TargetTable.Exists && !found})
	}
	return nil
}

// stampType gives a time its zone, so that a child which takes it as its watermark need not guess one.
// A version's period is in the terms of the watermark that starts it.
func stampType(m *Mapping, role config.StampRole) schema.Type {
	const microseconds = 6
	switch period := role == config.ValidFrom || role == config.ValidTo; {
	case role == config.RunID:
		return schema.Type{Kind: schema.Int, Bits: 64}
	case role == config.Current:
		return schema.Type{Kind: schema.Bool}
	case period && m.Axis.Dated() && m.Axis.Type.Kind != schema.TimestampTZ:
		return schema.Type{Kind: schema.Timestamp, Scale: microseconds}
	default:
		return schema.Type{Kind: schema.TimestampTZ, Scale: microseconds}
	}
}

// stampNeeds says what a column lacks for a role, or nothing.
func stampNeeds(role config.StampRole, c schema.Column) string {
	const milliseconds = 3
	switch kind := c.Type.Kind; {
	case c.Generated || c.Identity:
		return "a column that can be written"
	case role == config.ValidTo && !c.Nullable:
		return "NULL for a version that is open"
	case c.Type.Family == schema.SQLite:
		return "" // Any column takes any value.
	case role == config.RunID:
		return sqlgen.If(!kind.Exact(), "a whole number")
	case role == config.Current:
		return sqlgen.If(kind != schema.Bool && kind != schema.Int, "a boolean or an integer")
	case role == config.ValidFrom || role == config.ValidTo:
		return sqlgen.If(!kind.Dated(), "a date or a time")
	default:
		return sqlgen.If(!kind.Dated() || kind == schema.Date || c.Type.Scale < milliseconds, "a time with milliseconds")
	}
}

// Stamp finds the stamp that has a role.
func (m *Mapping) Stamp(role config.StampRole) (Stamp, bool) {
	if i := slices.IndexFunc(m.Stamps, func(s Stamp) bool { return s.Role == role }); i >= 0 {
		return m.Stamps[i], true
	}
	return Stamp{}, false
}

// Stamped is a stamp in the target's row t. A column that is yet to be added holds NULL.
func (m *Mapping) Stamped(role config.StampRole) string {
	s, _ := m.Stamp(role)
	if s.Added {
		return sqlgen.NullOf(s.Type)
	}
	return "t." + m.Target.Quote(s.Name)
}

// AddedColumns lists the columns that a load adds to the target.
func (m *Mapping) AddedColumns() (columns []schema.Column) {
	for _, f := range m.FieldsThat(func(f Field) bool { return f.Added }) {
		columns = append(columns, f.Target)
	}
	for _, s := range m.Stamps {
		if s.Added {
			columns = append(columns, s.Column)
		}
	}
	return columns
}

// WrittenColumns lists the columns that a new row is given: those of the fields, and then the stamps.
func (m *Mapping) WrittenColumns() []schema.Column {
	columns := m.TargetColumns()
	for _, s := range m.Stamps {
		columns = append(columns, s.Column)
	}
	return columns
}

func (m *Mapping) isStamp(column string) bool {
	return slices.ContainsFunc(m.Stamps, func(s Stamp) bool { return strings.EqualFold(s.Name, column) })
}
