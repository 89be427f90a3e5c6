package mapping

import (
	"slices"
	"strings"

	"tidemark/engine/human"
	"tidemark/engine/internal/config"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
)

// This file holds what is particular to a target that keeps the versions of each row: a type 2 dimension.

// Versioned reports whether the target keeps versions.
func (m *Mapping) Versioned() bool {
	_, found := m.Stamp(config.ValidFrom)
	return found
}

// DatesVersions reports whether a version starts at its row's watermark, rather than at the run's time.
func (m *Mapping) DatesVersions() bool { return m.Versioned() && m.HasWatermark() && m.Axis.Dated() }

// CurrentValue is what an open version holds in its `current` column, or a closed one.
func (m *Mapping) CurrentValue(open bool) string {
	current, _ := m.Stamp(config.Current)
	return m.Target.Convert(m.Target.Bool(open), sqlgen.Mapped(m.Target, schema.Type{Kind: schema.Bool}), current.Type)
}

// IsCurrent holds for the target's row t if it is an open version. It is empty where the target has no others.
func (m *Mapping) IsCurrent() string {
	if current, found := m.Stamp(config.Current); !found || current.Added {
		return ""
	}
	return m.Stamped(config.Current) + " = " + m.CurrentValue(true)
}

// UniqueStarts reports whether an index keeps two versions of a key from starting at the same time.
func (m *Mapping) UniqueStarts() bool {
	from, found := m.Stamp(config.ValidFrom)
	return found && slices.ContainsFunc(m.TargetTable.Indexes, func(index schema.Index) bool { return index.Unique && slices.Contains(index.Columns, from.Name) })
}

// trackFields marks the fields whose changes open a version.
func trackFields(m *Mapping, last LastLoad) error {
	track := m.Config.SCD2.Track
	for _, name := range track {
		if fieldNamed(m.Fields, name) < 0 {
			return problem.Misuse("`scd2.track` names %s, which is not a loaded column", name).In("scd2.track").
				Advise("%s", human.Suggest(name, sqlgen.Each(m.Fields, func(f Field) string { return f.Name }), "Correct it."))
		}
	}
	for i := range m.Fields {
		f := &m.Fields[i]
		if f.Tracked = schema.Find(track, f.Name, schema.Unquote) >= 0; len(track) == 0 {
			f.Tracked = !m.IsWatermark(*f)
		}
		f.Tracked = f.Tracked && !f.Key
		was, known := last.column(f.Name)
		f.Fresh = m.TargetFilled && (f.Added || last.Definition != nil && !known)
		f.Late = m.Config.Incremental() && (f.Fresh || was.Late)
	}
	return nil
}

// IsWatermark reports whether a field is the watermark, under whatever name it is loaded.
func (m *Mapping) IsWatermark(f Field) bool {
	name := schema.Unquote(m.Config.Watermark)
	return name != "" && (strings.EqualFold(f.Name, name) || fieldNamed(m.Fields, name) < 0 && strings.EqualFold(f.Column, name))
}

// checkHoldsVersions refuses a target in which a key cannot have several rows, or whose rows are no versions yet.
func checkHoldsVersions(m *Mapping) error {
	var changes []string
	from, _ := m.Stamp(config.ValidFrom)
	for _, index := range m.TargetTable.Indexes {
		tellsApart := func(column string) bool {
			return column == from.Name || fieldNamed(m.Fields, column) < 0 && !m.isStamp(column)
		}
		if what := "unique index"; index.Unique && !slices.ContainsFunc(index.Columns, tellsApart) {
			if index.Primary {
				what = "primary key"
			}
			changes = append(changes, "Drop its "+what+" on ("+strings.Join(index.Columns, ", ")+"), or add "+from.Name+" to that.")
		}
	}
	var additions []string
	for _, role := range []config.StampRole{config.ValidFrom, config.ValidTo, config.Current} {
		if s, _ := m.Stamp(role); s.Added && m.TargetFilled {
			additions = append(additions, m.Target.AddColumn(m.TargetName(), s.Column))
		}
	}
	if current, _ := m.Stamp(config.Current); additions != nil {
		open := "UPDATE " + m.TargetName() + " SET " + m.Target.Quote(from.Name) + " = '1900-01-01', " + m.Target.Quote(current.Name) + " = " + m.CurrentValue(true)
		changes = slices.Insert(changes, 0, "Make its rows the first versions: "+sqlgen.Plain(strings.Join(append(additions, open), "; "))+";")
	}
	if changes == nil {
		return nil
	}
	return problem.Misuse("the target %s cannot hold the versions that `scd2` keeps", m.TargetTable.Name).In("scd2").
		Advise("%s Or name a new target, which the first load creates.", strings.Join(changes, " "))
}

// abandonedVersions refuses to load a target that keeps versions as if it had one row for each key.
func (l LastLoad) abandonedVersions(m *Mapping) *problem.Error {
	if l.Definition == nil || l.Definition.Current == "" || m.Versioned() {
		return nil
	}
	if _, kept := m.TargetTable.Column(l.Definition.Current); !kept {
		return nil
	}
	return problem.Misuse("%s no longer has `scd2`, but its target %s keeps versions, which a load would overwrite", m.Config.Name, m.TargetTable.Name).
		Advise("Put `scd2` back, or name a new target. To give the history up, delete the closed rows and drop the column %s.", l.Definition.Current)
}
