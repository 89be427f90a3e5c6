//go:build unix

package proof

import (
	"fmt"
	"testing"

	"tidemark/engine/internal/test/testdb"
)

// SQLite has one writer, so the command line's own tests never see two loads at once.
func TestParallelLoadsOfOneProcessOverlapUpToTheLimit(t *testing.T) {
	const limit = 3
	On(t, onPostgres(), func(t *testing.T, r *Rig) {
		r.CreateSource(Sales, true)
		r.AddSales(1, 20)
		targets := []string{"dst", "copy1", "copy2", "copy3", "copy4"}
		p := newProject(r, targets[1:]...)
		p.finish(p.command("run", "--all"), 0)
		r.AddSales(21, 40)

		// This lock lets a load read its target and start, and holds it up at its first write.
		blocker := r.Target.Begin()
		for _, target := range targets {
			_, err := blocker.Exec(r.Target.Expand("LOCK TABLE {" + target + "} IN EXCLUSIVE MODE"))
			r.Check(err)
		}
		process := p.start("run", "--all", "--parallel", fmt.Sprint(limit))
		ended := make(chan error, 1)
		go func() {
			result, err := process.wait()
			if err == nil && result.exit != 0 {
				err = fmt.Errorf("the run exited with %d:\n%s", result.exit, result.output)
			}
			ended <- err
		}()
		started := func() int64 { return r.Target.Int("SELECT count(*) FROM {tidemark_runs} WHERE run_id = 2") }
		r.Target.Eventually("the loads wait together", func() bool {
			return len(ended) > 0 || started() >= limit && r.Target.LockWaits() >= limit
		})
		if running := started(); running != limit {
			t.Errorf("%d loads have started, want %d", running, limit)
		}
		r.Check(blocker.Rollback())
		r.Check(<-ended)
		for _, target := range targets {
			if diff := testdb.Diff(r.Source, "SELECT * FROM {src}", r.Target, "SELECT * FROM {"+target+"}"); diff != "" {
				t.Errorf("the source (-) and %s (+) differ:\n%s", target, diff)
			}
		}
	})
}
