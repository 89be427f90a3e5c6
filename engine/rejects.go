package engine

import (
	"context"

	"tidemark/engine/internal/state"
	"tidemark/engine/internal/table"
)

// BadRow is a row that cannot be loaded.
type BadRow struct {
	// Key has a cell for each of the Columns. In a table without a key, those are its first three.
	Columns []string
	Key     []Cell
	Reason  string
	// Run is the last that tried a row which is set aside. It is zero for any other.
	Run int64
}

// Rejects lists the rows that are set aside now, in the order of their keys.
func (e *Engine) Rejects(ctx context.Context, name string) ([]BadRow, error) {
	rows, err := table.WithTarget(ctx, e.registry, name, func(t *table.Target) ([]state.BadRow, error) { return t.Rejects, nil })
	return convert(rows, badRowOf), e.explain(err)
}

func badRowOf(r state.BadRow) BadRow {
	return BadRow{Columns: r.Columns, Key: cellsOf(r.Key), Reason: r.Reason, Run: r.Run}
}
