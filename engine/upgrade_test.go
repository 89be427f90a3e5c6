package engine_test

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"tidemark/engine"
	"tidemark/engine/internal/test/proof"
)

// Every later release must open this file, so it is never made again: a new format of the state
// gets a file of its own. writeState made it, through
//
//	go test ./engine -run TestStateOfFormat1 -write-state
const format1 = "testdata/state/format1.db"

var writesState = flag.Bool("write-state", false, "write "+format1+" if it is missing")

var stateTables = []engine.Table{
	{Name: "sales", Source: "src", Target: "dst", Key: []string{"id"}, Watermark: "modified"},
	{Name: "events", Source: "events", Target: "dw_events", Key: []string{"id"}, Watermark: "id", Lookback: "1"},
}

// entry is the part of a run that does not depend on when it happened.
type entry struct {
	kind          engine.Kind
	status        engine.Outcome
	reason        string
	before, after engine.Watermark
	changes       proof.Changes
}

func TestStateOfFormat1OpensWholeAndGoesOn(t *testing.T) {
	const second, third, fourth = "2025-01-01 02:00:00", "2025-01-01 03:00:00", "2025-01-01 04:00:00"
	histories := map[string][]entry{
		"sales": {
			{engine.KindLoad, engine.OK, "", "", third, proof.Changes{Inserted: 3}},
			{engine.KindLoad, engine.OK, "", third, fourth, proof.Changes{Inserted: 1}},
			{engine.KindBackfill, engine.OK, "prices corrected", fourth, fourth, proof.Changes{Updated: 1}},
			{engine.KindReset, engine.OK, "read again", fourth, second, proof.Changes{}},
		},
		"events": {
			{engine.KindLoad, engine.OK, "", "", "2", proof.Changes{Inserted: 2}},
			{engine.KindLoad, engine.Failed, "", "2", "2", proof.Changes{}},
		},
	}
	proof.On(t, []proof.Route{{To: engine.SQLite}}, func(t *testing.T, r *proof.Rig) {
		if _, err := os.Stat(format1); err != nil && *writesState {
			writeState(r)
		}
		kept, err := os.ReadFile(format1)
		r.Check(err)
		r.Check(os.WriteFile(r.Target.Connection.Path, kept, 0o600))
		e := openState(r)
		for table, want := range histories {
			wantHistory(r, e, table, want)
		}

		undo, err := e.PlanReset(t.Context(), "sales", engine.ResetOptions{Undo: true})
		if r.Check(err); undo.After != fourth {
			t.Errorf("an undo would lead to %q", undo.After)
		}
		r.AddSales(5, 5)
		r.Source.Exec("UPDATE events SET name = 'paid' WHERE id = 3")
		for table, read := range map[string]int64{"sales": 4, "events": 3} {
			run, err := e.Load(t.Context(), table, engine.LoadOptions{}, nil)
			r.Check(err)
			if run.ID != int64(len(histories[table])+1) || run.Read != read || proof.ChangesOf(run) != (proof.Changes{Inserted: 1}) || len(run.Warnings) > 0 {
				t.Errorf("the next run of %s is %+v", table, run)
			}
		}
		r.InStep()
	})
}

func wantHistory(r *proof.Rig, e *engine.Engine, table string, want []entry) {
	runs, err := e.History(r.Context(), table, 0)
	r.Check(err)
	var got []entry
	for _, run := range slices.Backward(runs) {
		got = append(got, entry{run.Kind, run.Status, run.Reason, run.Before, run.After, proof.ChangesOf(run)})
		if run.Actor != "etl" || run.Started.IsZero() || len(run.Timings) == 0 || (run.Error != "") != (run.Status == engine.Failed) ||
			run.Kind == engine.KindBackfill && (run.From == "" || run.To == "") {
			r.Errorf("run %d of %s has lost a detail: %+v", run.ID, table, run)
		}
	}
	if !slices.Equal(got, want) {
		r.Errorf("the history of %s is\n%+v, want\n%+v", table, got, want)
	}
	status, err := e.Status(r.Context(), table, engine.StatusOptions{})
	if r.Check(err); status.Watermark != want[len(want)-1].after {
		r.Errorf("the watermark of %s is %q", table, status.Watermark)
	}
}

func openState(r *proof.Rig) *engine.Engine {
	e, err := engine.Open(r.Target.Profile(stateTables...), engine.Options{})
	r.Check(err)
	r.Cleanup(func() { e.Close() })
	return e
}

func writeState(r *proof.Rig) {
	r.Check(os.Setenv("TIDEMARK_ACTOR", "etl"))
	e := openState(r)
	load := func(table string, o engine.LoadOptions) error {
		_, err := e.Load(r.Context(), table, o, nil)
		return err
	}
	r.CreateSource(proof.Sales, true)
	r.AddSales(1, 3)
	r.Check(load("sales", engine.LoadOptions{}))
	r.AddSales(4, 4)
	r.Check(load("sales", engine.LoadOptions{}))
	r.Source.Exec("UPDATE src SET total = 11 WHERE id = 1")
	r.Check(load("sales", engine.LoadOptions{From: "2025-01-01 01:00", To: "2025-01-01 02:00", Reason: "prices corrected"}))
	reset, err := e.PlanReset(r.Context(), "sales", engine.ResetOptions{To: "2025-01-01 02:00", Reason: "read again"})
	r.Check(err)
	_, err = e.Run(r.Context(), reset, nil)
	r.Check(err)

	r.Source.Exec(`CREATE TABLE events (id INTEGER PRIMARY KEY, name TEXT); INSERT INTO events VALUES (1, 'ordered'), (2, 'sent');
		CREATE TABLE dw_events (id INTEGER PRIMARY KEY, name TEXT CHECK (name <> ''))`)
	r.Check(load("events", engine.LoadOptions{}))
	r.Source.Exec("INSERT INTO events VALUES (3, '')")
	if load("events", engine.LoadOptions{}) == nil {
		r.Fatal("the target took an event with no name")
	}
	r.Check(os.MkdirAll(filepath.Dir(format1), 0o755))
	r.Target.Exec("PRAGMA page_size = 1024; VACUUM INTO ?", format1)
}
