package contract

import (
	"fmt"
	"slices"
	"testing"

	"tidemark/engine"
)

// compared is a table of n sales, loaded once in ModeCompare.
func (f *fixture) compared(n int) {
	f.Helper()
	f.seed(n)
	f.table.Mode, f.table.Watermark = engine.ModeCompare, ""
	f.loads(changes{insert: int64(n)})
}

// replaced is a table without a key, loaded once with some rows.
func (f *fixture) replaced(rows ...row) {
	f.Helper()
	f.table.Mode, f.table.Key, f.table.Watermark, f.keyed, f.indexed = engine.ModeReplace, nil, "", false, false
	f.source("code {:text}, amount {:decimal}")
	f.add(rows...)
	f.loads(changes{insert: int64(len(rows))})
}

func TestCompareWritesOnlyTheDifferences(t *testing.T) {
	inEveryShape(t, func(f *fixture) {
		f.compared(9)
		f.src.Exec("UPDATE {src} SET customer = 'Inês' WHERE id = 2")
		f.src.Exec("DELETE FROM {src} WHERE id = 3")
		f.dst.Exec("DELETE FROM {dst} WHERE id = 4")
		f.addAt(20, 20, nil)
		equal(f, "whether a load mends it", f.verifies(differences{missing: 2, different: 1, extra: 1}).LoadMends, true)
		equal(f, "why", f.why("2").Reason, engine.ReasonPending)

		run := f.loads(changes{insert: 2, update: 1, remove: 1})
		equal(f, "the run", []any{run.After, run.Unchanged, run.NoWatermark, run.CheckedDeletes, run.Warnings}, []any{engine.Watermark(""), int64(6), true, true, []string(nil)})
		f.inStep()
		f.verifies(differences{})
	})
}

func TestCompareCanKeepOrMarkTheRowsThatLeave(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.table.Deletes.Missing = new(false)
		f.compared(3)
		f.src.Exec("DELETE FROM {src} WHERE id = 2")
		f.loads(changes{})

		f.table.Deletes = engine.Deletes{TargetFlag: "is_deleted"}
		f.loads(changes{remove: 1})
		f.loads(changes{})
		f.addDaily(2, 2)
		f.loads(changes{update: 1})
		equal(f, "the marked rows", f.dst.Int("SELECT COUNT(*) FROM {dst} WHERE is_deleted = ?", true), 0)
	})
}

func TestCompareStillLetsAWatermarkPickTheNewestRowOfAKey(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.keyed, f.table.Mode = false, engine.ModeCompare
		f.source(sales)
		f.add(row{1, "Ana", 1, day(2)}, row{1, "Zé", 1, day(1)})
		f.mentions(f.load().Warnings, "not unique")
		equal(f, "the customer", f.customer(1), "Ana")
		f.loads(changes{})
	})
}

func TestCompareStopsAtAValueThatTheTargetWouldRoundToWhatItHas(t *testing.T) {
	where(t, intoServer, func(f *fixture) {
		f.target("id {:bigint} PRIMARY KEY, customer {:text}, total numeric(12,1), modified {:timestamp}")
		f.compared(3)
		f.src.Exec("UPDATE {src} SET total = 2.51 WHERE id = 2")
		f.refuses("id = 2", "total")
	})
}

func TestAColumnThatCannotBeHashedAlikeTravelsAndIsNamed(t *testing.T) {
	where(t, intoServer, func(f *fixture) {
		if !f.across() {
			f.Skip("nothing travels within a database")
		}
		f.target("id {:bigint} PRIMARY KEY, customer {:text}, total {:float}, modified {:timestamp}")
		f.keyed, f.table.Columns = true, []engine.Column{{Name: "id"}, {Name: "customer"}, {Name: "total", From: "id"}}
		f.compared(200)
		f.dst.Exec("UPDATE {dst} SET total = 0 WHERE id = 7")
		if v := f.verifies(differences{different: 1}); f.src.Driver != engine.SQLite {
			f.mentions(v.Notes, "cannot hash", "total")
			f.mentions(v.Notes, "narrow the search")
			f.hasHazard(f.plan(), engine.HazardData, "cannot hash", "total")
			f.mentions(each(f.doctor(), func(finding engine.Finding) string { return finding.Message }), "cannot hash", "total")
		}
		f.loads(changes{update: 1})
	})
}

func TestReplaceCopiesRepeatedRowsAndWritesNothingWhenTheyAgree(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.replaced(row{"a", 1}, row{"a", 1}, row{nil, nil}, row{"b", 2})
		f.add(row{"a", 1}, row{"A", 1}, row{"a ", 1})
		f.src.Exec("DELETE FROM {src} WHERE amount = 2")
		equal(f, "the listed rows", each(f.preview(engine.Page{Limit: 9}).Rows, func(r engine.Row) string { return string(r.Change) + " " + r.New[0].Text }),
			[]string{"insert A", "insert a", "insert a ", "delete b"})
		equal(f, "the listed differences", len(f.verifies(differences{missing: 3, extra: 1}).Differences), 4)
		f.hasHazard(f.plan(), engine.HazardDelete, "written again")
		equal(f, "the unchanged rows", f.loads(changes{insert: 3, remove: 1}).Unchanged, 3)
		f.inStep()

		// A column that is not loaded shows whether the rows are rewritten.
		f.dst.Exec("ALTER TABLE {dst} ADD note {:int}")
		f.dst.Exec("UPDATE {dst} SET note = 1")
		f.loads(changes{})
		equal(f, "the rows that were left alone", f.dst.Int("SELECT COUNT(note) FROM {dst}"), 6)
	})
}

func TestReadersNeverSeeAReplacedTargetEmpty(t *testing.T) {
	on(t, engine.Postgres, func(f *fixture) {
		f.replaced(row{"a", 1}, row{"b", 2})
		f.add(row{"c", 3})
		var seen []int64
		_, err := f.engine().Run(f.Context(), f.plan(), func(engine.Event) { seen = append(seen, f.targetRows()) })
		f.ok(err)
		equal(f, "the counts that a reader saw", slices.Compact(seen), []int64{2, 3})
	})
}

func TestReplaceCountsOnlyShrinkingAsAMassDelete(t *testing.T) {
	everywhere(t, func(f *fixture) {
		var rows []row
		for i := range 150 {
			rows = append(rows, row{fmt.Sprint(i), i})
		}
		f.replaced(rows...)
		f.src.Exec("UPDATE {src} SET amount = amount + 1000")
		equal(f, "the preview's warnings", f.preview(engine.Page{}).Warnings, nil)
		f.loads(changes{insert: 150, remove: 150})

		f.src.Exec("DELETE FROM {src} WHERE amount > 1010")
		f.mentions(f.preview(engine.Page{}).Warnings, "139", "mass deletion")
		f.hasHazard(f.plan(), engine.HazardDelete, "139", "mass deletion")
		f.refuses("139", "--allow-mass-delete")
		f.ok(second(f.tryLoad(engine.LoadOptions{AllowMassDelete: true})))
		f.inStep()
	})
}

func TestReplaceNamesABadRowWithoutAKey(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.target("code {:text} NOT NULL, amount {:decimal}")
		f.replaced(row{"a", 1})
		f.add(row{nil, 7})
		f.refuses("amount = 7", "NULL in code")
	})
}

func TestWhatNeedsAWatermarkOrAKeyIsRefusedByName(t *testing.T) {
	on(t, engine.SQLite, func(f *fixture) {
		f.replaced(row{"a", 1})
		e, ctx, name := f.engine(), f.Context(), f.table.Name
		f.rejects(second(e.PlanReset(ctx, name, engine.ResetOptions{Full: true})), "reset", "mode: replace")
		f.rejects(second(f.tryLoad(engine.LoadOptions{From: "2025-01-01"})), "backfill", "mode: replace")
		f.rejects(second(e.PlanRepair(ctx, name, engine.RepairOptions{})), "repair", "no key")
		f.rejects(second(e.Why(ctx, name, []string{"a"})), "no key")
		equal(f, "doctor's findings", f.doctor(), nil)

		f.table.Deletes.TargetFlag = "gone"
		f.rejects(f.table.Validate(), "deletes", "mode: replace")
		f.table.Mode = engine.ModeCompare
		f.rejects(f.table.Validate(), "key", "mode: replace")
	})
}

func TestStatusComparesAWholeTableOnlyWhenAsked(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.compared(3)
		f.src.Exec("DELETE FROM {src} WHERE id = 2")
		for options, want := range map[engine.StatusOptions]*int64{{Light: true}: nil, {}: nil, {Compare: true}: new(int64(1))} {
			status, err := f.engine().Status(f.Context(), f.table.Name, options)
			f.ok(err)
			equal(f, fmt.Sprintf("the pending rows under %+v", options), status.Pending, want)
		}
	})
}

func TestAChangeOfModeIsNoticedAndLosesNothing(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.loaded(5)
		for i, mode := range []engine.Mode{engine.ModeCompare, engine.ModeWatermark, engine.ModeReplace, engine.ModeWatermark} {
			f.table.Mode = mode
			// No watermark would see this.
			f.edit(1, fmt.Sprint("edit ", i), day(1))
			f.mentions(f.load().Warnings, "`mode` changed", "to "+string(mode))
			f.inStep()
			equal(f, "whether there is a watermark", f.status().Watermark != "", mode == engine.ModeWatermark)
			equal(f, "the next run's warnings", f.load().Warnings, nil)
		}
	})
}

func TestAWholeTableIsLoadedAgainIfItsTargetWasEmptied(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.compared(3)
		f.dst.Exec("DELETE FROM {dst}")
		f.loads(changes{insert: 3})
	})
}
