package contract

import (
	"slices"
	"strings"
	"testing"
	"time"

	"tidemark/engine"
)

var modes = map[string]engine.Mode{"watermark": engine.ModeWatermark, "compare": engine.ModeCompare, "replace": engine.ModeReplace}

func (f *fixture) followMissing() { f.table.Deletes.Missing = new(true) }

func TestRowsThatLeaveTheSourceOrItsFilterAreRemoved(t *testing.T) {
	inEveryShape(t, func(f *fixture) {
		f.followMissing()
		f.table.Where = "total < 50"
		f.loaded(9)
		f.src.Exec("DELETE FROM {src} WHERE id IN (1, 5)")
		f.src.Exec("UPDATE {src} SET total = 99 WHERE id = 2")
		f.addDaily(10, 18)
		f.hasHazard(f.plan(), engine.HazardDelete, "3 keys")
		f.mentions([]string{f.why("5").Hint}, "the next load")
		equal(f, "whether a load mends it", f.verifies(differences{extra: 3}).LoadMends, true)
		f.loads(changes{insert: 9, remove: 3})
		f.watermarkAt(day(18))
		f.inStepWith("SELECT * FROM {src} WHERE total < 50")
	})
}

func TestRowsThatLeaveAreMarkedOnceAndCanComeBack(t *testing.T) {
	inEveryShape(t, func(f *fixture) {
		f.table.Deletes = engine.Deletes{Missing: new(true), TargetFlag: "is_deleted"}
		f.loaded(3)
		f.src.Exec("DELETE FROM {src} WHERE id = 2")
		f.loads(changes{remove: 1})
		f.flags("0", "1", "0")
		f.loads(changes{})
		f.verifies(differences{})

		f.add(sale(2, day(9)))
		f.loads(changes{update: 1})
		f.flags("0", "0", "0")
	})
}

func TestThePreviewListsRowsThatLeftAfterTheOthersOnAnyPage(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.followMissing()
		f.loaded(12)
		f.src.Exec("DELETE FROM {src} WHERE id IN (1, 3, 10)")
		f.addDaily(13, 14)
		all := []string{"insert João 13", "insert João 14", "delete João 1", "delete João 3", "delete João 10"}
		describe := func(r engine.Row) string { return string(r.Change) + " " + r.New[1].Text }
		for offset := range all {
			page, want := engine.Page{Offset: offset, Limit: 2}, all[offset:min(offset+2, len(all))]
			equal(f, "a page of the preview", each(f.preview(page).Rows, describe), want)
			var streamed []string
			f.ok(f.engine().PendingRows(f.Context(), f.table.Name, page, func(r engine.Row) error {
				streamed = append(streamed, describe(r))
				return nil
			}))
			equal(f, "a streamed page", streamed, want)
		}
		filtered := f.preview(engine.Page{Limit: 9, Change: engine.Delete, Key: "1"})
		equal(f, "the filtered rows", []any{filtered.Matching, each(filtered.Rows, describe)}, []any{int64(2), []string{all[2], all[4]}})
	})
}

func TestDeletesAreLookedForNoMoreOftenThanAsked(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.table.Deletes = engine.Deletes{Missing: new(true), Every: time.Hour}
		f.seed(3)
		equal(f, "the status before the first load", []bool{f.status().DeletesChecked.IsZero(), f.status().DeletesDue}, []bool{true, true})
		f.load()
		f.src.Exec("DELETE FROM {src} WHERE id = 1")
		f.loads(changes{})
		f.mentions([]string{f.why("1").Hint}, "again in")
		history := f.history()
		equal(f, "which runs looked", each(history, func(r engine.Run) bool { return r.CheckedDeletes }), []bool{false, true})
		equal(f, "the status", []any{f.status().DeletesChecked, f.status().DeletesDue}, []any{history[1].Started, false})

		f.dst.Exec("UPDATE {tidemark_delete_checks} SET checked_at = ?", day(1))
		equal(f, "whether the run looked", f.loads(changes{remove: 1}).CheckedDeletes, true)
		equal(f, "whether they are due again", f.status().DeletesDue, false)
	})
}

func TestAKeyThatComesOrComesBackDuringTheRunIsKept(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.followMissing()
		f.loaded(6)
		f.src.Exec("DELETE FROM {src} WHERE id IN (1, 2, 3)")
		plan := f.plan()
		// 1 is back before the run, and 2 once it has read its window. Neither has a new watermark.
		f.addDaily(1, 1)
		back := false
		run, err := f.engine().Run(f.Context(), plan, func(e engine.Event) {
			if !back && strings.Contains(e.Title, "keys") {
				back = true
				f.addDaily(2, 2)
			}
		})
		f.ok(err)
		equal(f, "the run", changesOf(run), changes{remove: 1})
		f.inStep()
	})
}

func TestAKeyIsMissingOnlyByTheTargetsRules(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.followMissing()
		f.source("id " + caseSensitiveText(f.src) + " NOT NULL, modified {:timestamp}")
		f.target("id " + caseInsensitiveText(f.dst) + " PRIMARY KEY, modified {:timestamp}")
		f.add(row{"ana", day(1)}, row{"rui", day(1)}, row{"zé", day(9)})
		f.load()
		f.src.Exec("UPDATE {src} SET id = 'ANA' WHERE id = 'ana'")
		f.src.Exec("DELETE FROM {src} WHERE id = 'rui'")
		f.loads(changes{remove: 1})
		equal(f, "the keys", slices.Concat(f.dst.Rows("SELECT id FROM {dst} ORDER BY id")...), []string{"ana", "zé"})
	})
}

func TestAnEmptySourceEmptiesNoTargetUnasked(t *testing.T) {
	everywhere(t, func(f *fixture) {
		cases(f, map[string]func(*engine.Table){
			"missing": func(t *engine.Table) { t.Deletes.Missing = new(true) },
			"marked":  func(t *engine.Table) { t.Deletes = engine.Deletes{Missing: new(true), TargetFlag: "is_deleted"} },
			"compare": func(t *engine.Table) { t.Mode = engine.ModeCompare },
			"replace": func(t *engine.Table) { t.Mode = engine.ModeReplace },
		}, func(f *fixture, set func(*engine.Table)) {
			set(&f.table)
			f.loaded(3)
			f.src.Exec("DELETE FROM {src}")
			f.mentions(f.preview(engine.Page{}).Warnings, "the source is empty")
			f.hasHazard(f.plan(), engine.HazardDelete, "the source is empty")
			f.refuses("the source is empty", "--allow-mass-delete")
			run, err := f.tryLoad(engine.LoadOptions{AllowMassDelete: true})
			f.ok(err)
			equal(f, "the run", changesOf(run), changes{remove: 3})
			f.loads(changes{})
			f.addDaily(4, 4)
			f.loads(changes{insert: 1})

			f.src.Exec("DROP TABLE {src}")
			f.refuses("does not exist")
		})
	})
}

func TestManyRowsThatLeaveAreAMassDelete(t *testing.T) {
	inEveryShape(t, func(f *fixture) {
		f.followMissing()
		f.source(sales)
		f.addAt(1, 150, day(1))
		f.addDaily(151, 151)
		f.load()
		f.src.Exec("DELETE FROM {src} WHERE id <= 120")
		f.addDaily(152, 160)
		f.mentions(f.preview(engine.Page{}).Warnings, "120", "mass deletion")
		f.refuses("120", "--allow-mass-delete")
	})
}

func TestDeletesLeaveTheRowsOfAnotherTableAlone(t *testing.T) {
	everywhere(t, func(f *fixture) {
		cases(f, modes, func(f *fixture, mode engine.Mode) {
			f.seed(3)
			f.followMissing()
			f.table.Mode = mode
			other := f.table
			other.Name = "other"
			f.profile.Tables = []engine.Table{other}
			f.rejects(second(f.tryLoad(engine.LoadOptions{})), "also loaded by other")

			for shop, t := range map[string]*engine.Table{"1": &f.table, "2": &other} {
				t.Key, t.Columns = []string{"shop", "id"}, []engine.Column{{Name: "shop", Expr: shop}, {Name: "id"}, {Name: "modified"}}
			}
			f.profile.Tables = []engine.Table{other}
			f.load()
			f.ok(second(f.engine().Load(f.Context(), other.Name, engine.LoadOptions{}, nil)))
			f.src.Exec("DELETE FROM {src} WHERE id = 1")
			f.loads(changes{remove: 1})
			equal(f, "the rows of each", slices.Concat(f.dst.Rows("SELECT COUNT(*) FROM {dst} GROUP BY shop ORDER BY shop")...), []string{"2", "3"})
		})
	})
}

func TestALoginThatOnlyReadsStillCountsTheRowsThatLeft(t *testing.T) {
	everywhere(t, func(f *fixture) {
		cases(f, modes, func(f *fixture, mode engine.Mode) {
			f.followMissing()
			f.table.Mode = mode
			f.loaded(5)
			f.src.Exec("DELETE FROM {src} WHERE id = 1")
			f.addDaily(6, 7)
			f.profile.Connection, f.profile.ReadOnly = f.dst.Reader(), true
			p := f.preview(engine.Page{Limit: 9})
			equal(f, "the preview", changes{p.Insert, p.Update, p.Delete}, changes{insert: 2, remove: 1})
		})
	})
}
