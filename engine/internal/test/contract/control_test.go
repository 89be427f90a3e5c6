package contract

import (
	"errors"
	"slices"
	"testing"
	"time"

	"tidemark/engine"
	"tidemark/engine/internal/test/testdb"
)

var controlEpoch = time.Date(1900, time.January, 1, 0, 0, 0, 0, time.UTC)

// adopt creates an empty hand-made control table, and tells the profile about it.
func (f *fixture) adopt(watermarkType string) {
	f.Helper()
	f.dst.Exec("CREATE TABLE {controlo_carga} (tabela_origem varchar(128) PRIMARY KEY, ultimo_watermark " + watermarkType + " NOT NULL)")
	f.profile.Control = &engine.Control{Table: f.dst.Name("controlo_carga"), NameColumn: "tabela_origem", WatermarkColumn: "ultimo_watermark"}
}

// handMade sets up what a hand-written load has before its first run.
func (f *fixture) handMade() {
	f.Helper()
	f.adopt("{:timestamp}")
	f.dst.Insert("controlo_carga", row{"sales", controlEpoch}, row{"other", day(1)})
	f.target(sales + ", PRIMARY KEY (id)")
	f.dst.Exec("CREATE TABLE {stg} (" + sales + ")")
	f.table.Staging = f.dst.Name("stg")
}

func (f *fixture) controlValue() engine.Watermark {
	f.Helper()
	return engine.Watermark(f.dst.Text("SELECT ultimo_watermark FROM {controlo_carga} WHERE tabela_origem = 'sales'"))
}

func (f *fixture) moveControl(to any) {
	f.Helper()
	f.dst.Exec("UPDATE {controlo_carga} SET ultimo_watermark = ? WHERE tabela_origem = 'sales'", to)
}

// runByHand is the usual hand-written load. It returns the number of rows that it staged.
func (f *fixture) runByHand() int64 {
	f.Helper()
	const merge = `MERGE INTO {dst} AS d USING {stg} AS s ON d.id = s.id
		WHEN MATCHED THEN UPDATE SET customer = s.customer, total = s.total, modified = s.modified
		WHEN NOT MATCHED THEN INSERT (id, customer, total, modified) VALUES (s.id, s.customer, s.total, s.modified);`
	f.dst.Exec("DELETE FROM {stg}")
	f.dst.Exec(`INSERT INTO {stg} SELECT * FROM {src}
		WHERE modified > (SELECT ultimo_watermark FROM {controlo_carga} WHERE tabela_origem = 'sales')`)
	f.dst.Exec(f.dst.Pick("REPLACE INTO {dst} SELECT * FROM {stg}", merge, merge))
	f.dst.Exec(`UPDATE {controlo_carga} SET ultimo_watermark = COALESCE((SELECT MAX(modified) FROM {stg}), ultimo_watermark)
		WHERE tabela_origem = 'sales'`)
	return f.dst.Int("SELECT COUNT(*) FROM {stg}")
}

func TestAHandWrittenLoadAndTheEngineCanAlternate(t *testing.T) {
	onEach(t, func(f *fixture) {
		f.handMade()
		f.seed(3)
		equal(f, "rows staged by hand", f.runByHand(), 3)
		f.watermarkAt(day(3))

		for turn := 1; turn <= 2; turn++ {
			at := day(10 * turn).Add(123456 * time.Microsecond)
			f.add(sale(10*turn, at))
			f.edit(turn, "by the engine", at)
			f.loads(changes{insert: 1, update: 1})
			f.isAt("the control row", f.controlValue(), at)
			equal(f, "rows left for the script", f.runByHand(), 0)

			f.addDaily(10*turn+1, 10*turn+3)
			equal(f, "rows staged by hand", f.runByHand(), 3)
			equal(f, "rows read after the script", f.loads(changes{}).Read, 1)
		}
		f.inStep()
		equal(f, "the staging table's columns", f.dst.Columns("stg"), f.src.Columns("src"))
		equal(f, "the other control row", f.dst.Text("SELECT ultimo_watermark FROM {controlo_carga} WHERE tabela_origem = 'other'"), typed(day(1)))
	})
}

func TestControlRowsListsTheAdoptedTable(t *testing.T) {
	onEach(t, func(f *fixture) {
		rows, err := f.engine().ControlRows(f.Context())
		f.ok(err)
		equal(f, "the rows without a control table", rows, nil)
		f.handMade()
		rows, err = f.engine().ControlRows(f.Context())
		f.ok(err)
		equal(f, "the names", slices.Sorted(slices.Values(each(rows, func(r engine.ControlRow) string { return r.Name }))), []string{"other", "sales"})
		f.isAt("the other watermark", rows[slices.IndexFunc(rows, func(r engine.ControlRow) bool { return r.Name == "other" })].Watermark, day(1))
	})
}

func TestAnAdoptedWatermarkOverAnEmptyTargetIsPointedOut(t *testing.T) {
	onEach(t, func(f *fixture) {
		f.handMade()
		f.seed(4)
		f.moveControl(day(3))
		f.mentions(f.status().Warnings, "no rows", "--full")
		f.mentions(f.loads(changes{insert: 2}).Warnings, "no rows", "--full")
		equal(f, "the next load's warnings", len(f.load().Warnings), 0)
	})
}

func TestAFullResetWrites1900ToTheControlTableWhichIsNoLowerBound(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.handMade()
		f.seed(2)
		f.add(sale(3, day(1).AddDate(-200, 0, 0)))
		f.loads(changes{insert: 3})
		f.resetFully()
		f.isAt("the control row", f.controlValue(), controlEpoch)
		equal(f, "the watermark", f.status().Watermark, "")
		equal(f, "rows read", f.load().Read, 3)

		f.reset(engine.ResetOptions{To: typed(day(1))})
		f.isAt("the control row", f.controlValue(), day(1))
		f.reset(engine.ResetOptions{Undo: true})
		f.isAt("the control row", f.controlValue(), day(2))
	})
}

func TestAFullResetWritesZeroToTheControlTableForIDs(t *testing.T) {
	onEach(t, func(f *fixture) {
		f.table.Watermark, f.table.Lookback = "id", "0"
		f.adopt("{:bigint}")
		f.seed(2)
		f.add(sale(-7, nil))
		f.load()
		equal(f, "the control row", f.controlValue(), "2")
		f.resetFully()
		equal(f, "the control row", f.controlValue(), "0")
		equal(f, "rows read", f.load().Read, 3)
	})
}

func TestAMovedControlRowIsFollowedAndLogged(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.handMade()
		f.loaded(6)
		f.moveControl(day(3))
		f.watermarkAt(day(3))
		equal(f, "rows read", f.load().Read, 4)
		f.isAt("the control row", f.controlValue(), day(6))

		logged := f.history()
		equal(f, "the kinds", each(logged, func(r engine.Run) engine.Kind { return r.Kind }), []engine.Kind{engine.KindLoad, engine.KindReset, engine.KindLoad})
		f.isAt("the watermark before the move", logged[1].Before, day(6))
		f.isAt("the watermark after the move", logged[1].After, day(3))
		f.load()
		equal(f, "runs logged", len(f.history()), 4)
	})
}

func TestAControlRowMovedIntoTheFutureIsNotFollowed(t *testing.T) {
	onEach(t, func(f *fixture) {
		f.handMade()
		f.loaded(2)
		// A hand-written load takes the watermark from a mistyped row.
		f.add(sale(3, farFuture))
		f.runByHand()
		f.addDaily(4, 5)
		f.mentions(f.loads(changes{insert: 2}).Warnings, "future", "controlo_carga")
		f.isAt("the control row", f.controlValue(), day(5))
		f.inStep()
	})
}

func TestAControlRowMovedAfterThePlanIsNotOverwritten(t *testing.T) {
	onEach(t, func(f *fixture) {
		f.handMade()
		f.loaded(3)
		f.addDaily(4, 4)
		plan := f.plan()
		f.moveControl(day(1))
		_, err := f.tryRun(plan)
		f.expect(errors.Is(err, engine.ErrStale), "want ErrStale, got: %v", err)
		f.isAt("the control row", f.controlValue(), day(1))
	})
}

func TestACoarserControlColumnNeverGetsAheadOfTheData(t *testing.T) {
	onEach(t, func(f *fixture) {
		last := day(2).Add(999999 * time.Microsecond)
		f.adopt(f.dst.Pick("DATE", "timestamp(0)", "datetime"))
		f.table.Lookback = "0s"
		f.seed(1)
		f.add(sale(2, last))
		f.load()
		stored, _ := testdb.ParseTime(string(f.controlValue()))
		f.expect(!stored.After(last), "the control row was rounded up to %s", typed(stored))
		f.add(sale(3, last))
		f.loads(changes{insert: 1})
		equal(f, "runs logged", len(f.history()), 2)
	})
}
