package contract

import (
	"testing"
	"time"

	"tidemark/engine"
)

func TestHistoryListsEveryKindOfRunNewestFirst(t *testing.T) {
	onEach(t, func(f *fixture) {
		const reason = "João's \"audit\"; --\n😀"
		f.seed(4)
		equal(f, "runs before the first", len(f.history()), 0)
		load := f.load()
		f.dst.Exec("UPDATE {dst} SET customer = 'spoilt' WHERE id < 3")
		backfill := f.run(f.planLoad(engine.LoadOptions{From: "2025-01-02", To: "2025-01-03", Reason: reason}))
		repair := f.repair(engine.RepairOptions{Reason: reason})
		reset := f.reset(engine.ResetOptions{To: "2025-01-02", Reason: reason})

		logged := f.history()
		equal(f, "the IDs", each(logged, func(r engine.Run) int64 { return r.ID }), []int64{4, 3, 2, 1})
		equal(f, "the kinds", each(logged, func(r engine.Run) engine.Kind { return r.Kind }),
			[]engine.Kind{engine.KindReset, engine.KindRepair, engine.KindBackfill, engine.KindLoad})
		equal(f, "the reasons", each(logged, func(r engine.Run) string { return r.Reason }), []string{reason, reason, reason, ""})
		equal(f, "the log", each(logged, facts), each([]engine.Run{reset, repair, backfill, load}, facts))
		for _, run := range logged {
			f.expect(run.Actor != "" && run.Duration >= 0 && time.Since(run.Started).Abs() < time.Hour, "who and when are wrong in %+v", run)
		}
		f.expect(len(logged[3].Timings) > 0, "the load's steps were not timed")

		latest, err := f.engine().History(f.Context(), f.table.Name, 1)
		f.ok(err)
		equal(f, "a history of one", latest, logged[:1])
		equal(f, "the last run", facts(*f.status().LastRun), facts(reset))
	})
}

// facts leaves out what two clocks, or two moments, may tell differently.
func facts(run engine.Run) engine.Run {
	run.Started, run.Duration, run.Timings, run.Warnings, run.WarningAdvice = time.Time{}, 0, nil, nil, nil
	run.Table, run.Command = "", ""
	return run
}

func TestHistoryLogsALoadThatStoppedAtItsKeys(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.keyed = false
		f.loaded(2)
		f.add(row{nil, "nobody", 1, day(3)})
		f.refuses("NULL")
		logged := f.history()[0]
		equal(f, "the status", logged.Status, engine.Failed)
		f.mentions([]string{logged.Error}, "NULL")
	})
}

func TestStatusGivesLagAndPendingRows(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.seed(3)
		fresh := f.status()
		f.expect(fresh.Watermark == "" && fresh.Lag == nil && fresh.LastRun == nil, "before the first load: %+v", fresh)
		equal(f, "pending rows", *fresh.Pending, 3)

		f.load()
		equal(f, "pending rows", *f.status().Pending, 0)
		f.edit(1, "Inês", day(4))
		f.addDaily(5, 5)
		status := f.status()
		equal(f, "pending rows", *status.Pending, 2)
		f.expect((*status.Lag-time.Since(day(3))).Abs() < 24*time.Hour, "the lag is %v", *status.Lag)
	})
}

func TestLightStatusCountsNoLargeTableWithoutAnIndex(t *testing.T) {
	onEach(t, func(f *fixture) {
		pending := func() *int64 {
			status, err := f.newEngine().Status(f.Context(), f.table.Name, engine.StatusOptions{Light: true})
			f.ok(err)
			return status.Pending
		}
		f.keyed, f.indexed = false, false
		f.source(sales)
		f.src.Exec("INSERT INTO {src} SELECT n, 'old', 1, ? FROM "+f.src.Series(100_000), day(1))
		f.add(sale(0, day(3)))
		f.reset(engine.ResetOptions{To: typed(day(2))})
		equal(f, "pending rows without an index", pending(), nil)
		f.src.Exec("CREATE INDEX by_modified ON {src} (modified)")
		equal(f, "pending rows with an index", pending(), new(int64(1)))
	})
}

func TestStateFromANewerVersionIsRefusedUntouched(t *testing.T) {
	onEach(t, func(f *fixture) {
		f.loaded(2)
		f.addDaily(3, 3)
		plan := f.plan()
		f.dst.Exec("UPDATE {tidemark_version} SET version = version + 1")
		f.writesNothing(func() {
			f.explains(second(f.tryLoad(engine.LoadOptions{})), "upgrade")
			f.explains(second(f.tryPlanReset(engine.ResetOptions{Full: true})), "upgrade")
			f.explains(second(f.tryRepair(engine.RepairOptions{})), "upgrade")
			f.explains(second(f.engine().Status(f.Context(), f.table.Name, engine.StatusOptions{})), "upgrade")
			f.explains(second(f.engine().History(f.Context(), f.table.Name, 0)), "upgrade")
			f.explains(second(f.tryRun(plan)))
		})
	})
}
