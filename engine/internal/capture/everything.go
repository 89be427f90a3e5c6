package capture

import (
	"context"

	"tidemark/engine/internal/compare"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/sqlgen"
	"tidemark/engine/internal/state"
	"tidemark/engine/internal/table"
	"tidemark/engine/internal/watermark"
)

// Classified reads some rows, and notes of each whether it is left to the next load. In a table
// without a watermark none is, since that would hide every difference.
func Classified(t *table.Table, rows compare.Selection) (compare.Extract, sqlgen.Bindings) {
	if !t.Config.Incremental() {
		return compare.Extract{Rows: rows, InWindow: "1 = 0"}, nil
	}
	w := Since(t, t.Start.Watermark)
	return w.Classify(t.Mapping, rows), w.Values
}

// Everything compares the whole source with the target, and finds what no watermark can: the
// differences behind it. It leaves the pending rows and the watermark to the next load.
type Everything struct {
	// DeleteExtra includes the target's keys that the source lacks.
	DeleteExtra bool
}

// Find implements Method.
func (e Everything) Find(ctx context.Context, t *table.Table, from state.Position) (c Changes, err error) {
	rows, notes, err := compare.NarrowRows(ctx, t)
	if err != nil {
		return c, err
	}
	c.Next, c.Costs = from, notes
	c.Extract, c.Values = Classified(t, rows)
	delta, err := compare.Open(ctx, t, c.Extract, c.Values)
	if err != nil {
		return c, err
	}
	defer delta.Close(ctx)
	found, err := delta.Differences(ctx)
	if err != nil {
		return c, err
	}
	if c.Count = found.Missing + found.Different; t.Config.Incremental() {
		var survey Survey
		survey, err = SurveyWindow(ctx, t, Since(t, watermark.Value{}))
		c.Hazards = survey.Hazards
	}
	switch {
	case e.DeleteExtra && t.Mapping.TargetTable.Exists:
		c.Extra, c.Count, c.Extract.Complete, c.ChecksDeletes = &Extra{Keys: found.Extra}, c.Count+found.Extra, true, true
		if found.Extra > 0 {
			c.Hazards = append(c.Hazards, FormerSibling(t)...)
		}
	case found.Extra > 0:
		c.Hazards.Add(problem.Data, "The target has %s that the source lacks. Only %s touches such rows.",
			problem.Count(found.Extra, "key", "keys"), problem.DeleteExtra)
	}
	return c, err
}
