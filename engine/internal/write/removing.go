package write

import (
	"slices"

	"tidemark/engine/internal/mapping"
	"tidemark/engine/internal/plan"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/sqlgen"
)

// removing is an upsert that takes deleted rows out of the target.
type removing struct {
	upsert
	allowMassDelete bool
}

func (removing) Removes() bool { return true }

// Allows none where rows can be soft-deleted, since the guard has to count them all before the first write.
func (r removing) Allows(m *mapping.Mapping) plan.Shortcuts {
	if m.RemoveWhen != "" {
		return 0
	}
	return r.allows(m)
}

func (removing) Hazards(m *mapping.Mapping, deletes Deletes) (hazards problem.Hazards) {
	if deletes.Soft {
		hazards.Add(problem.Delete, "Rows for which %s holds are removed from the target.", m.Config.Deletes.When)
	}
	if deletes.ExtraKeys > 0 {
		hazards.Add(problem.Delete, "This removes the rows of %s that the source lacks.", problem.Count(deletes.ExtraKeys, "key", "keys"))
	}
	return hazards
}

func (r removing) Guards(rows Staged) []string {
	if r.allowMassDelete || rows.NewTarget || rows.RemoveWhen == "" && rows.ExtraKeys == "" {
		return nil
	}
	return []string{massDeleteGuard(rows.Mapping, rows.count(sqlgen.ActionIs(sqlgen.Delete))+rows.PlusExtraKeys())}
}

func (r removing) Apply(rows Staged) []plan.Step {
	steps := r.apply(rows)
	if rows.ExtraKeys == "" {
		return steps
	}
	m, nullKey := extraKeys(rows)
	m.Removes = true
	statements := rows.Target.Apply(m)
	if nullKey != "" {
		statements = append(statements, "DELETE FROM "+m.Table+sqlgen.Where(nullKey))
	}
	remove := plan.Do("Remove the extra rows", statements...)
	if contested(rows.Mapping) != nil && !rows.TargetTable.RefersToItself {
		return slices.Insert(steps, 0, remove) // They may hold unique values that other rows take.
	}
	return append(steps, remove)
}
