package contract

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"tidemark/engine"
)

// loadInserts loads one of the profile's tables, which must insert so many rows. Any goroutine may call it.
func (f *fixture) loadInserts(e *engine.Engine, table string, rows int64, progress func(engine.Event)) {
	if run, err := e.Load(f.Context(), table, engine.LoadOptions{}, progress); err != nil || run.Inserted != rows {
		f.Errorf("%s inserted %d rows: %v", table, run.Inserted, err)
	}
}

// An uncommitted object of the same name holds up whoever tries to create it. When that is rolled
// back, every load has already found the object missing, and all of them go on at once.
func TestParallelFirstLoadsShareANewSchemaAndStateTables(t *testing.T) {
	const tables = 6
	on(t, engine.Postgres, func(f *fixture) {
		cases(f, map[string]string{
			"schema":       "CREATE SCHEMA brand_new",
			"state_tables": "CREATE TABLE {tidemark_state} ()",
		}, func(f *fixture, obstacle string) {
			f.seed(4)
			f.profile.LockTimeout = time.Minute
			for n := range tables {
				table := f.table
				table.Name, table.Target = fmt.Sprint("copy", n), fmt.Sprint("brand_new.copy", n)
				f.profile.Tables = append(f.profile.Tables, table)
			}
			e := f.engine()
			var loads sync.WaitGroup
			defer loads.Wait()
			blocker := f.dst.Begin()
			defer func() { _ = blocker.Rollback() }() // The loads then go on, and report their own failures.
			f.ok(second(blocker.Exec(f.dst.Expand(obstacle))))

			var ended atomic.Bool
			for _, table := range f.profile.Tables {
				loads.Go(func() {
					defer ended.Store(true)
					f.loadInserts(e, table.Name, 4, nil)
				})
			}
			f.dst.Eventually("all the loads wait together", func() bool { return ended.Load() || f.dst.LockWaits() == tables })
			f.expect(!ended.Load(), "a load ended before the obstacle was gone")
		})
	})
}

func TestParallelLoadsIntoOneTargetRunOneAfterAnother(t *testing.T) {
	onEach(t, func(f *fixture) {
		f.seed(4)
		low, high, unrelated := f.table, f.table, f.table
		low.Name, low.Where, high.Name, high.Where = "low", "id <= 2", "high", "id > 2"
		unrelated.Name, unrelated.Target = "unrelated", f.dst.Name("copy")
		f.profile.Tables = []engine.Table{low, high, unrelated}
		e := f.engine()

		var lowIsDone atomic.Bool
		var loads sync.WaitGroup
		defer loads.Wait()
		// This runs while low holds the target. A whole load into another target, which must not have
		// to wait, gives high more than the time that it would need to reach its first step.
		overlap := sync.OnceFunc(func() {
			started := make(chan struct{})
			loads.Go(func() {
				close(started)
				f.loadInserts(e, high.Name, 2, func(event engine.Event) {
					if !lowIsDone.Load() {
						f.Errorf("high reached %q while low held the target", event.Title)
					}
				})
			})
			<-started
			f.loadInserts(e, unrelated.Name, 4, nil)
		})
		f.loadInserts(e, low.Name, 2, func(event engine.Event) {
			// The first step takes the lock.
			if event.Step > 1 {
				overlap()
			}
			lowIsDone.Store(event.Step == event.Steps)
		})
		loads.Wait()
		f.same("SELECT * FROM {src}", "SELECT * FROM {dst}")
	})
}
