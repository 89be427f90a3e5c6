package contract

import (
	"slices"
	"testing"

	"tidemark/engine"
)

// softDelete makes sales meet the condition "total = 0".
func (f *fixture) softDelete(which string, modified any) {
	f.Helper()
	f.src.Exec("UPDATE {src} SET total = 0, modified = ? WHERE "+which, modified)
}

func (f *fixture) flags(want ...string) {
	f.Helper()
	equal(f, "the flags", slices.Concat(f.dst.Rows("SELECT is_deleted FROM {dst} ORDER BY id")...), want)
}

func TestSoftDeletedRowsAreRemovedAndComeBack(t *testing.T) {
	inEveryShape(t, func(f *fixture) {
		const alive = "SELECT * FROM {src} WHERE total <> 0 OR total IS NULL"
		f.table.Deletes.When = "total = 0"
		f.seed(8)
		f.softDelete("id = 1", day(1))
		// The condition is NULL for this row, which is not to say that it holds.
		f.add(row{9, "no total", nil, day(9)})
		f.loads(changes{insert: 8})

		f.softDelete("id IN (2, 3)", day(10))
		f.addDaily(11, 14)
		f.softDelete("id = 14", day(14))
		f.hasHazard(f.plan(), engine.HazardDelete)
		f.loads(changes{insert: 3, remove: 2})
		f.watermarkAt(day(14))
		f.inStepWith(alive)
		f.verifies(differences{})

		f.src.Exec("UPDATE {src} SET total = 1, modified = ? WHERE id IN (1, 2)", day(15))
		f.loads(changes{insert: 2})
		f.inStepWith(alive)
	})
}

func TestSoftDeletedRowsAreMarkedAndUnmarked(t *testing.T) {
	inEveryShape(t, func(f *fixture) {
		f.table.Deletes = engine.Deletes{When: "total = 0", TargetFlag: "is_deleted"}
		f.seed(5)
		f.softDelete("id = 1", day(1))
		f.load()
		f.flags("1", "0", "0", "0", "0")

		f.softDelete("id = 2", day(6))
		f.loads(changes{remove: 1})
		f.flags("1", "1", "0", "0", "0")
		f.loads(changes{})
		f.verifies(differences{})

		f.src.Exec("UPDATE {src} SET total = 1, modified = ? WHERE id = 1", day(7))
		f.loads(changes{update: 1})
		f.flags("0", "1", "0", "0", "0")
		f.same("SELECT * FROM {src}", "SELECT id, customer, total, modified FROM {dst}")
	})
}

func TestSoftDeletesUseColumnsThatAreNotLoadedAndAnIntegerFlag(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.table.Columns = []engine.Column{{Name: "id"}, {Name: "customer"}}
		f.table.Deletes = engine.Deletes{When: "total = 0", TargetFlag: "is_deleted"}
		f.target("id {:bigint} PRIMARY KEY, customer {:text}, is_deleted {:int} NOT NULL")
		f.loaded(2)
		f.softDelete("id = 2", day(3))
		f.loads(changes{remove: 1})
		f.flags("0", "1")
	})
}

func TestTheNewestVersionSaysWhetherAKeyIsDeleted(t *testing.T) {
	inEveryShape(t, func(f *fixture) {
		f.keyed, f.table.Deletes.When = false, "total = 0"
		f.seed(5)
		f.add(row{1, "deleted last", 0, day(6)}, row{2, "deleted", 0, day(7)}, row{2, "restored", 1, day(8)})
		f.loads(changes{insert: 4})
		f.backfill(typed(day(1)), typed(day(7)))
		equal(f, "the restored row", f.customer(2), "restored")
		f.same("SELECT DISTINCT id FROM {src} WHERE id > 1", "SELECT id FROM {dst}")
	})
}

func TestVerifyFindsASoftDeleteThatLeftTheTimestampAlone(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.table.Deletes.When = "total = 0"
		f.loaded(3)
		f.softDelete("id = 1", day(1))
		// The key is still in the source, so it is not extra.
		f.verifies(differences{different: 1})
		equal(f, "the repair", changesOf(f.repair(engine.RepairOptions{})), changes{remove: 1})
		f.verifies(differences{})
	})
}

// loadedInBulk loads n sales, ten to a day.
func (f *fixture) loadedInBulk(n int) {
	f.Helper()
	f.source(sales)
	f.addEach(1, n, func(id int) any { return day(id / 10) })
	f.load()
}

func TestAMassDeletionNeedsConsent(t *testing.T) {
	inEveryShape(t, func(f *fixture) {
		f.table.Deletes.When = "total = 0"
		// No single range comes near the limit.
		f.table.BatchRows *= 20
		f.loadedInBulk(400)
		f.src.Exec("UPDATE {src} SET total = 0 WHERE id % 4 = 0 OR id = 1")
		f.resetFully()
		f.hasHazard(f.plan(), engine.HazardDelete, "101", "allow-mass-delete")
		f.refuses("101", "allow-mass-delete")

		run, err := f.tryLoad(engine.LoadOptions{AllowMassDelete: true})
		f.ok(err)
		equal(f, "the load", changesOf(run), changes{remove: 101})
	})
}

func TestAMassDeletionIsOverAHundredRowsAndOverAQuarter(t *testing.T) {
	type deletion struct {
		of, deleted int
		flag        string
	}
	onEach(t, func(f *fixture) {
		cases(f, map[string]deletion{"a_hundred": {100, 100, ""}, "a_quarter": {404, 101, ""}, "only_marked": {150, 150, "is_deleted"}}, func(f *fixture, d deletion) {
			f.table.Deletes = engine.Deletes{When: "total = 0", TargetFlag: d.flag}
			f.loadedInBulk(d.of)
			f.softDelete(f.src.Expand("id <= ?", d.deleted), day(50))
			f.loads(changes{remove: int64(d.deleted)})
		})
	})
}

func TestAnEmptiedSourceCannotEmptyTheTarget(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.loadedInBulk(101)
		f.src.Exec("DELETE FROM {src}")
		f.loads(changes{})
		f.fails(second(f.tryRepair(engine.RepairOptions{DeleteExtra: true})), "101", "allow-mass-delete")
		equal(f, "the target's rows", f.targetRows(), 101)
		equal(f, "the repair", changesOf(f.repair(engine.RepairOptions{DeleteExtra: true, AllowMassDelete: true})), changes{remove: 101})
		f.inStep()
	})
}
