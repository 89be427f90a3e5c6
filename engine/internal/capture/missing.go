package capture

import (
	"context"

	"tidemark/engine/internal/compare"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/state"
	"tidemark/engine/internal/table"
)

// DeletesDue reports whether the next load looks for the rows that have left the source.
func DeletesDue(t *table.Table) bool {
	return t.Config.FollowsMissing() && t.Stored.DeleteCheck.Due(t.Config.Deletes.Every)
}

// WithMissing is a Method that also finds the keys which have left the source, since no watermark shows those.
type WithMissing struct{ Method }

// Find implements Method.
func (w WithMissing) Find(ctx context.Context, t *table.Table, from state.Position) (Changes, error) {
	c, err := w.Method.Find(ctx, t, from)
	if err != nil {
		return c, err
	}
	keys, notes, err := SourceKeys(ctx, t)
	if c.ChecksDeletes, c.Costs = true, append(c.Costs, notes...); keys != nil {
		// The guards have to count the deletes before the first write, which no shortcut would wait for.
		c.Extra, c.Allows = &Extra{SourceKeys: keys}, 0
	}
	return c, err
}

// SourceKeys reads the keys against which the target's are checked. It is nil if no key can be missing.
func SourceKeys(ctx context.Context, t *table.Table) (*compare.Extract, problem.Hazards, error) {
	if !t.Stored.TargetHasRows {
		return nil, nil, nil
	}
	rows, notes, err := compare.NarrowKeys(ctx, t)
	if err != nil || rows.Buckets != nil && rows.Buckets.TargetRows.Differing == 0 {
		return nil, notes, err
	}
	return &compare.Extract{Rows: rows, Temp: compare.KeysTemp, Complete: true}, notes, nil
}

// CountExtra counts ahead of a load what it would delete for being missing. In a table without a key,
// that is the number of rows by which the target shrinks.
func CountExtra(ctx context.Context, t *table.Table, c Changes) (n int64, err error) {
	if t.Config.Replaces() {
		n, err = t.Conn.Count(ctx, nil, t.Mapping.CountTarget())
		return max(0, n-c.Count), err
	}
	keys := c.Extra.SourceKeys
	if keys == nil {
		keys = &compare.Extract{Rows: c.Extract.Rows}
	}
	extra, err := compare.OpenExtra(ctx, t, *keys)
	if err != nil {
		return 0, err
	}
	defer extra.Close(ctx)
	return extra.Count(ctx)
}

// FormerSibling warns of a table that the state knows, and the configuration does not.
func FormerSibling(t *table.Table) (hazards problem.Hazards) {
	if other := t.Stored.Sibling; other != "" && t.Mapping.Siblings == nil {
		hazards.Add(problem.Data, "A table named %s has loaded this target too. If it still does, the extra rows include its own.", other)
	}
	return hazards
}
