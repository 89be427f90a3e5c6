package contract

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"tidemark/engine"
	"tidemark/engine/internal/test/testdb"
)

// The tests in this file are of watermarks that cannot be trusted.

// warns checks that a status, a load and doctor all have a warning with the words.
func (f *fixture) warns(words ...string) engine.Run {
	f.Helper()
	f.mentions(f.status().Warnings, words...)
	f.finds(words...)
	run := f.load()
	f.mentions(run.Warnings, words...)
	f.mentions(f.history()[0].Warnings, words...)
	return run
}

func (f *fixture) quiet() {
	f.Helper()
	equal(f, "the warnings of a status and a load", slices.Concat(f.status().Warnings, f.load().Warnings), nil)
}

func TestASourceThatNowLeadsElsewhereIsPointedOut(t *testing.T) {
	where(t, func(source, target engine.Driver) bool { return source != engine.SQLServer && source != target }, func(f *fixture) {
		f.loaded(3)
		f.src = testdb.New(f.T, f.src.Driver)
		f.profile.Sources = []engine.Source{{Name: f.table.From, Connection: f.src.Connection}}
		f.seed(4)
		equal(f, "rows read", f.warns("source was", "--full").Read, 2)
		f.quiet()
	})
}

func TestASourceThatOnlyMovedIsNotMentioned(t *testing.T) {
	t.Parallel()
	src, dst := testdb.NewPair(t, engine.Postgres, engine.SQLite)
	f := newFixture(t, src, dst)
	f.loaded(3)
	f.profile.Sources = []engine.Source{{Name: f.table.From, Connection: src.Pooled(testdb.TransactionPooling, 2)}}
	f.quiet()

	src, dst = testdb.NewPair(t, engine.SQLite, engine.SQLite)
	f = newFixture(t, src, dst)
	moveTo := func(folder string) {
		for name, connection := range map[string]*engine.Connection{"erp.db": &f.profile.Sources[0].Connection, "dw.db": &f.profile.Connection} {
			data, err := os.ReadFile(connection.Path)
			f.ok(err)
			connection.Path = filepath.Join(folder, name)
			f.ok(os.WriteFile(connection.Path, data, 0o644))
		}
		f.openedWith = engine.Profile{}
	}
	f.seed(3)
	f.target(sales)
	moveTo(t.TempDir())
	f.load()
	moveTo(t.TempDir())
	f.quiet()
}

func TestARestoredSourceIsPointedOut(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.loaded(5)
		f.src.Exec("DELETE FROM {src} WHERE id > 3")
		f.warns("source ends at 2025-01-03", "verify sales --repair")
		f.reset(engine.ResetOptions{To: typed(day(4))})
		f.quiet()
	})
}

func TestRestartedIDsArePointedOut(t *testing.T) {
	onEach(t, func(f *fixture) {
		f.table.Watermark = "id"
		f.source(sales)
		f.addAt(5000, 5003, day(1))
		f.load()
		f.src.Exec("DELETE FROM {src}")
		f.quiet()
		f.addAt(1, 3, day(2))
		f.warns("source ends at 3", "5003")
	})
}

func TestARowThatLeavesTheFilterIsNoSignOfARestore(t *testing.T) {
	onEach(t, func(f *fixture) {
		f.table.Where = "total > 0"
		f.loaded(3)
		f.src.Exec("UPDATE {src} SET total = 0 WHERE id = 3")
		f.quiet()
		equal(f, "the reason", f.why("3").Reason, engine.ReasonFiltered)
	})
}

func TestAFarOffNumberLoadsAndHidesNothing(t *testing.T) {
	type series struct{ first, farOff int }
	onEach(t, func(f *fixture) {
		cases(f, map[string]series{"test_id": {1, 999_999}, "year_2099": {1_760_000_000, 4_070_908_800}, "year_2038": {1_760_000_000, 1<<31 - 1}}, func(f *fixture, s series) {
			f.table.Watermark, f.table.Lookback = "id", "0"
			f.source(sales)
			f.addAt(s.first, s.first+3, day(1))
			f.load()
			f.add(sale(s.farOff, day(1)))
			f.warns("far above", "does not follow")
			f.add(sale(s.first+4, day(1)))
			f.loads(changes{insert: 1})

			f.reset(engine.ResetOptions{To: f.src.Text("SELECT MAX(id) FROM {src}")})
			f.warns("far above", "reset")

			// Many rows up there are a series that was restarted on purpose.
			f.addAt(s.farOff+1, s.farOff+60, day(1))
			f.quiet()
			f.inStep()
		})
	})
}

func TestAResetCannotCountBackFromNoWatermark(t *testing.T) {
	onEach(t, func(f *fixture) {
		f.seed(3)
		f.rejects(second(f.tryPlanReset(engine.ResetOptions{To: "-3d"})), "no watermark", "now-3d")
		equal(f, "rows skipped on purpose", f.planReset(engine.ResetOptions{To: "now-3d"}).Skipped, 3)
	})
}

func TestADurationAsTheLookBackOfUnixTimeGetsItsFigure(t *testing.T) {
	onEach(t, func(f *fixture) {
		f.table.Lookback = "5m"
		f.source("id {:int}, modified {:bigint}")
		f.add(row{1, 1_760_000_000})
		f.rejects(second(f.tryLoad(engine.LoadOptions{})), "`lookback: 300`")
		f.src.Exec("UPDATE {src} SET modified = modified * 1000")
		f.rejects(second(f.tryLoad(engine.LoadOptions{})), "`lookback: 300000`")
		f.table.Lookback = ""
		f.finds("only 1s", "`lookback: 300000`")
	})
}

func TestDoctorSaysThatAMaterializedViewHidesLateCommits(t *testing.T) {
	on(t, engine.Postgres, func(f *fixture) {
		f.seed(2)
		f.src.Exec("CREATE MATERIALIZED VIEW {copied} AS SELECT * FROM {src}; CREATE VIEW {shown} AS SELECT * FROM {copied}")
		for _, source := range []string{"copied", "shown"} {
			f.table.Source = f.src.Name(source)
			f.finds("materialized view dw.copied", "look-back")
		}
	})
}
