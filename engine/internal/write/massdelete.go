package write

import (
	"context"
	"fmt"

	"tidemark/engine/internal/conn"
	"tidemark/engine/internal/mapping"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/sqlgen"
)

// A run that removes more rows than MassDeleteRows, and more than one row in massDeleteShare of
// the target, needs consent.
const (
	MassDeleteRows  = 100
	massDeleteShare = 4
)

// massDeleteGuard counts the target only when the first limit is passed.
func massDeleteGuard(m *mapping.Mapping, removals string) string {
	d := m.Target
	text := sqlgen.FaultText(d, sqlgen.MassDelete, "this would remove %s rows, more than a quarter of the target", d.AsText("c.n", sqlgen.BigInt(d)))
	tooMany := fmt.Sprintf("CASE WHEN c.n <= %d THEN 0 WHEN c.n * %d > %s THEN 1 END = 1", MassDeleteRows, massDeleteShare, sqlgen.Subquery(m.CountTarget()))
	return d.Guard("mass_delete", sqlgen.SelectOne(text+" AS fault", "(SELECT "+removals+" AS n) AS c", tooMany))
}

// MassDeletion gives a hazard if the guard would stop a run that removes so many rows.
func MassDeletion(ctx context.Context, target *conn.Reader, m *mapping.Mapping, removals int64) (hazards problem.Hazards, err error) {
	if removals <= MassDeleteRows {
		return nil, nil
	}
	rows, err := target.Count(ctx, nil, m.CountTarget())
	if err == nil && removals*massDeleteShare > rows {
		hazards.Add(problem.Delete, "Removing %d of the target's %d rows is a mass deletion, which needs %s.", removals, rows, problem.AllowMassDelete)
	}
	return hazards, err
}

// EmptiedGuard stops a run that would leave no live row in the target, however few it has now. A source
// is more often empty by accident, or halfway through its own reload, than for good.
func EmptiedGuard(rows Staged) string {
	d, arriving := rows.Target, sqlgen.Exists(rows.Rows+" AS s", sqlgen.Or(sqlgen.ActionIs(sqlgen.Insert), sqlgen.ActionIs(sqlgen.Update)))
	text := sqlgen.FaultText(d, sqlgen.MassDelete, "the source is empty, and this would delete every row of the target (%s)", d.AsText("c.n", sqlgen.BigInt(d)))
	all := fmt.Sprintf("CASE WHEN c.n = 0 OR %s THEN 0 WHEN c.n >= %s THEN 1 END = 1", arriving, sqlgen.Subquery(rows.CountLive()))
	return d.Guard("emptied", sqlgen.SelectOne(text+" AS fault", "(SELECT "+rows.ExtraCount()+" AS n) AS c", all))
}

// Emptying gives a hazard if EmptiedGuard would stop a run that finds so many extra rows.
func Emptying(ctx context.Context, source *conn.Reader, m *mapping.Mapping, extra int64) (hazards problem.Hazards, err error) {
	if extra == 0 {
		return nil, nil
	}
	row, err := source.First(ctx, nil, m.Source.Page(m.Select([]string{"1 AS n"}), 0, 1))
	if err == nil && row == nil {
		hazards.Add(problem.Delete, "The source is empty. Deleting every row of the target is a mass deletion, which needs %s.", problem.AllowMassDelete)
	}
	return hazards, err
}
