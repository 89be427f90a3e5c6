package contract

import (
	"fmt"
	"slices"
	"testing"

	"tidemark/engine"
)

func listed(v engine.Verification) []string {
	return slices.Sorted(slices.Values(each(v.Differences, func(d engine.Difference) string {
		return fmt.Sprint(d.Mismatch, " ", d.Key[0].Text, " ", d.Columns)
	})))
}

func TestVerifyFindsWhatNoWatermarkSeesAndRepairMendsIt(t *testing.T) {
	inEveryShape(t, func(f *fixture) {
		f.loaded(10)
		f.verifies(differences{})
		// The counts still agree after these.
		f.src.Exec("DELETE FROM {src} WHERE id = 1")
		f.add(sale(20, day(-100)))
		f.src.Exec("UPDATE {src} SET customer = 'JOãO 2', total = NULL WHERE id = 2")
		f.loads(changes{})

		v := f.verifies(differences{1, 1, 1})
		equal(f, "the key", v.Key, []string{"id"})
		equal(f, "the differences", listed(v), []string{"different 2 [customer total]", "extra 1 []", "missing 20 []"})

		f.auditTarget()
		plan := f.planRepair(engine.RepairOptions{})
		equal(f, "rows to mend", plan.Rows, 2)
		equal(f, "the repair", changesOf(f.run(plan)), changes{insert: 1, update: 1})
		f.audited("2", "20")
		f.verifies(differences{extra: 1})

		plan = f.planRepair(engine.RepairOptions{DeleteExtra: true})
		f.hasHazard(plan, engine.HazardDelete)
		equal(f, "the repair", changesOf(f.run(plan)), changes{remove: 1})
		f.audited()
		f.verifies(differences{})
		f.watermarkAt(day(10))
		f.inStep()
	})
}

func TestVerifyMakesThreeQuickChecks(t *testing.T) {
	everywhere(t, func(f *fixture) {
		passed := func() []bool { return each(f.verify().Checks, func(c engine.Check) bool { return c.Passed }) }
		f.loaded(3)
		equal(f, "the checks at rest", passed(), []bool{true, true, true})
		f.edit(1, "Inês", day(4))
		equal(f, "the checks with an update waiting", passed(), []bool{true, false, false})
		f.load()
		f.dst.Exec("DELETE FROM {dst} WHERE id = 2")
		equal(f, "the checks with a row missing", passed(), []bool{false, true, true})
	})
}

func TestVerifyLimitsTheListButNotTheCounts(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.loaded(13)
		f.dst.Exec("DELETE FROM {dst} WHERE id <= 3")
		f.dst.Exec("UPDATE {dst} SET total = 0 WHERE id BETWEEN 4 AND 7")
		f.src.Exec("DELETE FROM {src} WHERE id BETWEEN 8 AND 12")
		v, err := f.engine().Verify(f.Context(), f.table.Name, 2)
		f.ok(err)
		equal(f, "the counts", differences{v.Missing, v.Different, v.Extra}, differences{3, 4, 5})
		equal(f, "keys listed", len(v.Differences), 6)
	})
}

func TestPendingRowsAreNotDifferences(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.table.Deletes.When = "total = 0"
		f.loaded(4)
		f.edit(1, "Inês", day(5))
		f.softDelete("id = 2", day(5))
		f.add(sale(6, day(6)), sale(7, nil))
		equal(f, "pending rows", f.verifies(differences{}).Pending, 4)
		equal(f, "the repair", changesOf(f.repair(engine.RepairOptions{DeleteExtra: true})), changes{})
		f.loads(changes{insert: 2, update: 1, remove: 1})
	})
}

func TestARowThatLeftWhereIsExtra(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.table.Where = "total > 0"
		f.loaded(3)
		f.src.Exec("UPDATE {src} SET total = -1, modified = ? WHERE id = 1", day(4))
		f.loads(changes{})
		equal(f, "the differences", listed(f.verifies(differences{extra: 1})), []string{"extra 1 []"})
		equal(f, "the repair", changesOf(f.repair(engine.RepairOptions{DeleteExtra: true})), changes{remove: 1})
		f.inStepWith("SELECT * FROM {src} WHERE total > 0")
	})
}

func TestDeleteExtraMarksWhereThereIsAFlag(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.table.Deletes = engine.Deletes{When: "total = 0", TargetFlag: "is_deleted"}
		f.loaded(3)
		f.src.Exec("DELETE FROM {src} WHERE id = 1")
		f.verifies(differences{extra: 1})
		equal(f, "the repair", changesOf(f.repair(engine.RepairOptions{DeleteExtra: true})), changes{remove: 1})
		f.flags("1", "0", "0")
		f.verifies(differences{})
	})
}

func TestRepairDoesNotOverwriteWhatChangedSinceItsPlan(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.loaded(4)
		f.edit(1, "unseen", day(1))
		f.src.Exec("DELETE FROM {src} WHERE id = 2")
		plan := f.planRepair(engine.RepairOptions{DeleteExtra: true})
		f.addDaily(2, 2)
		f.run(plan)
		f.inStep()
	})
}
