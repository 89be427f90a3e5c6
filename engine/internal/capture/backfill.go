package capture

import (
	"context"
	"time"

	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/state"
	"tidemark/engine/internal/table"
	"tidemark/engine/internal/watermark"
)

// Backfill finds the rows between two values, both included, and leaves the watermark alone. The
// values are as a person typed them; an empty one is no bound.
type Backfill struct{ From, To string }

// Find implements Method.
func (b Backfill) Find(ctx context.Context, t *table.Table, from state.Position) (Changes, error) {
	w, err := b.window(t)
	if err != nil {
		return Changes{}, err
	}
	survey, err := SurveyWindow(ctx, t, w)
	return survey.changes(t.Mapping, state.Position{Watermark: from.Watermark}), err
}

func (b Backfill) window(t *table.Table) (Window, error) {
	from, err := ReadTyped(t, "from", b.From)
	if err != nil {
		return Window{}, err
	}
	to, err := ReadTyped(t, "to", b.To)
	if err != nil {
		return Window{}, err
	}
	upper, end, last := "<=", to.Value, to.Value
	if to.Following.IsSet() {
		// The day's last instant could round up to midnight in the column's type, so it is only shown.
		upper, end, last = "<", to.Following, to.Following.Add(-time.Nanosecond)
	}
	if axis := t.Mapping.Axis; last.IsSet() && from.Value.After(last) {
		return Window{}, problem.Misuse("the range starts at %s, after its end at %s", axis.Text(from.Value), axis.Text(last)).Advise("Swap the two values.")
	}
	w := Between(t, from.Value, upper, end)
	w.To = last
	if !w.Lower && w.Upper == "" {
		w.Undated = Since(t, watermark.Value{}).Undated
	}
	return w, nil
}

// ReadTyped reads a value of the watermark column that a person gave for an option.
func ReadTyped(t *table.Table, option, text string) (watermark.Typed, error) {
	if text == "" {
		return watermark.Typed{}, nil
	}
	axis := t.Mapping.Axis
	value, err := axis.Read(text, t.Start.Watermark, t.Clock)
	if err == nil {
		return value, nil
	}
	refuse, hint := problem.Misuse, "Write an ID such as 5000, or -500 to count back from the watermark."
	if axis.Dated() {
		hint = "Write 2026-02, 2026-02-01, 2026-02-01 14:30, -3d (from the watermark) or now-3d."
	}
	if watermark.Readable(text) {
		refuse = problem.NotApplicable
	}
	return value, refuse("%s: %v", option, err).Advise("%s", hint)
}
