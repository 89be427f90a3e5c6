package write

import (
	"tidemark/engine/internal/compare"
	"tidemark/engine/internal/mapping"
	"tidemark/engine/internal/plan"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
)

// Hooks lists the hooks that a table's configuration asks of its loads.
func Hooks(m *mapping.Mapping) (hooks []Hook) {
	if m.Staging != nil {
		hooks = append(hooks, stagingCopy{})
	}
	return hooks
}

// stagingCopy fills the table that `staging` names. The merge does not read that table, so its
// types and constraints cannot change what reaches the target.
type stagingCopy struct{}

// Allows none, since the copy is of all the staged rows at once.
func (stagingCopy) Allows(*mapping.Mapping) plan.Shortcuts { return 0 }

func (stagingCopy) Hazards(m *mapping.Mapping, _ Deletes) (hazards problem.Hazards) {
	if !m.Staging.Exists {
		hazards.Add(problem.DDL, "The staging table %s is created.", m.Staging.Name)
	}
	return hazards
}

func (stagingCopy) Steps(rows Staged) HookSteps {
	var steps []plan.Step
	d, staging := rows.Target, *rows.Staging
	if !staging.Exists {
		staging.Columns = mapping.StagedColumns(rows.Fields)
		steps = append(steps, plan.Do("Create "+staging.Name.String(), createTable(d, staging, nil)...).As(plan.Defines))
	}
	var columns []schema.Column
	var values []string
	for _, f := range rows.Fields {
		if column, ok := staging.Column(f.Name); ok && !column.Generated {
			columns, values = append(columns, column), append(values, d.Convert(rows.Staged(f), f.Type, column.Type))
		}
	}
	name := staging.Name.Quoted(d.Quote)
	good := sqlgen.If(rows.SetsAside, "s."+compare.FaultColumn+" IS NULL")
	fill := append([]string{d.Truncate(name)}, d.Append(name, columns, sqlgen.Select(values, rows.Rows+" AS s", good))...)
	return HookSteps{AfterStaging: append(steps, plan.Do("Fill "+staging.Name.String(), fill...))}
}
