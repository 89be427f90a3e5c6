package proof

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"tidemark/engine"
)

// moment is the target just before a run, with every version and every audit column.
type moment struct {
	run       int64
	rows      []string
	watermark int
	// unjournalled says that the run filled an empty target.
	unjournalled bool
}

func (w *world) moment() moment {
	m := moment{watermark: w.watermark}
	if w.Table.Journal > 0 && slices.Contains(w.Target.Tables(), "dst") {
		for _, row := range w.Target.Rows("SELECT * FROM {dst}") {
			m.rows = append(m.rows, strings.Join(row, "|"))
		}
		slices.Sort(m.rows)
	}
	return m
}

func (w *world) remember(before moment, run engine.Run) {
	if before.run, before.unjournalled = run.ID, before.rows == nil && ChangesOf(run) != (Changes{}); run.ID != 0 {
		w.moments = append(w.moments, before)
	}
}

// takeBack undoes some of the latest runs. The target is then just as it was before them, or after a crash as it is now.
func (w *world) takeBack(t *rapid.T) {
	if len(w.moments) == 0 {
		return
	}
	i := len(w.moments) - rapid.IntRange(1, len(w.moments)).Draw(t, "runs")
	p, err := w.engine.PlanUndo(w.Context(), w.Table.Name, engine.UndoOptions{Run: w.moments[i].run})
	if slices.ContainsFunc(w.moments[i:], func(m moment) bool { return m.unjournalled }) {
		if err == nil || !strings.Contains(err.Error(), "the journal of") {
			w.Fatalf("an undo across a gap gave %v", err)
		}
		return
	}
	if w.Check(err); !slices.Contains(w.Target.Tables(), "dst") {
		return
	}
	want := w.moment()
	switch _, err := w.runUntil(w.engine, p, crashPoint(t, p)); {
	case err == nil:
		want, w.moments, w.undoTo = w.moments[i], w.moments[:i], nil
		w.unseen = true // A repair or a backfill may have been taken back.
		w.Check(w.engine.Resume(w.Context(), w.Table.Name))
	case !errors.Is(err, context.Canceled):
		w.Fatalf("an undo failed: %v", err)
	}
	w.target, w.watermark = w.observe()
	if got := w.moment(); !reflect.DeepEqual(got.rows, want.rows) || got.watermark != want.watermark {
		w.Fatalf("an undo left %v at %d, want %v at %d", got.rows, got.watermark, want.rows, want.watermark)
	}
	if w.Table.SCD2 != nil {
		w.history = w.periods()
	}
}
