package proof

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"tidemark/engine"
)

// A total is bad if it is negative, which a check finds, or if the table of allowed totals lacks it, which only the write does.
func TestNoRejectIsForgotten(t *testing.T) {
	On(t, Everywhere(), func(t *testing.T, rig *Rig) {
		rapid.Check(t, func(rt *rapid.T) {
			r := rig.ForCase(t, rt)
			r.Table.OnBadRow, r.Table.Checks, r.Table.BatchRows = engine.RejectBadRow, []string{"total >= 0"}, rapid.SampledFrom([]int{2, 1000}).Draw(rt, "batch rows")
			r.Drop(append(r.Written(), "allowed")...)
			r.CreateSource(Sales, true)
			r.Target.Exec("CREATE TABLE {allowed} (total {:bigint} PRIMARY KEY)")
			r.Target.Insert("allowed", []any{0}, []any{1}, []any{2})
			r.Target.Exec("CREATE TABLE {dst} (id {:bigint} PRIMARY KEY, total {:bigint} REFERENCES {allowed} (total), modified {:timestamp})")
			e, totals, hour := r.Open(), rapid.IntRange(-1, 4), 0
			for range rapid.IntRange(1, 5).Draw(rt, "runs") {
				for range rapid.IntRange(0, 6).Draw(rt, "writes") {
					id := keys.Draw(rt, "id")
					hour++
					r.Source.Exec("DELETE FROM {src} WHERE id = ?", id)
					r.Source.Insert("src", []any{id, totals.Draw(rt, "total"), Hour(hour)})
				}
				// A row that is set aside may be mended without a new watermark.
				for _, key := range r.Snapshot("id").SetAside {
					r.Source.Exec(fmt.Sprint("UPDATE {src} SET total = ", totals.Draw(rt, "mended"), " WHERE ", key))
				}
				p, err := e.PlanLoad(r.Context(), r.Table.Name, engine.LoadOptions{})
				r.Check(err)
				run, err := r.runUntil(e, p, crashPoint(rt, p))
				setAside := r.Agreement().SetAside
				if errors.Is(err, context.Canceled) {
					continue
				}
				r.Check(err)
				var bad []string
				for _, row := range r.Source.Rows("SELECT id FROM {src} WHERE total NOT BETWEEN 0 AND 2") {
					bad = append(bad, "id="+row[0])
				}
				slices.Sort(setAside)
				if slices.Sort(bad); !slices.Equal(setAside, bad) || run.Rejected != int64(len(bad)) {
					r.Fatalf("the run counts %d and has set aside %v, want %v", run.Rejected, setAside, bad)
				}
			}
		})
	})
}
