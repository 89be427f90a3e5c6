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
