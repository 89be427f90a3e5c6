package contract

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"tidemark/engine"
)

const week = 7 * 24 * time.Hour

func (f *fixture) tryPlanUndo(run int64) (*engine.Plan, error) {
	return f.engine().PlanUndo(f.Context(), f.table.Name, engine.UndoOptions{Run: run})
}

// undo takes back a run, which must make the changes that its preview has shown, and then resumes the table.
func (f *fixture) undo(run int64) {
	f.Helper()
	preview := f.preview(engine.Page{Run: run, Undo: true})
	plan, err := f.tryPlanUndo(run)
	f.ok(err)
	result := f.run(plan)
	equal(f, "the undo", changesOf(result), changes{preview.Insert, preview.Update, preview.Delete})
	equal(f, "the kind", f.history()[0].Kind, engine.KindUndo)
	f.mentions([]string{f.status().Pause.Reason}, fmt.Sprint("before run ", run))
	f.ok(f.engine().Resume(f.Context(), f.table.Name))
}

// undoes checks that the target and its watermark are as they were before some loads, once those are taken back.
func (f *fixture) undoes(loads func()) {
	f.Helper()
	rows, mark, next := dump(f.dst, "dst"), f.status().Watermark, f.history()[0].ID+1
	loads()
	f.expect(!slices.Equal(dump(f.dst, "dst"), rows), "the loads changed nothing")
	f.undo(next)
	equal(f, "the target after the undo", dump(f.dst, "dst"), rows)
	equal(f, "the watermark after the undo", f.status().Watermark, mark)
}

func (f *fixture) journalTable() string {
	tables := f.dst.Tables()
	return tables[slices.IndexFunc(tables, func(name string) bool { return strings.HasPrefix(name, "tidemark_journal_") })]
}

func customerChange(r engine.Row) string {
	customer := func(cells []engine.Cell) string {
		if cells == nil {
			return "-"
		}
		return cells[1].Text
	}
	return fmt.Sprint(r.Change, " ", customer(r.Old), ">", customer(r.New))
}

func TestTheJournalShowsWhatEachRunChanged(t *testing.T) {
	inEveryShape(t, func(f *fixture) {
		f.table.Journal, f.table.Deletes = week, engine.Deletes{When: "customer = 'gone'", Missing: new(true)}
		f.loaded(5)
		equal(f, "the images of a first load", f.dst.Int("SELECT COUNT(*) FROM "+f.dst.Table(f.journalTable())), 0)
		f.edit(1, "Inês", day(6))
		f.edit(2, "gone", day(7))
		f.src.Exec("DELETE FROM {src} WHERE id = 3")
		f.addDaily(8, 9)
		second := f.loads(changes{insert: 2, update: 1, remove: 2})
		f.edit(1, nil, day(10))
		f.load()
		f.load()

		f.writesNothing(func() {
			past := f.preview(engine.Page{Run: second.ID, Limit: 9})
			equal(f, "the counts", changes{past.Insert, past.Update, past.Delete}, changesOf(second))
			equal(f, "the rows", commas(each(past.Rows, customerChange)), "update João 1>Inês, delete João 2>João 2, delete João 3>João 3, insert ->João 8, insert ->João 9")
			equal(f, "the changed cells", past.Rows[0].Changed, []bool{false, true, false, true})
			equal(f, "a page", f.streamedKeys(engine.Page{Run: second.ID, Change: engine.Insert, Offset: 1, Limit: 5}), []string{"9"})
			equal(f, "the last run that changed a row", f.preview(engine.Page{Run: engine.LastChange}).Run.ID, 3)
			equal(f, "the changes of an idle run", f.preview(engine.Page{Run: 4}).Pending(), 0)
			timeline := func(key string) string {
				return commas(each(f.why(key).Timeline, func(c engine.PastChange) string { return fmt.Sprint(c.Run.ID, " ", customerChange(c.Row)) }))
			}
			equal(f, "a timeline", timeline("1"), "3 update Inês>, 2 update João 1>Inês")
			equal(f, "that of a deleted row", timeline("3"), "2 delete João 3>-")
			equal(f, "its reason", f.why("3").Reason, engine.ReasonDeleted)
		})
	})
}

func TestAnUndoRestoresTheTargetExactly(t *testing.T) {
	deletes := engine.Deletes{When: "customer = 'gone'", Missing: new(true)}
	flags := engine.Deletes{When: deletes.When, Missing: deletes.Missing, TargetFlag: "is_deleted"}
	everywhere(t, func(f *fixture) {
		cases(f, map[string]func(*engine.Table){
			"removed":  func(t *engine.Table) { t.Deletes, t.BatchRows = deletes, 2 },
			"flagged":  func(t *engine.Table) { t.Deletes = flags },
			"versions": func(t *engine.Table) { t.Deletes, t.SCD2, t.BatchRows = deletes, &engine.SCD2{}, 2 },
			"compared": func(t *engine.Table) { t.Deletes, t.Mode, t.SCD2 = deletes, engine.ModeCompare, &engine.SCD2{} },
		}, func(f *fixture, configure func(*engine.Table)) {
			f.table.Journal, f.table.Audit = week, audit
			configure(&f.table)
			f.loaded(5)
			f.edit(4, "earlier", day(6))
			f.load()
			f.undoes(func() {
				f.edit(1, "Inês", day(7))
				f.edit(2, "gone", day(8))
				f.edit(5, "João 5", day(8))
				f.src.Exec("DELETE FROM {src} WHERE id = 3")
				f.addDaily(9, 11)
				f.load()
				f.edit(1, "tied", day(7))
				f.edit(2, "back", day(12))
				f.edit(9, nil, day(12))
				f.src.Exec("DELETE FROM {src} WHERE id = 10")
				f.load()
				f.repair(engine.RepairOptions{})
			})
			f.load()
			f.verifies(differences{})
		})
	})
}

func TestAnUndoBringsBackTheColumnsThatAreNotLoaded(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.table.Journal, f.table.Exclude = week, []string{"total"}
		f.followMissing()
		f.seed(3)
		surrogate := f.dst.Pick("INTEGER PRIMARY KEY", "bigint GENERATED ALWAYS AS IDENTITY", "bigint IDENTITY")
		f.target("surrogate " + surrogate + ", " + sales + ", note {:text}, UNIQUE (id)")
		f.load()
		f.dst.Exec("UPDATE {dst} SET note = 'by hand'")
		f.undoes(func() {
			f.src.Exec("DELETE FROM {src} WHERE id = 1")
			f.edit(2, "Inês", day(4))
			f.load()
		})
		f.expect(!slices.Contains(f.dst.Columns(f.journalTable()), "total"), "the journal has an excluded column")
	})
}

func TestAnUndoHandsUniqueValuesBack(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.table.Journal, f.table.BatchRows = week, 1
		f.seed(3)
		f.target("id {:bigint} PRIMARY KEY, customer " + f.dst.Pick("TEXT", "text", "nvarchar(50)") + " UNIQUE, total {:decimal}, modified {:timestamp}")
		f.load()
		f.undoes(func() {
			f.edit(1, "João 2", day(4))
			f.edit(2, "João 3", day(5))
			f.edit(3, "Inês", day(6))
			f.add(row{4, "João 1", 1, day(7)})
			f.loads(changes{insert: 1, update: 3})
		})
	})
}

func TestAnEarlierUndoCancelsOutAndCannotBeUndone(t *testing.T) {
	onEach(t, func(f *fixture) {
		f.table.Journal, f.table.SCD2 = week, &engine.SCD2{}
		f.loaded(2)
		f.undoes(func() {
			f.edit(1, "Inês", day(3))
			f.load()
			f.undoes(func() {
				f.edit(1, "Rui", day(4))
				f.load()
			})
			for _, run := range []int64{3, 4} {
				f.rejects(second(f.tryPlanUndo(run)), "taken back by the undo 4")
			}
			equal(f, "the undo's own changes", commas(each(f.preview(engine.Page{Run: 4, Limit: 9}).Rows, customerChange)), "update Rui>Inês")
			f.load()
		})
	})
}

func TestAnUndoIsRefusedIfSomeoneElseHasChangedItsRows(t *testing.T) {
	onEach(t, func(f *fixture) {
		cases(f, map[string]string{
			"edited":   "UPDATE {dst} SET total = 7 WHERE id = 1",
			"removed":  "DELETE FROM {dst} WHERE id = 4",
			"put back": "INSERT INTO {dst} (id) VALUES (2)",
		}, func(f *fixture, change string) {
			f.table.Journal = week
			f.followMissing()
			f.loaded(3)
			f.edit(1, "Inês", day(4))
			f.addDaily(4, 4)
			f.src.Exec("DELETE FROM {src} WHERE id = 2")
			f.load()
			f.dst.Exec("UPDATE {dst} SET total = 7 WHERE id = 3")
			plan, err := f.tryPlanUndo(2)
			f.ok(err)

			f.dst.Exec(change)
			rows := dump(f.dst, "dst")
			f.fails(second(f.tryPlanUndo(2)), "changed by someone else since run 2", "id = ")
			f.fails(second(f.tryRun(plan)), "changed by someone else since run 2", "nothing was undone")
			equal(f, "the target", dump(f.dst, "dst"), rows)
			f.watermarkAt(day(4))
			f.expect(f.status().Pause == nil, "a failed undo paused the table")
		})
	})
}

func TestAnUndoIsRefusedAcrossAGapOrAfterAnotherRun(t *testing.T) {
	onEach(t, func(f *fixture) {
		f.loaded(2)
		f.rejects(second(f.tryPlanUndo(1)), "keeps no journal")
		for n, journal := range []time.Duration{week, 0, week} {
			f.table.Journal = journal
			f.addDaily(3+n, 3+n)
			equal(f, "a warning that the journal no longer expires", len(f.load().Warnings), n%2)
		}
		f.fails(second(f.tryPlanUndo(2)), "has 0 of the 1 row that run 3 changed")
		f.rejects(second(f.tryPlanUndo(9)), "no run 9")
		plan, err := f.tryPlanUndo(4)
		f.ok(err)
		f.load()
		_, err = f.tryRun(plan)
		f.expect(errors.Is(err, engine.ErrStale), "want ErrStale, got %v", err)
	})
}

func TestTheJournalFollowsTheTargetsColumns(t *testing.T) {
	onEach(t, func(f *fixture) {
		f.table.Journal, f.table.OnNewColumn = week, engine.AddNewColumn
		f.loaded(2)
		f.edit(1, "Inês", day(3))
		f.load()
		equal(f, "the DDL of a table that has not changed", hazards(f.plan(), engine.HazardDDL), nil)

		f.src.Exec("ALTER TABLE {src} ADD shop {:text}")
		f.dst.Exec("ALTER TABLE {dst} ADD checked {:bigint} NOT NULL DEFAULT 7")
		f.src.Exec("UPDATE {src} SET shop = 'north', modified = ? WHERE id = 1", day(4))
		equal(f, "a run from before the columns", f.preview(engine.Page{Run: 2}).Update, 1)
		f.hasHazard(f.plan(), engine.HazardDDL, "journal", "rebuilt")
		f.load()
		equal(f, "the timeline", len(f.why("1").Timeline), 2)
		f.undo(2)
		equal(f, "the row", f.dst.Int("SELECT checked FROM {dst} WHERE customer = 'João 1' AND shop IS NULL"), 7)

		f.table.Exclude = []string{"customer"}
		f.load()
		f.expect(!slices.Contains(f.dst.Columns(f.journalTable()), "customer"), "the journal has kept an excluded column")
	})
}

func TestTheJournalExpires(t *testing.T) {
	onEach(t, func(f *fixture) {
		f.table.Journal = week
		f.loaded(2)
		for id := 3; id <= 5; id++ {
			f.addDaily(id, id)
			f.load()
		}
		f.dst.Exec("UPDATE {tidemark_runs} SET started_at = ? WHERE run_id <= 3", time.Now().UTC().Add(-week-time.Hour))
		f.load()
		equal(f, "the runs that are kept", f.dst.Rows("SELECT tidemark_run FROM "+f.dst.Table(f.journalTable())), [][]string{{"4"}})
		f.fails(second(f.tryPlanUndo(3)), "keeps a run for 7d")
	})
}

func TestAnUndoRestoresValuesOfEveryType(t *testing.T) {
	onEach(t, func(f *fixture) {
		f.table.Journal = week
		f.followMissing()
		f.roundTrips(append(portableSamples(), nativeSamples(f.src)...))
		equal(f, "the DDL of a table that has not changed", hazards(f.plan(), engine.HazardDDL), nil)
		f.undoes(func() {
			f.src.Exec("DELETE FROM {src}")
			f.ok(second(f.tryLoad(engine.LoadOptions{AllowMassDelete: true})))
		})
	})
}
