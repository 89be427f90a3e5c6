package proof

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"tidemark/engine"
	"tidemark/engine/internal/test/testdb"
)

func TestTheTargetFollowsTheModel(t *testing.T) {
	On(t, Everywhere(), func(t *testing.T, r *Rig) {
		rapid.Check(t, func(rt *rapid.T) {
			// The routes share a seed; this gives each its own cases.
			for range slices.Index(Everywhere(), r.Route) {
				rapid.Uint64().Draw(rt, "skipped")
			}
			w := newWorld(rt, r.ForCase(t, rt))
			actions := map[string]func(*rapid.T){"write": w.write, "write more": w.write, "write unseen": w.writeUnseen, "load": w.load, "load again": w.load}
			if w.mode != engine.ModeReplace {
				actions["repair"] = w.repair
			}
			if w.Table.Journal > 0 {
				actions["take back"] = w.takeBack
			}
			if w.mode == engine.ModeWatermark {
				actions["backfill"], actions["reset"], actions["undo"] = w.backfill, w.reset, w.undo
			}
			rt.Repeat(actions)
			w.converge()
		})
	})
}

// world keeps the databases and the model in step.
type world struct {
	*Rig
	model
	engine       *engine.Engine
	keyed, dated bool
	// now is the source's clock or sequence, and writes the number of versions made so far.
	now, writes int
	// unseen is set once something has happened that no watermark can follow.
	unseen bool
	// undoTo is where an undo would lead, if one is allowed.
	undoTo *int
	// history is every version in the target, if it keeps them.
	history []period
	// moments has the target as each run found it, unless that run has been taken back.
	moments []moment
}

func newWorld(t *rapid.T, r *Rig) *world {
	w := &world{Rig: r, now: 100, keyed: rapid.Bool().Draw(t, "keyed"), dated: rapid.Bool().Draw(t, "dated")}
	w.model = model{target: map[int]stored{}, watermark: none}
	w.deletes = rapid.SampledFrom([]deletion{noDeletes, removeRows, flagDeletion}).Draw(t, "deletes")
	w.mode = rapid.SampledFrom([]engine.Mode{engine.ModeWatermark, engine.ModeCompare, engine.ModeWatermark, engine.ModeReplace}).Draw(t, "mode")
	if w.missing = rapid.Bool().Draw(t, "missing"); w.mode == engine.ModeReplace {
		// The model holds one row for each ID.
		w.keyed, w.missing, w.deletes = true, true, noDeletes
	}
	r.Table.Mode, r.Table.Deletes.Missing = w.mode, new(w.missing)
	r.Table.BatchRows = rapid.SampledFrom([]int{2, 3, 1, 1000}).Draw(t, "batch rows")
	r.Table.Strategy = rapid.SampledFrom([]engine.Strategy{engine.Merge, engine.UpdateInsert}).Draw(t, "strategy")
	if w.deletes != noDeletes {
		r.Table.Deletes.When = "gone = 1"
	}
	if w.deletes == flagDeletion {
		r.Table.Deletes.TargetFlag = "flagged"
	}
	if w.deletes != flagDeletion && w.mode != engine.ModeReplace && rapid.Bool().Draw(t, "versions") {
		r.Table.SCD2 = &engine.SCD2{}
	}
	if rapid.Bool().Draw(t, "audit") {
		r.Table.Audit = engine.Audit{UpdatedAt: "written", RunID: "run"}
	}
	if w.mode != engine.ModeReplace && rapid.IntRange(0, 2).Draw(t, "journal") != 2 {
		r.Table.Journal = time.Hour
	}
	markType := "{:bigint}"
	if r.Table.Lookback = fmt.Sprint(lookback); w.dated {
		markType, r.Table.Lookback = "{:timestamp}", fmt.Sprint(lookback, "h")
	}
	r.Drop(r.Written()...)
	r.CreateSource("id {:bigint} NOT NULL, total {:bigint}, modified "+markType+", gone {:int}", w.keyed)
	w.engine = r.Open()
	return w
}

var keys = rapid.IntRange(1, 16)

// write inserts, updates and soft-deletes as an application would: in ties, a little late, or undated.
func (w *world) write(t *rapid.T) {
	for range rapid.IntRange(1, 8).Draw(t, "rows") {
		w.now += rapid.IntRange(0, 3).Draw(t, "wait")
		w.writes++
		v := version{id: keys.Draw(t, "id"), total: w.writes, gone: rapid.IntRange(0, 4).Draw(t, "gone") == 4}
		if v.mark = w.now - rapid.IntRange(0, lookback).Draw(t, "late"); rapid.IntRange(0, 7).Draw(t, "undated") == 7 {
			v.mark = none
		}
		w.put(v)
	}
}

// writeUnseen deletes a key outright, or writes it with a mark that is long past.
func (w *world) writeUnseen(t *rapid.T) {
	if !w.missing && rapid.IntRange(0, 2).Draw(t, "rarely") != 2 {
		return
	}
	w.writes++
	id, backDated := keys.Draw(t, "id"), rapid.Bool().Draw(t, "back-dated")
	// A key that repeats can lose its newest row, and come back with an older one.
	w.unseen = w.unseen || !w.missing || w.mode == engine.ModeWatermark && (backDated || !w.keyed)
	if w.remove(id); backDated {
		w.put(version{id: id, total: w.writes, mark: w.past(t, "mark")})
	}
}

func (w *world) past(t *rapid.T, label string) int {
	return w.now - rapid.IntRange(0, 20).Draw(t, label)
}

func (w *world) remove(id int) {
	w.source = slices.DeleteFunc(w.source, func(v version) bool { return v.id == id })
	w.Source.Exec("DELETE FROM {src} WHERE id = ?", id)
}

// put replaces a keyed source's row, and otherwise adds one more version of the key.
func (w *world) put(v version) {
	if w.keyed {
		w.remove(v.id)
	}
	var mark any
	if v.mark != none {
		mark = w.format(v.mark)
	}
	gone := 0
	if v.gone {
		gone = 1
	}
	w.source = append(w.source, v)
	w.Source.Insert("src", []any{v.id, v.total, mark, gone})
}

func (w *world) format(mark int) string {
	if w.dated {
		return Hour(mark).Format(time.DateTime)
	}
	return fmt.Sprint(mark)
}

func (w *world) parse(text string) int {
	if text == "" || text == testdb.Null {
		return none
	}
	if at, ok := testdb.ParseTime(text); ok {
		return int(at.Sub(Hour(0)) / time.Hour)
	}
	return w.Number(text)
}

func (w *world) observe() (target map[int]stored, watermark int) {
	flagged := "0"
	if w.deletes == flagDeletion {
		flagged = "flagged"
	}
	s := w.Snapshot("id, total, modified, gone, " + flagged)
	target = map[int]stored{}
	for _, row := range s.Rows {
		v := version{id: w.Number(row[0]), total: w.Number(row[1]), mark: w.parse(row[2]), gone: row[3] == "1"}
		target[v.id] = stored{version: v, flagged: row[4] == "1"}
	}
	if len(target) != len(s.Rows) {
		w.Fatalf("the target has a key twice: %v", s.Rows)
	}
	return target, w.parse(s.Watermark)
}

// outcome is what a plan leaves if it runs to its end.
type outcome struct {
	target    map[int]stored
	watermark int
	// piecemeal lists the versions of a plan that may commit range by range.
	piecemeal []version
	// apply gives the target once some of those have been committed. Nil means that they are just merged.
	apply func([]version) map[int]stored
}

// crashPoint is the number of events after which a run is cancelled; zero lets it finish.
func crashPoint(t *rapid.T, p *engine.Plan) int {
	if !rapid.Bool().Draw(t, "crash") {
		return 0
	}
	events := p.Ranges
	for _, step := range p.Steps {
		if events++; step.PerRange {
			events += p.Ranges - 1
		}
	}
	// Small draws are the likelier ones, and the late events the more interesting.
	return events - rapid.IntRange(0, events-1).Draw(t, "events before the end")
}

func (r *Rig) runUntil(e *engine.Engine, p *engine.Plan, crashAt int) (engine.Run, error) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	return e.Run(ctx, p, func(engine.Event) {
		if crashAt--; crashAt == 0 {
			cancel()
		}
	})
}

// run runs a plan, and holds the databases and the counts against what the model wants.
func (w *world) run(p *engine.Plan, crashAt int, want outcome) engine.Run {
	before := w.moment()
	run, err := w.runUntil(w.engine, p, crashAt)
	w.remember(before, run)
	if want.apply == nil {
		want.apply = func(done []version) map[int]stored { return w.merged(w.target, done) }
	}
	target, watermark := w.observe()
	switch {
	case err == nil && (!maps.Equal(target, want.target) || watermark != want.watermark):
		w.Fatalf("a %s left %v at %d, want %v at %d", p.Kind, target, watermark, want.target, want.watermark)
	case err == nil:
	case !errors.Is(err, context.Canceled) || run.Status != engine.Cancelled:
		w.Fatalf("a %s ended as %s: %v", p.Kind, run.Status, err)
	case watermark != w.watermark && (p.Kind != engine.KindLoad || watermark < w.watermark || watermark > want.watermark),
		!w.partial(want.apply, want.piecemeal, target, watermark):
		w.Fatalf("a stopped %s of %v took %v at %d to %v at %d", p.Kind, want.piecemeal, w.target, w.watermark, target, watermark)
	}
	if got, want := ChangesOf(run), w.changes(w.target, target); got != want || w.parse(string(run.After)) != watermark {
		w.Fatalf("a %s reports %+v up to %q, and did %+v up to %d", p.Kind, got, run.After, want, watermark)
	}
	if w.Table.SCD2 != nil {
		w.checkVersions(w.target, target)
	}
	w.target, w.watermark = target, watermark
	return run
}

func (w *world) load(t *rapid.T) {
	w.loadUntil(func(p *engine.Plan) int { return crashPoint(t, p) })
}

func (w *world) loadUntil(crashAt func(*engine.Plan) int) {
	versions := w.winners(w.pending)
	want := outcome{target: w.loaded(versions), watermark: w.highest(), piecemeal: versions, apply: w.loaded}
	all := w.changes(w.target, want.target).Deleted - w.changes(w.target, w.merged(w.target, versions)).Deleted + int64(len(versions))
	if w.mode == engine.ModeReplace {
		all = w.changes(w.target, want.target).Deleted + int64(len(versions))
	}
	preview, err := w.engine.Preview(w.Context(), w.Table.Name, engine.PreviewOptions{})
	w.Check(err)
	if got, want := (Changes{preview.Insert, preview.Update, preview.Delete}), w.changes(w.target, want.target); got != want {
		w.Fatalf("the preview counts %+v, want %+v", got, want)
	}
	p, err := w.engine.PlanLoad(w.Context(), w.Table.Name, engine.LoadOptions{AllowMassDelete: true})
	w.Check(err)
	run := w.run(p, crashAt(p), want)
	if keys := run.Inserted + run.Updated + run.Deleted + run.Unchanged; run.Status == engine.OK && keys != all {
		w.Fatalf("the load counts %d keys, want the %d of its window and its deletes", keys, all)
	}
	if run.Status == engine.OK || run.Read > 0 {
		w.undoTo = nil
	}
}

func (w *world) backfill(t *rapid.T) {
	from := w.past(t, "from")
	to := from + rapid.IntRange(0, 12).Draw(t, "width")
	p, err := w.engine.PlanLoad(w.Context(), w.Table.Name, engine.LoadOptions{From: w.format(from), To: w.format(to)})
	w.Check(err)
	versions := w.winners(w.between(from, to))
	w.run(p, crashPoint(t, p), outcome{target: w.merged(w.target, versions), watermark: w.watermark, piecemeal: versions})
}

func (w *world) repair(t *rapid.T) {
	p, want := w.planRepair(rapid.Bool().Draw(t, "delete extra"))
	w.run(p, crashPoint(t, p), want)
}

func (w *world) planRepair(deleteExtra bool) (*engine.Plan, outcome) {
	mended := w.merged(w.target, w.winners(func(v version) bool { return w.mode != engine.ModeWatermark || !w.pending(v) }))
	behind, extra := w.changes(w.target, mended), w.changes(mended, w.withoutExtra(mended)).Deleted
	found, err := w.engine.Verify(w.Context(), w.Table.Name, 0)
	w.Check(err)
	if found.Missing != behind.Inserted || found.Different != behind.Updated+behind.Deleted || found.Extra != extra {
		w.Fatalf("verify found %d missing, %d different and %d extra, want %+v and %d extra", found.Missing, found.Different, found.Extra, behind, extra)
	}
	if deleteExtra {
		mended = w.withoutExtra(mended)
	}
	p, err := w.engine.PlanRepair(w.Context(), w.Table.Name, engine.RepairOptions{DeleteExtra: deleteExtra})
	w.Check(err)
	return p, outcome{target: mended, watermark: w.watermark}
}

func (w *world) reset(t *rapid.T) {
	if rapid.IntRange(0, 3).Draw(t, "full") == 3 {
		w.move(t, engine.ResetOptions{Full: true}, none)
		return
	}
	to := w.past(t, "to")
	if to > w.watermark && rapid.IntRange(0, 3).Draw(t, "forward") != 3 {
		return
	}
	w.unseen = w.unseen || to > w.watermark
	w.move(t, engine.ResetOptions{To: w.format(to)}, to)
}

func (w *world) undo(t *rapid.T) {
	if w.undoTo != nil {
		w.move(t, engine.ResetOptions{Undo: true}, *w.undoTo)
	} else if _, err := w.engine.PlanReset(w.Context(), w.Table.Name, engine.ResetOptions{Undo: true}); !errors.Is(err, engine.ErrConfig) {
		w.Fatalf("an undo with no reset to take back gave %v", err)
	}
}

func (w *world) move(t *rapid.T, o engine.ResetOptions, to int) {
	p, err := w.engine.PlanReset(w.Context(), w.Table.Name, o)
	w.Check(err)
	before := w.watermark
	if w.run(p, crashPoint(t, p), outcome{target: w.target, watermark: to}).Status == engine.OK {
		w.undoTo = &before
	}
}

// converge wants one load to make the target equal the source. Only what no watermark can follow
// may need a repair as well.
func (w *world) converge() {
	w.loadUntil(func(*engine.Plan) int { return 0 })
	if w.unseen {
		p, want := w.planRepair(true)
		w.run(p, 0, want)
	}
	want, known := w.merged(map[int]stored{}, w.winners(func(version) bool { return true })), w.newest()
	maps.DeleteFunc(w.target, func(id int, row stored) bool { return row.flagged && known[id].id != id })
	if !maps.Equal(w.target, want) {
		w.Fatalf("in the end the target is %v, and the source %v", w.target, want)
	}
}
