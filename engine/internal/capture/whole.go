package capture

import (
	"context"

	"tidemark/engine/internal/compare"
	"tidemark/engine/internal/plan"
	"tidemark/engine/internal/sqlgen"
	"tidemark/engine/internal/state"
	"tidemark/engine/internal/table"
)

// Whole finds the changes of a table that has no watermark, by comparing all of it.
type Whole struct{}

// Find implements Method.
func (Whole) Find(ctx context.Context, t *table.Table, _ state.Position) (c Changes, err error) {
	m := t.Mapping
	rows, notes, err := compare.NarrowRows(ctx, t)
	if err != nil {
		return c, err
	}
	agree := rows.Buckets != nil && len(rows.Buckets.Differing) == 0
	if rows.Buckets != nil {
		c.Count = rows.Buckets.SourceRows.All
	} else if c.Count, err = t.Source.Count(ctx, nil, m.CountSource()); err != nil {
		return c, err
	}
	if t.Config.Replaces() && !agree {
		// A row that changes also changes its bucket, so only one read of all the rows gives a true copy.
		rows, notes = compare.AllRows{}, nil
	}
	c.Extract = compare.Extract{Rows: rows, OnlyChanges: true, Seek: rows.Buckets != nil && m.Seeks(rows.Buckets.SourceRows.Differing)}
	c.Values = sqlgen.Bindings{sqlgen.SourceRows: sqlgen.Number(c.Count)}
	c.Advances, c.Allows, c.SoftDeletes, c.Costs = true, plan.Append, m.RemoveWhen != "", notes
	if c.ChecksDeletes = DeletesDue(t); c.ChecksDeletes && t.Stored.TargetHasRows && !agree {
		c.Extra, c.Extract.Complete = &Extra{}, true
	}
	return c, nil
}
