package contract

import (
	"slices"
	"testing"
	"time"

	"tidemark/engine"
)

func TestLoadTakesOnlyTheDelta(t *testing.T) {
	inEveryShape(t, func(f *fixture) {
		f.seed(10)
		first := f.loads(changes{insert: 10})
		equal(f, "the watermark before the first load", first.Before, "")
		f.isAt("the watermark after it", first.After, day(10))

		f.edit(2, "Inês", day(11))
		f.addDaily(12, 15)
		f.add(row{16, nil, nil, day(16)})
		next := f.loads(changes{insert: 5, update: 1})
		equal(f, "rows read and unchanged", []int64{next.Read, next.Unchanged}, []int64{7, 1})
		equal(f, "the watermark before the next load", next.Before, first.After)
		f.watermarkAt(day(16))
		f.inStep()
	})
}

func TestLoadOfAnEmptySourceCreatesTheTarget(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.seed(0)
		equal(f, "the watermark", f.loads(changes{}).After, "")
		equal(f, "the target's columns", f.dst.Columns("dst"), f.src.Columns("src"))
		f.addDaily(1, 2)
		f.loads(changes{insert: 2})
		f.inStep()
	})
}

func TestLoadByIncreasingID(t *testing.T) {
	inEveryShape(t, func(f *fixture) {
		f.table.Watermark, f.table.Lookback = "id", "2"
		f.source("id {:bigint}")
		f.add(row{-5}, row{0}, row{1}, row{9}, row{10})
		equal(f, "the watermark", f.loads(changes{insert: 5}).After, "10")
		f.add(row{11}, row{100})
		run := f.loads(changes{insert: 2})
		equal(f, "rows read", run.Read, 4)
		equal(f, "the watermark", run.After, "100")
		f.inStep()
	})
}

func TestLoadWithACompositeKey(t *testing.T) {
	inEveryShape(t, func(f *fixture) {
		f.table.Key = []string{"shop", "id"}
		f.source("id {:int}, shop {:text}, customer {:text}, modified {:timestamp}")
		// Joined together, the last two keys would be the same text.
		f.add(row{1, "a", "x", day(1)}, row{1, "b", "x", day(2)}, row{11, "c", "x", day(3)}, row{1, "c1", "x", day(4)})
		f.loads(changes{insert: 4})
		f.src.Exec("UPDATE {src} SET customer = 'y', modified = ? WHERE shop = 'b'", day(5))
		f.add(row{2, "b", "x", day(6)})
		f.loads(changes{insert: 1, update: 1})
		f.inStep()
	})
}

func TestLoadRenamesAndComputesColumns(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.seed(3)
		f.table.Key = []string{"sale"}
		f.table.Columns = []engine.Column{{Name: "sale", From: "id"}, {Name: "customer", Expr: "REPLACE(customer, 'Jo', '?:$1@p1')"}, {Name: "twice", Expr: "id * 2"}}
		f.loads(changes{insert: 3})
		equal(f, "the target's columns", f.dst.Columns("dst"), []string{"sale", "customer", "twice"})

		f.edit(1, "Joana", day(4))
		f.src.Exec("UPDATE {src} SET total = 0, modified = ? WHERE id = 2", day(5))
		f.loads(changes{update: 1})
		f.watermarkAt(day(5))
		f.inStepWith("SELECT id, REPLACE(customer, 'Jo', '?:$1@p1'), id * 2 FROM {src}")
	})
}

func TestLoadWithAComputedWatermark(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.source("id {:int}, created {:timestamp}, modified {:timestamp}")
		f.table.Watermark = "touched"
		f.table.Columns = []engine.Column{{Name: "id"}, {Name: "touched", Expr: "COALESCE(modified, created)"}}
		f.add(row{1, day(1), nil}, row{2, day(2), day(3)})
		f.loads(changes{insert: 2})
		f.add(row{3, day(4), nil})
		equal(f, "rows read", f.loads(changes{insert: 1}).Read, 2)
		f.watermarkAt(day(4))
		f.inStepWith("SELECT id, COALESCE(modified, created) FROM {src}")
	})
}

func TestLoadKeepsToWhere(t *testing.T) {
	inEveryShape(t, func(f *fixture) {
		f.seed(8)
		f.table.Where = "id = 1 OR id % 2 = 0 -- a comment must not swallow what follows"
		f.loads(changes{insert: 5})
		f.addDaily(9, 10)
		equal(f, "rows read", f.loads(changes{insert: 1}).Read, 2)
		f.inStepWith("SELECT * FROM {src} WHERE id = 1 OR id % 2 = 0")
	})
}

func TestLoadFromAView(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.seed(4)
		f.src.Exec("CREATE VIEW {recent} AS SELECT id, customer, modified FROM {src} WHERE id > 1")
		f.table.Source = f.src.Name("recent")
		f.loads(changes{insert: 3})
		f.edit(2, "Inês", day(5))
		f.loads(changes{update: 1})
		f.inStepWith("SELECT * FROM {recent}")
	})
}

func TestLoadMatchesNamesInAnyCaseAndQuoting(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.seed(3)
		f.target(sales)
		f.table.Source, f.table.Target = f.src.Name("[SRC]"), f.dst.Name(`"Dst"`)
		f.table.Key, f.table.Watermark = []string{"ID"}, "[Modified]"
		f.loads(changes{insert: 3})
		f.inStep()
	})
}

func TestLoadTakesADottedSQLiteNameWhole(t *testing.T) {
	on(t, engine.SQLite, func(f *fixture) {
		f.seed(3)
		f.src.Exec(`ALTER TABLE src RENAME TO "origem.vendas"`)
		f.table.Source, f.table.Target = "origem.vendas", "dw.vendas"
		f.loads(changes{insert: 3})
		f.same(`SELECT * FROM "origem.vendas"`, `SELECT * FROM "dw.vendas"`)
	})
}

func TestLoadCreatesMissingSchemas(t *testing.T) {
	on(t, engine.Postgres, func(f *fixture) {
		f.seed(3)
		f.table.Target, f.table.Staging, f.profile.StateSchema = "marts.dst", "landing.dst", "etl"
		f.loads(changes{insert: 3})
		f.same("SELECT * FROM {src}", "SELECT * FROM marts.dst")
		equal(f, "rows in etl.tidemark_version", f.dst.Int("SELECT COUNT(*) FROM etl.tidemark_version"), 1)
	})
}

func TestLoadLeavesOtherRowsAndColumnsOfTheTargetAlone(t *testing.T) {
	inEveryShape(t, func(f *fixture) {
		f.seed(5)
		f.target("note {:text} DEFAULT 'new', modified {:timestamp}, total {:decimal}, customer {:text}, id {:bigint}")
		f.dst.Insert("dst", row{"kept", day(1), 0, "stale", 1}, row{"archive", day(1), 0, "gone", 99})
		f.loads(changes{insert: 4, update: 1})
		f.same("SELECT * FROM {src}", "SELECT id, customer, total, modified FROM {dst} WHERE id < 99")
		equal(f, "the notes", f.dst.Rows("SELECT note FROM {dst} WHERE id IN (1, 2, 99) ORDER BY id"), [][]string{{"kept"}, {"new"}, {"archive"}})
	})
}

func TestLoadFillsNamedStaging(t *testing.T) {
	inEveryShape(t, func(f *fixture) {
		const staged = "SELECT id, customer, total, modified FROM {stg}"
		f.table.Staging = f.dst.Name("stg")
		f.seed(5)
		f.loads(changes{insert: 5})
		f.same("SELECT * FROM {src}", staged)
		f.addDaily(6, 10)
		f.loads(changes{insert: 5})
		f.same("SELECT * FROM {src} WHERE id >= 5", staged)
		f.inStep()
	})
}

// auditTarget makes each write to a row of {dst} add its id to {audit}.
func (f *fixture) auditTarget() {
	f.Helper()
	f.dst.Exec("CREATE TABLE {audit} (id {:bigint})")
	f.dst.Exec(f.dst.Pick(
		`CREATE TRIGGER on_insert AFTER INSERT ON dst BEGIN INSERT INTO audit VALUES (new.id); END;
		 CREATE TRIGGER on_update AFTER UPDATE ON dst BEGIN INSERT INTO audit VALUES (new.id); END`,
		`CREATE FUNCTION {note}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO {audit} VALUES (new.id); RETURN new; END $$;
		 CREATE TRIGGER on_write AFTER INSERT OR UPDATE ON {dst} FOR EACH ROW EXECUTE FUNCTION {note}()`,
		`CREATE TRIGGER {on_write} ON {dst} AFTER INSERT, UPDATE AS INSERT INTO {audit} SELECT id FROM inserted`))
}

func (f *fixture) audited(ids ...string) {
	f.Helper()
	equal(f, "the rows written", slices.Concat(f.dst.Rows("SELECT id FROM {audit} ORDER BY id")...), ids)
	f.dst.Exec("DELETE FROM {audit}")
}

func TestLoadWritesOnlyChangedRowsAndCountsThemDespiteTriggers(t *testing.T) {
	everywhere(t, func(f *fixture) {
		cases(f, strategies, func(f *fixture, strategy engine.Strategy) {
			f.table.Strategy, f.table.Lookback = strategy, "30d"
			f.seed(3)
			f.target(sales + ", PRIMARY KEY (id)")
			f.auditTarget()
			f.loads(changes{insert: 3})
			f.audited("1", "2", "3")

			f.edit(2, "Inês", day(4))
			f.addDaily(5, 5)
			equal(f, "unchanged rows", f.loads(changes{insert: 1, update: 1}).Unchanged, 2)
			f.inStep()
			f.audited("2", "5")
		})
	})
}

func TestARunReadsTheLookBackAndTheUndated(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.loaded(1)
		edge := day(1).Add(-5 * time.Minute)
		f.add(sale(2, edge), sale(3, edge.Add(-time.Second)), sale(4, nil))
		f.isAt("the window's start", f.preview(engine.Page{}).Since, edge)
		equal(f, "rows read", f.loads(changes{insert: 2}).Read, 3)
		f.inStepWith("SELECT * FROM {src} WHERE id <> 3")

		f.table.Lookback = "2d"
		f.loads(changes{insert: 1})
		f.inStep()
	})
}

func TestTheWatermarkIsASeenValueAndNeverGoesBack(t *testing.T) {
	inEveryShape(t, func(f *fixture) {
		f.table.Lookback = "30d"
		f.loaded(8)
		f.load()
		f.watermarkAt(day(8))

		f.src.Exec("DELETE FROM {src} WHERE id > 6")
		f.edit(1, "Inês", day(2))
		f.loads(changes{update: 1})
		f.watermarkAt(day(8))
	})
}

func TestTheTargetsTimestampNeverDecides(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.seed(2)
		f.edit(1, "mistyped", farFuture)
		f.load()
		f.edit(1, "corrected", day(3))
		f.loads(changes{update: 1})
		f.inStep()
	})
}

func TestStateBelongsToTheNameAndTheTarget(t *testing.T) {
	onEach(t, func(f *fixture) {
		f.loaded(3)
		for _, other := range []*fixture{f.sibling("sales", "copy"), f.sibling("feed", "dst")} {
			equal(f, "the watermark of "+other.table.Name+" into "+other.table.Target, other.status().Watermark, "")
			equal(f, "rows read", other.load().Read, 3)
		}
		f.same("SELECT * FROM {src}", "SELECT * FROM {copy}")
		equal(f, "rows read by the first table", f.loads(changes{}).Read, 1)
	})
}
