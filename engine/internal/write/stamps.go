package write

import (
	"slices"

	"tidemark/engine/internal/config"
	"tidemark/engine/internal/mapping"
	"tidemark/engine/internal/sqlgen"
)

// NewRow gives every column of a row that is inserted its value. start is when its version opens, if the target keeps versions.
func NewRow(m *mapping.Mapping, start string) []sqlgen.Assignment {
	row := assignments(m, m.Fields)
	for _, s := range m.Stamps {
		var value string
		switch s.Role {
		case config.ValidFrom:
			value = start
		case config.ValidTo:
			value = sqlgen.NullOf(s.Type)
		case config.Current:
			value = m.CurrentValue(true)
		default:
			value = audited(m, s)
		}
		row = append(row, stamp(m, s.Role, value))
	}
	return row
}

// rewritten adds the audit columns to an update. One that sets nothing stays empty.
func rewritten(m *mapping.Mapping, update ...sqlgen.Assignment) []sqlgen.Assignment {
	for _, s := range m.Stamps {
		if len(update) > 0 && slices.Contains([]config.StampRole{config.UpdatedAt, config.RunID}, s.Role) {
			update = append(update, stamp(m, s.Role, audited(m, s)))
		}
	}
	return update
}

func audited(m *mapping.Mapping, s mapping.Stamp) string {
	if s.Role == config.RunID {
		return sqlgen.Cast(sqlgen.RunID.SQL(), "bigint")
	}
	return m.Target.NowAs(s.Type)
}

func stamp(m *mapping.Mapping, role config.StampRole, value string) sqlgen.Assignment {
	s, _ := m.Stamp(role)
	return sqlgen.Assignment{Column: s.Column, Name: m.Target.Quote(s.Name), Value: value}
}
