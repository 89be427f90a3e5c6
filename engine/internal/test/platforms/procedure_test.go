package platforms

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"tidemark/engine"
)

func TestTheProcedureTakesTurnsWithTheEngine(t *testing.T) {
	p := onServer(t, sales)
	p.sell(1, 2)
	s := p.install() // before the target and the state tables exist
	first := s.calls(changes{insert: 2})
	p.movedTo(first, day(2))
	if first.Kind != engine.KindLoad || first.Reason != "stored procedure" || first.Actor == "" || first.Before != "" {
		t.Errorf("the log has %+v", first)
	}

	p.sell(3)
	p.load()
	if run := p.logged(changes{insert: 1}); run.Read != 2 || len(run.Warnings) > 0 {
		t.Errorf("the engine did not go on from the procedure's watermark: %+v", run)
	}

	p.db.Exec("UPDATE {src} SET customer = 'JOÃO', modified = ? WHERE id = 1", day(4))
	p.db.Insert("src", []any{7, "undated", 1, nil}, []any{8, "future", 1, "2999-01-01"})
	p.movedTo(s.calls(changes{insert: 2, update: 1}), day(4))
	if idle := s.calls(changes{}); idle.Read != 3 || idle.ID != 4 {
		t.Errorf("the idle run is %+v", idle)
	}
	p.mirrors(all)
}

func TestTheProcedureFollowsAnAdoptedControlTable(t *testing.T) {
	p := onServer(t, sales)
	p.adoptControlTable("{:timestamp}")
	p.table.Staging = p.db.Name("stg")
	p.sell(1, 2)
	s := p.install()
	s.calls(changes{insert: 2})

	// A hand-written load takes its turn.
	p.sell(3)
	p.db.Exec("INSERT INTO {dst} SELECT * FROM {src} WHERE modified > (SELECT mark FROM {control})")
	p.db.Exec("UPDATE {control} SET mark = ?", day(3))
	p.sell(4)
	if run := s.calls(changes{insert: 1}); run.Read != 2 || p.history()[1].Kind != engine.KindReset {
		t.Errorf("the move was not followed and logged: %+v", p.history())
	}
	if got := p.db.Text("SELECT mark FROM {control}"); got != "2025-01-04 10:00:00" || p.db.Int("SELECT COUNT(*) FROM {stg}") != 2 {
		t.Errorf("the control table holds %s, and the staging %v", got, p.db.Rows("SELECT * FROM {stg}"))
	}
	p.load()
	if run := p.logged(changes{}); len(run.Warnings) > 0 || run.ID != 4 {
		t.Errorf("the engine took the procedure's write for someone else's: %+v", run)
	}

	p.db.Exec("UPDATE {control} SET mark = '2999-01-01'")
	p.sell(5)
	p.movedTo(s.calls(changes{insert: 1}), day(5))

	p.db.Exec("DELETE FROM {dst}; UPDATE {control} SET mark = '1900-01-01'")
	s.calls(changes{insert: 5})
	p.mirrors(all)
}

func TestTheProcedureNeverRoundsAControlColumnUp(t *testing.T) {
	t.Parallel()
	for column, want := range map[string]string{"datetime2(0)": "2025-01-01 10:00:59", "datetime": "2025-01-01 10:00:59.99", "smalldatetime": "2025-01-01 10:00:00"} {
		t.Run(column, func(t *testing.T) {
			p := onServer(t, sales)
			p.adoptControlTable(column)
			p.db.Insert("src", []any{1, "João", 1, "2025-01-01 10:00:59.999999"})
			p.ok(p.install().call())
			if got := p.db.Text("SELECT mark FROM {control}"); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		})
	}
}

func TestTheProcedureTakesEveryKindOfWatermark(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		name, lookback string
		// The first two are loaded together. The last comes later than the third, with the same value.
		values [3]any
		want   engine.Watermark
	}{
		{"int", "1", [3]any{-5, 10, 20}, "20"},
		{"decimal(12,0)", "1", [3]any{1, 10, 999999999999}, "999999999999"},
		{"date", "0s", [3]any{"2025-01-01", "2025-01-02", "2025-01-13"}, "2025-01-13"},
		{"datetime", "0s", [3]any{"1753-01-01T00:00:00", "2025-01-02T10:00:00.003", "2025-01-02T10:00:00.007"}, "2025-01-02 10:00:00.007"},
		{"datetimeoffset(6)", "1m", [3]any{"2025-01-02 12:00:00 +05:00", "2025-01-02 11:00:00 +02:00", "2025-01-02 07:00:00.5 -03:00"}, "2025-01-02 10:00:00.5+00:00"},
	} {
		t.Run(test.name, func(t *testing.T) {
			p := onServer(t, "id int PRIMARY KEY, modified "+test.name+" NOT NULL")
			p.table.Lookback = test.lookback
			p.db.Insert("src", []any{1, test.values[0]}, []any{2, test.values[1]})
			s := p.install()
			s.calls(changes{insert: 2})
			for id := 3; id <= 4; id++ {
				p.db.Insert("src", []any{id, test.values[2]})
				if run := s.calls(changes{insert: 1}); run.Read != 2 {
					t.Errorf("it read %d rows from %q, want 2", run.Read, run.From)
				}
			}
			status, err := p.engine().Status(t.Context(), "sales", engine.StatusOptions{})
			if err != nil || status.Watermark != test.want || *status.Pending != 0 {
				t.Errorf("the status is %+v (%v), want the watermark %q", status, err, test.want)
			}
		})
	}
}

func TestTheProcedureLooksBackFromTheEarliestDate(t *testing.T) {
	p := onServer(t, "id int PRIMARY KEY, modified datetime")
	p.db.Insert("src", []any{1, "1753-01-01T00:00:00"})
	s := p.install()
	s.calls(changes{insert: 1})
	s.calls(changes{})
}

func TestTheProcedureTakesARowversion(t *testing.T) {
	p := onServer(t, "id int PRIMARY KEY, customer nvarchar(20), modified rowversion")
	p.table.Lookback = "1000000000000" // leads below zero
	procedure := p.export("")
	if p.db.Babelfish {
		// It lacks the function, which has this value while nothing else writes.
		procedure = strings.ReplaceAll(procedure, "MIN_ACTIVE_ROWVERSION()", "CAST(CAST(@@DBTS AS bigint) + 1 AS binary(8))")
	}
	s := p.connect()
	p.ok(s.send(procedure))
	p.db.Exec("INSERT INTO {src} (id, customer) VALUES (1, 'Ana'), (2, 'Rui')")
	s.calls(changes{insert: 2})
	p.db.Exec("UPDATE {src} SET customer = 'Eva' WHERE id = 1")
	run := s.calls(changes{update: 1})
	if want := p.db.Text("SELECT MAX(CAST(modified AS bigint)) FROM {src}"); string(run.After) != want {
		t.Errorf("the watermark is %q, want %s", run.After, want)
	}
	p.mirrors(all)
}

func TestTheProcedureAppliesSoftDeletes(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ flag, live string }{"removed": {"", all}, "marked": {"gone", "gone = 0"}} {
		t.Run(name, func(t *testing.T) {
			p := onServer(t, sales)
			p.table.Deletes = engine.Deletes{When: "customer = 'it''s gone'", TargetFlag: test.flag}
			p.sell(1, 2, 3)
			s := p.install()
			s.calls(changes{insert: 3})
			p.db.Exec("UPDATE {src} SET customer = 'it''s gone', modified = ? WHERE id = 2", day(4))
			s.calls(changes{remove: 1})
			if live := p.db.Int("SELECT SUM(id) FROM {dst} WHERE " + test.live); live != 1+3 {
				t.Errorf("the target holds %v", p.db.Rows("SELECT * FROM {dst}"))
			}
		})
	}
}

// The caller stays connected, so the engine could not load after a failure that left the lock held.
func TestAFailedProcedureIsLoggedAndLeavesNothingBehind(t *testing.T) {
	p := onServer(t, "id bigint, customer nvarchar(20), total int, modified datetime2(6)")
	p.db.Exec("CREATE TABLE {dst} (id bigint PRIMARY KEY, customer nvarchar(20), total int CONSTRAINT positive CHECK (total > 0), modified datetime2(6))")
	p.sell(1)
	p.load()
	s := p.install()
	for i, test := range []struct{ breaks, words, mends string }{
		{"INSERT INTO {src} VALUES (NULL, 'nobody', 1, '2025-02-01')", "NULL in the key", "DELETE FROM {src} WHERE id IS NULL"},
		{"INSERT INTO {src} VALUES (99, 'debtor', -1, '2025-02-01')", "positive", "DELETE FROM {src} WHERE id = 99"},
	} {
		p.db.Exec("INSERT INTO {src} (id, modified) VALUES (?, ?)", i+2, day(i+2))
		p.db.Exec(test.breaks)
		p.fails(s.call(), test.words)
		p.loggedFailure(test.words)
		p.db.Exec(test.mends)
		p.load()
		p.logged(changes{insert: 1})
	}
	p.db.Exec("DELETE FROM {dst}")
	p.fails(s.call(), "emptied")
	p.loggedFailure("emptied")
}

func TestTheProcedureLogsADroppedColumn(t *testing.T) {
	p := onServer(t, sales)
	p.db.SkipOnBabelfish("its CATCH misses an unknown column in EXEC")
	p.sell(1)
	s := p.install()
	s.calls(changes{insert: 1})
	p.db.Exec("ALTER TABLE {src} DROP COLUMN total")
	p.fails(s.call(), "total")
	p.loggedFailure("total")
	p.db.Exec("ALTER TABLE {src} ADD total {:decimal}")
	p.load()
}

func TestTheProcedureRespectsTheLock(t *testing.T) {
	p := onServer(t, sales)
	p.sell(1)
	s := p.install()
	var during error
	_, err := p.engine().Load(t.Context(), "sales", engine.LoadOptions{}, func(event engine.Event) {
		if event.Title == "Commit" && during == nil {
			during = s.call()
		}
	})
	p.ok(err)
	p.fails(during, "another run holds this table")
	if run := s.calls(changes{}); run.ID != 2 {
		t.Errorf("the refused call was logged: %+v", p.history())
	}
}

func TestTheProcedureHeedsAPauseThatCameAfterIt(t *testing.T) {
	p := onServer(t, sales)
	p.sell(1)
	s := p.install()
	s.calls(changes{insert: 1})
	p.sell(2)
	p.ok(p.engine().Pause(t.Context(), "sales", ""))
	if p.ok(s.call()); len(p.history()) != 1 {
		t.Errorf("the paused table was loaded: %+v", p.history())
	}
	p.ok(p.engine().Resume(t.Context(), "sales"))
	s.calls(changes{insert: 1})
}

func TestTheProcedureBuildsADimensionFromAQuery(t *testing.T) {
	p := onServer(t, sales)
	p.db.Exec("CREATE TABLE {notes} (n int CHECK (n <> 4))")
	p.table.Source, p.table.Query = "", p.db.Expand("WITH named AS (SELECT * FROM {src} WHERE customer <> 'it''s') -- some\nSELECT * FROM named")
	p.table.SCD2, p.table.Audit = &engine.SCD2{}, engine.Audit{UpdatedAt: "written", RunID: "run"}
	p.table.BeforeSQL, p.table.AfterSQL = []string{p.db.Expand("DELETE FROM {notes}")}, []string{p.db.Expand("INSERT INTO {notes} SELECT COUNT(*) FROM {dst}")}
	p.sell(1, 2)
	s := p.install()
	s.calls(changes{insert: 2})
	p.db.Exec("UPDATE {src} SET customer = 'Inês', modified = ? WHERE id = 1", day(3))
	s.calls(changes{update: 1})
	if rows, run := p.db.Int("SELECT n FROM {notes}"), p.db.Int("SELECT run FROM {dst} WHERE valid_to = ?", day(3)); rows != 3 || run != 2 {
		t.Errorf("after_sql saw %d rows, and run %d closed the version", rows, run)
	}
	p.sell(4)
	p.fails(s.call(), "check")
	if last := p.history()[0]; last.Status != engine.Failed || last.Inserted != 1 {
		t.Errorf("after_sql failed, and the log has %+v", last)
	}
}

func TestTheProcedureKeepsTheJournalAndTheChecks(t *testing.T) {
	p := onServer(t, sales)
	p.table.Journal, p.table.Checks = time.Hour, []string{"customer <> 'test'"}
	p.sell(1, 2)
	s := p.install()
	s.calls(changes{insert: 2})
	p.db.Exec("UPDATE {src} SET customer = 'test', modified = ? WHERE id = 1", day(3))
	p.fails(s.call(), "id = 1 has values that fail the check")
	p.db.Exec("UPDATE {src} SET customer = 'Rui' WHERE id = 1")
	s.calls(changes{update: 1})
	for key, want := range map[string]int{"1": 1, "2": 0} {
		if answer, err := p.engine().Why(t.Context(), p.table.Name, []string{key}); err != nil || len(answer.Timeline) != want {
			t.Errorf("sale %s has the timeline %+v, and the error %v", key, answer.Timeline, err)
		}
	}
}

func TestTheProcedureRefusesACallersTransaction(t *testing.T) {
	s := onServer(t, sales).install()
	s.ok(s.send("BEGIN TRANSACTION;"))
	s.fails(s.call(), "outside a transaction")
	s.ok(s.send("IF @@TRANCOUNT > 0 ROLLBACK;"))
}

func TestTheProceduresSchemaIsCreatedIfMissing(t *testing.T) {
	p := onServer(t, sales)
	other := p.db.Schema + "_dw"
	p.table.Target = other + ".dst"
	p.sell(1)
	s := p.install()
	t.Cleanup(func() {
		p.db.Exec("DROP PROCEDURE " + other + ".tidemark_load_sales; DROP TABLE IF EXISTS " + other + ".dst; DROP SCHEMA " + other)
	})
	p.ok(s.send("EXEC " + other + ".tidemark_load_sales;"))
	p.logged(changes{insert: 1})
}

func TestTheProcedureCanBeDeployedAgain(t *testing.T) {
	p := onServer(t, sales)
	p.sell(1, 2)
	s := p.connect()
	p.ok(s.send("SET QUOTED_IDENTIFIER OFF;\nGO\n" + p.export(""))) // as sqlcmd has it
	s.calls(changes{insert: 2})

	p.table.Where, p.opened = "id <> 4", nil
	p.ok(s.send(p.export("")))
	p.sell(3, 4)
	s.calls(changes{insert: 1})
	if on := p.db.Int("SELECT OBJECTPROPERTY(OBJECT_ID(?), 'ExecIsQuotedIdentOn')", p.db.Name("tidemark_load_sales")); on != 1 {
		t.Error("the procedure keeps QUOTED_IDENTIFIER off")
	}
}

func TestTheProcedureIsNotDeployedInAnotherDatabase(t *testing.T) {
	p := onServer(t, sales)
	p.fails(p.connect().send("USE tempdb;\nGO\n"+p.export("")), "was exported for the database")
}

// The file is what the first release exported for the tables of this test, in the schema released.
func TestAProcedureOfTheFirstReleaseTakesTurnsWithTheEngine(t *testing.T) {
	p := onServer(t, sales)
	released := string(must(os.ReadFile("testdata/released/91234bf_procedure.sql")))
	s := p.connect()
	p.ok(s.send(strings.ReplaceAll(released, "released", p.db.Schema)))
	p.sell(1, 2)
	p.load()
	for id := 3; id <= 5; id += 2 {
		p.sell(id)
		p.movedTo(s.calls(changes{insert: 1}), day(id))
		p.sell(id + 1)
		p.load()
		if run := p.logged(changes{insert: 1}); run.Read != 2 || len(run.Warnings) > 0 {
			t.Errorf("the engine did not go on from the procedure's watermark: %+v", run)
		}
	}
	p.mirrors(all)
}

func TestARemoteSourceIsNotExported(t *testing.T) {
	p := newProject(t, engine.SQLite, sales)
	p.table.From, p.profile.Sources = "erp", []engine.Source{{Name: "erp", Connection: p.db.Connection}}
	for _, format := range []engine.Format{engine.Procedure, engine.ADFPipeline, engine.FabricPipeline} {
		_, err := p.engine().Export(t.Context(), "sales", engine.ExportOptions{As: format, Dialect: engine.SQLServer})
		if p.fails(err, "its source is in another database (erp)"); !errors.Is(err, engine.ErrConfig) {
			t.Errorf("%v is no error of configuration", err)
		}
	}
}

func TestThePipelinesCallTheExportedProcedure(t *testing.T) {
	p := newProject(t, engine.SQLite, sales)
	p.table.Target = "dw.sales"
	const name = "[dw].[tidemark_load_sales]"
	for _, format := range []engine.Format{engine.Procedure, engine.ADFPipeline, engine.FabricPipeline} {
		text, err := p.engine().Export(t.Context(), "sales", engine.ExportOptions{As: format, Dialect: engine.Fabric})
		if p.ok(err); !strings.Contains(text, name) || !strings.Contains(text, "no lock") {
			t.Errorf("the %s does not name %s and what it lacks:\n%s", format, name, text)
		}
	}
}

func TestAPipelineCallsASetInTheOrderOfItsDependencies(t *testing.T) {
	p := newProject(t, engine.SQLite, sales)
	child, between, other := *p.table, *p.table, *p.table
	between.Name, between.Target, between.DependsOn = "between", "between", []string{"sales"}
	child.Name, child.Target, child.DependsOn = "child", "child", []string{"between"}
	other.Name, other.Target = "other", "other"
	p.profile.Tables = []engine.Table{*p.table, child, between, other}
	e := must(engine.Open(p.profile, engine.Options{}))
	defer e.Close()
	for dialect, want := range map[engine.Driver]string{
		engine.SQLServer: "[{Load_1_sales []} {Load_2_child [{Load_1_sales}]} {Load_3_other []}]",
		engine.Fabric:    "[{Load_1_sales []} {Load_2_child [{Load_1_sales}]} {Load_3_other [{Load_2_child}]}]",
	} {
		var pipeline struct {
			Properties struct {
				Activities []struct {
					Name      string
					DependsOn []struct{ Activity string }
				}
			}
		}
		text := must(e.ExportAll(t.Context(), []string{"child", "sales", "other"}, engine.ExportOptions{As: engine.ADFPipeline, Dialect: dialect}))
		p.ok(json.Unmarshal([]byte(text), &pipeline))
		if got := fmt.Sprint(pipeline.Properties.Activities); got != want {
			t.Errorf("on %s the activities are %s, want %s", dialect, got, want)
		}
	}
}
