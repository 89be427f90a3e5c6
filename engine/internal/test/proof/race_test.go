//go:build unix

package proof

import (
	"slices"
	"sync"
	"testing"

	"tidemark/engine"
)

func TestEightProcessesRaceOnOneTable(t *testing.T) {
	const racers, seeded, added = 8, 200, 5
	On(t, local(), func(t *testing.T, r *Rig) {
		r.CreateSource(Sales, true)
		r.AddSales(1, seeded)
		r.Table.BatchRows = 50
		p := newProject(r)
		last, outcomes := seeded, map[int]int{}
		var inserted int64
		// The first round starts with no target and no state tables. In the others, two reset.
		for round := range Effort(4, 40) {
			reports := make([]report, racers)
			var running sync.WaitGroup
			for i := range reports {
				args := []string{"run", "sales"}
				if round > 0 && i%4 == round%4 {
					args = [][]string{{"reset", "sales", "--full"}, {"reset", "sales", "--to", "2025-01-01"}}[i/4]
				}
				running.Go(func() {
					var err error
					if reports[i], err = p.command(args...).wait(); err != nil {
						t.Error(err)
					}
				})
			}
			r.AddSales(last+1, last+added)
			last += added
			running.Wait()
			for _, report := range reports {
				if report.exit != 0 && report.exit != exitBusy {
					t.Errorf("a racer exited with %d:\n%s", report.exit, report.output)
				}
				outcomes[report.exit]++
				inserted += report.Inserted
			}
			if !slices.ContainsFunc(reports, func(r report) bool { return r.exit == 0 }) {
				t.Errorf("no process got through in round %d", round)
			}
			r.Agreement()
		}
		if inserted += p.load().Inserted; inserted != int64(last) {
			t.Errorf("the processes say that they inserted %d rows, of %d", inserted, last)
		}
		r.InStep()
		p.wantOneAfterAnother(last)
		t.Logf("%d processes finished, and %d found the table busy", outcomes[0], outcomes[exitBusy])
	})
}

// wantOneAfterAnother wants a history in which each run began where the one before it ended.
func (p *project) wantOneAfterAnother(rows int) {
	runs := p.History(p.Open())
	slices.Reverse(runs)
	var watermark engine.Watermark
	for i, run := range runs {
		if run.ID != int64(i+1) || run.Before != watermark || run.Status != engine.OK {
			p.Errorf("entry %d of the history, after the watermark %q, is %+v", i+1, watermark, run)
		}
		watermark = run.After
	}
	if got := ChangesOf(runs...); got != (Changes{Inserted: int64(rows)}) {
		p.Errorf("the history counts %+v, want %d inserts", got, rows)
	}
}
