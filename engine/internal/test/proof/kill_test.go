//go:build unix

package proof

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"tidemark/engine"
)

const (
	killedRows  = 1500
	killedBatch = 50
)

func TestAKilledRunLosesNothingAndResumes(t *testing.T) {
	On(t, append(local(), Route{engine.Postgres, engine.Postgres}), func(_ *testing.T, r *Rig) {
		p := killable(r)
		p.killAtRandom(func() {
			if s := p.Agreement(); len(s.Rows) > 0 && s.Watermark != Hour(len(s.Rows)).Format(time.DateTime) {
				p.Fatalf("the target has %d rows, and the watermark is %q", len(s.Rows), s.Watermark)
			}
		})
		p.InStep()
	})
}

func TestAKilledRunResumesWhileTheWatermarkIsHeldBack(t *testing.T) {
	On(t, onPostgres(), func(_ *testing.T, r *Rig) {
		p := killable(r)
		late := r.Source.Begin()
		_, err := late.Exec(r.Source.Expand("INSERT INTO {src} VALUES (0, 0, ?)", Hour(0)))
		r.Check(err)
		p.killAtRandom(func() {
			if s := p.Agreement(); s.Watermark != "" {
				p.Fatalf("the watermark went to %s, past an open transaction", s.Watermark)
			}
		})
		r.Check(late.Commit())
		if run := p.load(); run.Inserted != 1 || run.Watermark != Hour(killedRows).Format(time.DateTime) {
			p.Errorf("after the late commit the run says:\n%s", run.output)
		}
		p.InStep()
	})
}

func killable(r *Rig) *project {
	r.CreateSource(Sales, true)
	r.AddSales(1, killedRows)
	r.Table.BatchRows = killedBatch
	return newProject(r)
}

// killAtRandom kills first loads until enough of them have died with some ranges committed. Each
// of those is followed by a run that must complete. The last thing it does is such a run.
func (p *project) killAtRandom(agreement func()) {
	e, random := p.Open(), rand.New(rand.NewPCG(1, 1))
	span, wanted := p.timedLoad(), Effort(2, 25)
	kills, midway := 0, 0
	for midway < wanted {
		if kills++; kills > 50*wanted {
			p.Fatalf("only %d of %d kills came in the middle of a load", midway, kills)
		}
		p.Drop(p.Written()...)
		process := p.start("run", "sales")
		time.Sleep(time.Duration(random.Float64() * float64(span)))
		p.Check(process.Process.Kill())
		_, err := process.wait()
		p.Check(err)
		p.awaitUnlock()
		agreement()
		loaded, runs := int64(len(p.Snapshot("id").Rows)), p.History(e)
		if len(runs) == 0 && loaded == 0 {
			span += span / 4
			continue
		}
		want := engine.Interrupted
		if loaded == killedRows {
			want, span = engine.OK, span*3/4
		}
		if len(runs) != 1 || runs[0].Status != want || runs[0].Inserted != loaded {
			p.Fatalf("with %d rows in the target the history has %+v, want one run that is %s", loaded, runs, want)
		}
		if want == engine.OK {
			continue
		}
		// The look-back reaches one row: the one at the watermark.
		if run := p.load(); run.Inserted != killedRows-loaded || run.Read > run.Inserted+1 {
			p.Fatalf("with %d of %d rows loaded, the next run did not resume:\n%s", loaded, killedRows, run.output)
		}
		agreement()
		if logged := p.Target.Rows("SELECT status FROM {tidemark_runs} ORDER BY run_id"); !slices.Equal(slices.Concat(logged...), []string{"interrupted", "ok"}) {
			p.Fatalf("the log has %v", logged)
		}
		if loaded > 0 {
			midway++
		}
	}
	p.Logf("%d kills, %d of them with some ranges committed", kills, midway)
}

// awaitUnlock waits for the server to notice that its client is gone: a commit may be on its way.
func (p *project) awaitUnlock() {
	if p.Target.Driver == engine.Postgres {
		p.Target.Eventually("the dead run's lock is freed", func() bool {
			return p.Target.Int(`SELECT count(*) FROM pg_locks l JOIN pg_database d ON d.oid = l.database
				WHERE locktype = 'advisory' AND datname = current_database()`) == 0
		})
	}
}
