package contract

import (
	"testing"
	"time"

	"tidemark/engine"
	"tidemark/engine/internal/test/testdb"
)

var audit = engine.Audit{InsertedAt: "dw_inserted", UpdatedAt: "dw_updated", RunID: "dw_run"}

// writtenBy lists the run that last wrote each row, in the order of the keys.
func (f *fixture) writtenBy() string {
	f.Helper()
	return commas(each(f.dst.Rows("SELECT COALESCE(dw_run, 0) FROM {dst} ORDER BY id"), func(r []string) string { return r[0] }))
}

func TestAuditColumnsChangeOnlyWithTheirRow(t *testing.T) {
	inEveryShape(t, func(f *fixture) {
		f.table.Audit = audit
		f.loaded(4)
		at, _ := testdb.ParseTime(f.dst.Text("SELECT MIN(dw_inserted) FROM {dst}"))
		f.expect(time.Since(at).Abs() < 10*time.Minute, "a row was inserted at %s, which is not now in UTC", at)

		time.Sleep(5 * time.Millisecond)
		f.edit(2, "Inês", day(5))
		f.addDaily(6, 6)
		f.loads(changes{insert: 1, update: 1})
		f.resetFully()
		f.loads(changes{})
		equal(f, "the runs", f.writtenBy(), "1, 2, 1, 1, 2")
		equal(f, "the row that was rewritten", f.dst.Text("SELECT id FROM {dst} WHERE dw_updated > dw_inserted"), "2")
		f.verifies(differences{})
	})
}

func TestAuditColumnsAreAddedAndFollowEveryKindOfWrite(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.table.Deletes = engine.Deletes{Missing: new(true), TargetFlag: "gone"}
		f.loaded(3)
		f.table.Audit = audit
		f.hasHazard(f.plan(), engine.HazardDDL, "dw_updated")
		f.src.Exec("DELETE FROM {src} WHERE id = 1")
		f.loads(changes{remove: 1})
		f.dst.Exec("UPDATE {dst} SET customer = 'wrong' WHERE id = 2")
		f.repair(engine.RepairOptions{})
		equal(f, "the runs", f.writtenBy(), "2, 3, 0")

		f.table.Mode, f.table.Deletes, f.table.Target = engine.ModeReplace, engine.Deletes{}, f.dst.Name("copy")
		f.load()
		f.loads(changes{})
		equal(f, "the rows of the first run", f.dst.Int("SELECT COUNT(*) FROM {copy} WHERE dw_run = 1"), 2)
	})
}

func TestAnAuditColumnTakesNoColumnOfTheSource(t *testing.T) {
	onEach(t, func(f *fixture) {
		f.seed(1)
		f.table.Audit.UpdatedAt = "modified"
		f.rejects(second(f.tryLoad(engine.LoadOptions{})), "audit.updated_at", "modified")
		if f.table.Audit = audit; f.dst.Driver != engine.SQLite {
			f.target(sales + ", dw_updated {:date}")
			f.rejects(second(f.tryLoad(engine.LoadOptions{})), "dw_updated", "milliseconds")
		}
	})
}

func TestAChildFollowsItsParentsAuditColumn(t *testing.T) {
	onEach(t, func(f *fixture) {
		f.table.Audit = audit
		f.profile.Tables = []engine.Table{{Name: "child", Source: f.table.Target, Target: f.dst.Name("second"), Key: []string{"id"},
			Watermark: "dw_updated", Lookback: "0s", Audit: audit, DependsOn: []string{"sales"}}}
		f.seed(3)
		f.runAll("child", "sales")
		f.add(sale(0, day(0)))
		f.repair(engine.RepairOptions{})
		run := f.runAll("child", "sales")["child"]
		equal(f, "the row that came late", changesOf(run), changes{insert: 1})
		equal(f, "the warnings", run.Warnings, nil)
	})
}
