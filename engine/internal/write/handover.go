package write

import (
	"slices"

	"tidemark/engine/internal/mapping"
	"tidemark/engine/internal/plan"
	"tidemark/engine/internal/sqlgen"
)

// A unique value can pass from one row to another, and most databases check that row by row. So
// the rows that give up a value which another takes are written before the others.

// contested lists the target's unique indexes whose values can change hands, each as its fields.
func contested(m *mapping.Mapping) (indexes [][]mapping.Field) {
	for _, index := range m.TargetTable.Indexes {
		in := func(f mapping.Field) bool { return slices.Contains(index.Columns, f.Name) }
		fields, holdsKey := m.FieldsThat(in), !slices.ContainsFunc(m.Keys(), func(f mapping.Field) bool { return !in(f) })
		if m.TargetFilled && index.Unique && len(fields) == len(index.Columns) && !holdsKey && slices.ContainsFunc(fields, mapping.Field.Updatable) {
			indexes = append(indexes, fields)
		}
	}
	return indexes
}

// HandsOver reports whether a run's first commit may write rows that belong to its later ranges.
func HandsOver(m *mapping.Mapping) bool { return contested(m) != nil }

// handOver serves all the ranges in the first, since a value may be given up in a later range than it is taken.
func handOver(rows Staged) []plan.Step {
	var givesUp, takesFree []string
	for _, fields := range contested(rows.Mapping) {
		same := sqlgen.And(sqlgen.Each(fields, func(f mapping.Field) string { return rows.Stored(f) + " = " + rows.Converted(f) })...)
		changes := sqlgen.Flag(same) + " = 0"
		givesUp = append(givesUp, sqlgen.And(changes, sqlgen.Exists(rows.Rows+" AS s", sqlgen.IsChange, same)))
		takesFree = append(takesFree, sqlgen.Or(same, "NOT "+sqlgen.Exists(rows.TargetName()+" AS t", same)))
	}
	// Each further statement would fire these triggers again. Their database checks a statement as a
	// whole, so it needs help only between ranges.
	fires := rows.TargetTable.Triggers && rows.Target.Traits().StatementTriggers
	if givesUp == nil || fires && rows.Range == "" {
		return nil
	}
	remove := merge(rows)
	remove.Split, remove.Insert, remove.Filter = true, nil, rows.Once()
	update := remove
	// A row that others of its table refer to can go only after they have changed.
	remove.Update, remove.Removes, remove.Seek = nil, remove.Removes && !rows.TargetTable.RefersToItself, false
	update.Removes, update.Filter = false, sqlgen.And(update.Filter, sqlgen.Or(givesUp...), sqlgen.And(takesFree...))
	free := plan.Do("Free the unique values that change hands", rows.Target.Apply(update)...)
	// What such a trigger writes would count as a change, and the step would never end.
	if !fires {
		free.Title, free.Role = free.Title+", until none is left", plan.Repeats
	}
	return []plan.Step{plan.Do("Remove the deleted rows", rows.Target.Apply(remove)...), free}
}
