package write

import (
	"tidemark/engine/internal/mapping"
	"tidemark/engine/internal/plan"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/sqlgen"
)

// flagging is an upsert that keeps deleted rows, and marks them in a column of the target.
type flagging struct{ upsert }

func (flagging) Removes() bool { return false }

// Allows leaves out the single pass, whose counters cannot tell a marked row from an updated one.
func (f flagging) Allows(m *mapping.Mapping) plan.Shortcuts {
	return f.allows(m) & (plan.Append | plan.DirectRanges)
}

func (flagging) Hazards(_ *mapping.Mapping, deletes Deletes) (hazards problem.Hazards) {
	if deletes.ExtraKeys > 0 {
		hazards.Add(problem.Delete, "This marks as deleted the rows of %s that the source lacks.", problem.Count(deletes.ExtraKeys, "key", "keys"))
	}
	return hazards
}

// Guards has none, since a mark can be taken back.
func (flagging) Guards(Staged) []string { return nil }

// Apply needs no step for soft deletes, since the flag is a loaded column like any other.
func (f flagging) Apply(rows Staged) []plan.Step {
	steps := f.apply(rows)
	if rows.ExtraKeys == "" {
		return steps
	}
	flag, _ := rows.DeleteFlag()
	m, nullKey := extraKeys(rows)
	m.Update = rewritten(rows.Mapping, assignment(rows.Mapping, flag, rows.FlagValue(flag, true)))
	statements := rows.Target.Apply(m)
	if nullKey != "" {
		statements = append(statements, "UPDATE "+m.Table+"\n"+m.Set()+sqlgen.Where(nullKey))
	}
	return append(steps, plan.Do("Mark the extra rows", statements...))
}
