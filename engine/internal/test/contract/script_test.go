package contract

import (
	"database/sql"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"tidemark/engine"
	"tidemark/engine/internal/test/testdb"
)

// paste gives a script to the database's own client.
func (f *fixture) paste(script string) error {
	f.Helper()
	if f.dst.Driver == engine.SQLServer {
		return f.pasteAsSQLCmd(script)
	}
	client := exec.CommandContext(f.Context(), f.dst.Pick("sqlite3", "psql", ""), f.dst.URL())
	if client.Err != nil {
		f.Skip(client.Err)
	}
	client.Env = append(client.Environ(), "PGCLIENTENCODING=UTF8")
	client.Stdin = strings.NewReader(script)
	if output, err := client.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
}

var (
	batchEnd      = regexp.MustCompile(`(?m)^GO$`)
	clientCommand = regexp.MustCompile(`(?m)^:.*$`)
)

// pasteAsSQLCmd sends each batch on one connection, and stops at the first error.
func (f *fixture) pasteAsSQLCmd(script string) error {
	client, err := sql.Open("sqlserver", f.dst.URL())
	f.ok(err)
	defer client.Close()
	session, err := client.Conn(f.Context())
	f.ok(err)
	defer session.Close()
	for _, batch := range batchEnd.Split(clientCommand.ReplaceAllString(script, ""), -1) {
		if _, err := session.ExecContext(f.Context(), batch); err != nil {
			return fmt.Errorf("%w in %s", err, batch)
		}
	}
	return nil
}

func TestAPastedScriptDoesWhatRunDoes(t *testing.T) {
	onEach(t, func(f *fixture) {
		cases(f, map[string]int{"one_range": 0, "ranges": 2}, func(byHand *fixture, batchRows int) {
			byEngine := byHand.sibling("second", "copy")
			for _, f := range []*fixture{byHand, byEngine} {
				f.table.BatchRows, f.table.Deletes.When = batchRows, "total = 0"
			}
			both := func(plan func(*fixture) *engine.Plan) {
				byHand.Helper()
				byHand.ok(byHand.paste(plan(byHand).Script()))
				byEngine.run(plan(byEngine))
				diff := testdb.Diff(byHand.dst, "SELECT * FROM {dst}", byHand.dst, "SELECT * FROM {copy}")
				equal(byHand, "the script's target (-) against the engine's (+)", diff, "")
				equal(byHand, "the watermark", byHand.status().Watermark, byEngine.status().Watermark)
				logged := facts(byEngine.history()[0])
				if login := byHand.dst.Pick("", "session_user", "SUSER_SNAME()"); login != "" {
					logged.Actor = byHand.dst.Text("SELECT " + login)
				}
				equal(byHand, "the log", facts(byHand.history()[0]), logged)
			}

			byHand.seed(6)
			both((*fixture).plan)
			byHand.edit(1, "Inês", day(7))
			byHand.softDelete("id = 2", day(8))
			byHand.add(sale(9, day(9)), sale(10, nil))
			both((*fixture).plan)
			byHand.src.Exec("UPDATE {src} SET customer = 'unseen' WHERE id IN (3, 4)")
			both(func(f *fixture) *engine.Plan {
				return f.planLoad(engine.LoadOptions{From: "2025-01-03", To: "2025-01-03"})
			})
			byHand.src.Exec("DELETE FROM {src} WHERE id = 5")
			both(func(f *fixture) *engine.Plan { return f.planRepair(engine.RepairOptions{DeleteExtra: true}) })
			both(func(f *fixture) *engine.Plan {
				return f.planReset(engine.ResetOptions{To: "2025-01-04", Reason: "João's \\ :name $(name) */"})
			})
			byHand.inStepWith("SELECT * FROM {src} WHERE total <> 0")
		})
	})
}

func TestAPastedScriptKeepsItsGuards(t *testing.T) {
	onEach(t, func(f *fixture) {
		f.keyed = false
		f.target(sales)
		f.loaded(2)
		f.addDaily(3, 3)
		script := f.plan().Script()

		f.add(row{nil, "nobody", 1, day(3)})
		f.mentions([]string{fmt.Sprint(f.paste(script))}, "NULL")
		equal(f, "the target's rows", f.targetRows(), 2)
		f.watermarkAt(day(2))

		f.src.Exec("DELETE FROM {src} WHERE id IS NULL")
		script = f.plan().Script()
		f.resetFully()
		f.writesNothing(func() { f.expect(f.paste(script) != nil, "a script from before a reset ran") })
	})
}

func TestAScriptStopsInAnyOtherDatabase(t *testing.T) {
	onEach(t, func(f *fixture) {
		f.seed(2)
		script := f.plan().Script()
		f.mentions(strings.Split(script, "\n"), "-- Database:", f.dst.Connection.String())

		other := *f
		if f.dst.Driver == engine.SQLServer {
			script = "USE tempdb;\nGO\n" + script // The tests share one database.
		} else {
			other.dst = testdb.New(f.T, f.dst.Driver)
		}
		f.mentions([]string{fmt.Sprint(other.paste(script))}, "this script is for another database")
		f.expect(!slices.Contains(other.dst.Tables(), "tidemark_state"), "the script has created %q", other.dst.Tables())
	})
}

func TestAScriptStopsOnAnotherServerWithTheSameDatabase(t *testing.T) {
	where(t, func(source, target engine.Driver) bool { return source == target && source != engine.SQLite }, func(f *fixture) {
		f.seed(2)
		name := f.dst.Text(f.dst.Pick("", "SELECT system_identifier::text FROM pg_control_system()", "SELECT @@SERVERNAME"))
		script := strings.ReplaceAll(f.plan().Script(), "'"+name+"'", "'another'")
		f.writesNothing(func() { f.mentions([]string{fmt.Sprint(f.paste(script))}, "another database") })
	})
}
