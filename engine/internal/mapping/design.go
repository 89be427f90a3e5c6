package mapping

import (
	"context"
	"maps"
	"slices"
	"strings"

	"tidemark/engine/internal/conn"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/sqlgen"
)

// This file holds the choices, other than types, that are made for a target which Tidemark creates.

// neverNull reports whether the source's catalog rules out NULL in a field, for all who load the target.
func neverNull(m *Mapping, f Field, shared bool) bool {
	return f.Column != "" && !f.Nullable && !f.Reread && !m.SourceTable.View && m.SourceTable.CopyOf == "" && !shared
}

// keepNotNull gives a new target the NOT NULL of its source, if its database can take that back later.
// It then does so for each column that has since come to allow NULL, or is no longer loaded.
func keepNotNull(m *Mapping, last LastLoad, shared bool) {
	if m.Target.Traits().Warehouse {
		return
	}
	for i := range m.Fields {
		f := &m.Fields[i]
		was, _ := last.column(f.Name)
		if f.KeepsNotNull = !f.Key && neverNull(m, *f, shared) && (!m.TargetTable.Exists || was.NotNull && !f.Target.Nullable); f.KeepsNotNull {
			f.Target.Nullable = false
		}
	}
	m.TargetTable.Columns = slices.Clone(m.TargetTable.Columns)
	for i, column := range m.TargetTable.Columns {
		was, _ := last.column(column.Name)
		field := fieldNamed(m.Fields, column.Name)
		if !was.NotNull || column.Nullable || field >= 0 && (m.Fields[field].KeepsNotNull || m.Fields[field].Key) {
			continue
		}
		column.Nullable, column.Required = true, false
		if m.TargetTable.Columns[i], m.Relaxed = column, append(m.Relaxed, column); field >= 0 {
			m.Fields[field].Target = column
		}
	}
}

// distribute picks the key column by which a dedicated pool places a new target's rows: the one with the most
// values in a sample. A date comes last, since the rows of one day would all go to one of the pool's distributions.
func distribute(ctx context.Context, source *conn.Reader, m *Mapping) (hazards problem.Hazards, err error) {
	const sampled, distributions = 100_000, 60
	keys, best := m.Keys(), 0
	if d := m.Source; len(keys) > 1 {
		counts := sqlgen.Each(keys, func(f Field) string { return d.Count("DISTINCT s." + d.Quote(f.Name)) })
		row, err := source.First(ctx, nil, sqlgen.Select(counts, sqlgen.Nest(d.Page(m.Read(keys), 0, sampled))+" AS s"))
		if err != nil {
			return nil, err
		}
		spread := func(i int) int64 {
			if keys[i].Target.Type.Kind.Dated() {
				return min(row.Int(i), distributions-1)
			}
			return row.Int(i)
		}
		for i := range keys {
			if spread(i) >= spread(best) {
				best = i
			}
		}
		hazards.Note(problem.DDL, "The target is distributed by %s, which has %s in the source's first rows. It needs %d to use the whole pool.",
			keys[best].Name, problem.Count(row.Int(best), "value", "values"), distributions)
	}
	m.Fields[fieldNamed(m.Fields, keys[best].Name)].Target.Distributes = true
	return hazards, nil
}

// otherCollations points out the new columns that do not get the database's own collation.
func otherCollations(m *Mapping, usual string) (hazards problem.Hazards) {
	columns := map[string][]string{}
	for _, f := range m.FieldsThat(func(f Field) bool { return f.Added || !m.TargetTable.Exists }) {
		if collation := f.Target.Type.Collation; collation != "" && !strings.EqualFold(collation, usual) {
			columns[collation] = append(columns[collation], f.Name)
		}
	}
	for _, collation := range slices.Sorted(maps.Keys(columns)) {
		hazards.Note(problem.DDL, "The collation of %s is %s and not the database's own, so that values compare as they do in the source. A join to other text may need COLLATE.",
			strings.Join(columns[collation], ", "), collation)
	}
	return hazards
}
