package contract

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"tidemark/engine"
	"tidemark/engine/internal/test/testdb"
)

// versions describes a key's versions as "customer from-to", in days of January. A later time is "now".
func (f *fixture) versions(id int) string {
	f.Helper()
	when := func(cell string) string {
		at, set := testdb.ParseTime(cell)
		switch {
		case !set:
			return ""
		case at.Year() > 2025:
			return "now"
		}
		return fmt.Sprint(at.Day())
	}
	rows := f.dst.Rows("SELECT customer, valid_from, valid_to, is_current FROM {dst} WHERE id = ? ORDER BY is_current, valid_from, valid_to", id)
	return commas(each(rows, func(r []string) string {
		f.expect(r[3] == "1" == (r[2] == testdb.Null), "is_current does not agree with valid_to in %v", r)
		return strings.TrimPrefix(r[0], "João ") + " " + when(r[1]) + "-" + when(r[2])
	}))
}

func TestAChangeClosesAVersionAndOpensAnother(t *testing.T) {
	inEveryShape(t, func(f *fixture) {
		f.table.SCD2 = &engine.SCD2{}
		f.loaded(5)
		f.edit(2, "Inês", day(6))
		f.edit(3, "João 3", day(7))
		f.addDaily(8, 9)
		preview := f.preview(engine.Page{Limit: 9})
		equal(f, "the versions", *preview.Versions, engine.VersionCounts{Open: 3, Close: 1})
		equal(f, "those that open", each(preview.Rows, func(r engine.Row) bool { return r.Opens }), []bool{true, false, true, true})
		f.loads(changes{insert: 2, update: 2})
		equal(f, "a tracked change", f.versions(2), "2 2-6, Inês 6-")
		equal(f, "a new watermark alone", f.versions(3), "3 3-")

		f.resetFully()
		f.loads(changes{})
		equal(f, "a backfill", changesOf(f.backfill("2025-01", "")), changes{})
		equal(f, "the rows", f.targetRows(), 8)
		f.verifies(differences{})
		equal(f, "why", each(f.why("2").Versions, func(v engine.Version) string { return v.Cells[1].Text }), []string{"Inês", "João 2"})
	})
}

func TestTiedAndLateRowsNeverOverlap(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.table.SCD2 = &engine.SCD2{}
		f.loaded(5)
		f.edit(5, "tied", day(5))
		f.loads(changes{update: 1})
		f.edit(5, "late", day(1))
		f.verifies(differences{different: 1})
		f.repair(engine.RepairOptions{})
		f.edit(5, "undated", nil)
		f.loads(changes{update: 1})
		equal(f, "the periods", f.dst.Int("SELECT COUNT(*) FROM {dst} WHERE id = 5 AND valid_from = valid_to"), 2)
		f.expect(strings.HasSuffix(f.versions(5), "late 5-now, undated now-"), "the versions are %s", f.versions(5))
	})
}

func TestADeleteClosesAVersionAndAReturnOpensOne(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.table.SCD2, f.table.Deletes = &engine.SCD2{}, engine.Deletes{When: "customer = 'gone'", Missing: new(true)}
		f.loaded(4)
		f.edit(1, "gone", day(5))
		f.src.Exec("DELETE FROM {src} WHERE id = 2")
		equal(f, "the versions", *f.preview(engine.Page{}).Versions, engine.VersionCounts{Close: 2})
		f.loads(changes{remove: 2})
		f.loads(changes{})
		equal(f, "why", f.why("2").Reason, engine.ReasonDeleted)
		f.verifies(differences{})

		f.edit(1, "João 1", day(7))
		f.add(sale(2, day(8)))
		f.loads(changes{insert: 2})
		equal(f, "after a soft delete", f.versions(1), "1 1-5, 1 7-")
		equal(f, "after a hard delete", f.versions(2), "2 2-now, 2 now-")
		equal(f, "a row that was not read", f.versions(3), "3 3-")
	})
}

func TestUntrackedColumnsAreWrittenInTheOpenVersionAlone(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.table.SCD2, f.table.Audit = &engine.SCD2{Track: []string{"TOTAL"}}, audit
		f.table.Mode = engine.ModeCompare
		f.loaded(2)
		f.src.Exec("UPDATE {src} SET total = 7 WHERE id = 1")
		f.loads(changes{update: 1})
		f.edit(1, "Inês", day(1))
		f.loads(changes{update: 1})
		f.loads(changes{})
		equal(f, "the versions", f.versions(1), "1 now-now, Inês now-")
		equal(f, "the run that closed the first", f.dst.Int("SELECT dw_run FROM {dst} WHERE valid_to IS NOT NULL"), 2)
	})
}

func TestANewColumnDoesNotVersionEveryRow(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.table.SCD2, f.table.OnNewColumn = &engine.SCD2{}, engine.AddNewColumn
		f.loaded(4)
		f.src.Exec("ALTER TABLE {src} ADD shop {:int}")
		f.src.Exec("UPDATE {src} SET shop = 1 WHERE id > 1")
		f.loads(changes{update: 1})
		f.resetFully()
		f.loads(changes{update: 2})
		equal(f, "the rows", f.targetRows(), 4)

		f.src.Exec("UPDATE {src} SET shop = 2, modified = ? WHERE id < 3", day(5))
		f.loads(changes{update: 2})
		equal(f, "the rows after two real changes", f.targetRows(), 6)
	})
}

func TestRunsThatRaceLeaveOneOpenVersion(t *testing.T) {
	onEach(t, func(f *fixture) {
		f.dst.SkipOnBabelfish("its catalog views can fail while another session drops a table")
		f.table.SCD2 = &engine.SCD2{}
		f.loaded(3)
		f.edit(1, "Inês", day(4))
		var racers sync.WaitGroup
		for range 4 {
			e := f.newEngine()
			racers.Go(func() { _, _ = e.Load(f.Context(), "sales", engine.LoadOptions{}, nil) }) // Some find the table busy.
		}
		racers.Wait()
		equal(f, "the versions", f.versions(1), "1 1-4, Inês 4-")
	})
}

func TestATargetWhoseVersionsCannotStartTogether(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.table.SCD2, f.table.Deletes.When = &engine.SCD2{}, "customer = 'gone'"
		f.target(sales + ", valid_from {:timestamp} NOT NULL, valid_to {:timestamp}, is_current {:int}, PRIMARY KEY (id, valid_from)")
		f.loaded(2)
		for _, customer := range []string{"tied", "gone", "back"} {
			f.edit(2, customer, day(2))
			f.load()
		}
		f.edit(2, "later", day(3))
		f.loads(changes{update: 1})
		equal(f, "the versions", f.versions(2), "back 2-3, later 3-")
	})
}

func TestATargetThatCannotHoldVersionsIsRefusedWithWhatToChange(t *testing.T) {
	onEach(t, func(f *fixture) {
		f.loaded(2)
		f.table.SCD2 = &engine.SCD2{}
		f.writesNothing(func() {
			f.rejects(second(f.tryLoad(engine.LoadOptions{})), "cannot hold", "primary key on (id)", "valid_from")
		})

		f.table.Target = f.dst.Name("second")
		f.dst.Exec("CREATE TABLE {second} (" + sales + ")")
		f.dst.Exec("INSERT INTO {second} SELECT * FROM {dst}")
		_, advice, _ := strings.Cut(f.rejects(second(f.tryLoad(engine.LoadOptions{})), "first versions").Hint, ": ")
		statements := strings.Split(advice, ";")
		for _, statement := range statements[:len(statements)-1] {
			f.dst.Exec(statement)
		}
		f.edit(1, "Inês", day(3))
		f.loads(changes{update: 1})
		equal(f, "the rows", f.dst.Int("SELECT COUNT(*) FROM {second}"), 3)

		f.table.SCD2 = nil
		f.rejects(second(f.tryLoad(engine.LoadOptions{})), "no longer has `scd2`")
	})
}
