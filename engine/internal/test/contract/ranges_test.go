package contract

import (
	"context"
	"errors"
	"slices"
	"testing"

	"tidemark/engine"
)

func TestProgressCountsStepsRangesAndRows(t *testing.T) {
	inEveryShape(t, func(f *fixture) {
		f.seed(10)
		plan := f.plan()
		var events []engine.Event
		f.ok(second(f.engine().Run(f.Context(), plan, func(e engine.Event) { events = append(events, e) })))

		var last engine.Event
		for _, e := range events {
			f.expect(e.Steps == len(plan.Steps) && e.Step >= 1 && e.Step <= e.Steps && e.Title == plan.Steps[e.Step-1].Title, "%+v is no step of the plan", e)
			f.expect(e.Rows >= last.Rows && e.Rows <= e.Total && e.Range <= e.Ranges && e.Elapsed >= last.Elapsed, "%+v follows %+v", e, last)
			last = e
		}
		equal(f, "rows planned, total and read", []int64{plan.Rows, last.Total, last.Rows}, []int64{10, 10, 10})
		equal(f, "the last range", slices.Max(each(events, func(e engine.Event) int { return e.Range })), plan.Ranges)
	})
}

func TestRangesNeverSplitATie(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.table.BatchRows = 3
		f.source(sales)
		f.addEach(0, 19, func(id int) any { return day(1 + id/5) })
		run, err := f.loadUntil(func(e engine.Event) bool { return e.Range >= 3 })
		f.expect(errors.Is(err, context.Canceled), "want a cancelled load, got: %v", err)
		f.expect(run.Inserted > 0 && f.targetRows()%5 == 0, "%d rows were committed from ties of 5", f.targetRows())
		f.covered()
	})
}

// interrupt cancels a load of n daily sales midway, and checks that the next takes only the rest.
func (f *fixture) interrupt(n int64) {
	f.Helper()
	f.table.BatchRows = 3
	run, err := f.loadUntil(func(e engine.Event) bool { return e.Range >= 3 })
	f.expect(errors.Is(err, context.Canceled), "want a cancelled load, got: %v", err)
	kept := f.targetRows()
	f.expect(kept > 0 && kept < n, "the cancelled load kept %d rows of %d", kept, n)
	for _, told := range []engine.Run{run, f.history()[0]} {
		equal(f, "the status", told.Status, engine.Cancelled)
		equal(f, "rows inserted", told.Inserted, kept)
	}
	f.covered()

	rest := f.loads(changes{insert: n - kept})
	f.expect(rest.Read <= n-kept+1, "with %d rows left, the next load read %d", n-kept, rest.Read)
}

func TestAnInterruptedLoadResumes(t *testing.T) {
	inEveryShape(t, func(f *fixture) {
		f.seed(15)
		f.interrupt(15)
		f.inStep()
	})
}

func TestAnInterruptedLoadResumesWhileHeldBack(t *testing.T) {
	where(t, fromServer, func(f *fixture) {
		f.seed(15)
		commit := f.slowWriter()
		f.interrupt(15)
		commit(sale(99, day(2)))
		f.loads(changes{insert: 1})
		f.inStep()
	})
}

func TestRowsThatChangeDuringALoadAreNotLost(t *testing.T) {
	where(t, from(engine.Postgres), func(f *fixture) {
		cases(f, map[string]bool{"indexed": true, "heap": false}, func(f *fixture, indexed bool) {
			f.table.BatchRows, f.indexed = 3, indexed
			f.seed(12)
			f.ok(second(f.loadAround(2, func() {
				f.edit(1, "already loaded", day(20))
				f.edit(11, "not loaded yet", day(21))
				f.addDaily(22, 22)
			})))
			f.load()
			f.inStep()
		})
	})
}

func TestRowsThatArriveAfterThePlanAreNotLost(t *testing.T) {
	inEveryShape(t, func(f *fixture) {
		f.loaded(2)
		f.addDaily(3, 9)
		plan := f.plan()
		f.edit(4, "Inês", day(11))
		f.add(sale(10, day(9)), sale(12, day(12)))
		f.run(plan)
		f.covered()
		f.load()
		f.inStep()
	})
}
