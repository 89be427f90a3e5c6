package capture

import (
	"context"

	"tidemark/engine/internal/compare"
	"tidemark/engine/internal/mapping"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/state"
	"tidemark/engine/internal/table"
	"tidemark/engine/internal/watermark"
)

// AllRows selects the whole source.
type AllRows struct{}

// Query implements compare.Selection.
func (AllRows) Query(m *mapping.Mapping, columns []mapping.Field) string { return m.Read(columns) }

// Everything compares the whole source with the target, and finds what no watermark can: the
// differences behind it. It leaves the pending rows and the watermark to the next load.
type Everything struct {
	// DeleteExtra includes the target's keys that the source lacks.
	DeleteExtra bool
}

// Find implements Method.
func (e Everything) Find(ctx context.Context, t *table.Table, from state.Position) (Changes, error) {
	w := Since(t, from.Watermark)
	c := Changes{Extract: w.Classify(t.Mapping, AllRows{}), Values: w.Values, Next: from}
	delta, err := compare.Open(ctx, t, c.Extract, c.Values)
	if err != nil {
		return c, err
	}
	defer delta.Close(ctx)
	found, err := delta.Differences(ctx)
	if err != nil {
		return c, err
	}
	survey, err := SurveyWindow(ctx, t, Since(t, watermark.Value{}))
	c.Count, c.Hazards = found.Missing+found.Different, survey.Hazards
	switch {
	case e.DeleteExtra && t.Mapping.TargetTable.Exists:
		c.Extra, c.Count = &Extra{Keys: found.Extra}, c.Count+found.Extra
		if other := t.Stored.Sibling; found.Extra > 0 && other != "" && t.Mapping.Siblings == nil {
			c.Hazards.Add(problem.Data, "A table named %s has loaded this target too. If it still does, the extra rows include its own.", other)
		}
	case found.Extra > 0:
		c.Hazards.Add(problem.Data, "The target has %s that the source lacks. Only %s touches such rows.",
			problem.Count(found.Extra, "key", "keys"), problem.DeleteExtra)
	}
	return c, err
}
