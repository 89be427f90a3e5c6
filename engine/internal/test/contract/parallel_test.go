package contract

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"tidemark/engine"
)

func TestParallelFirstLoadsShareANewSchemaAndStateTables(t *testing.T) {
	on(t, engine.Postgres, func(f *fixture) {
		f.seed(4)
		for n := range 6 {
			table := f.table
			table.Name, table.Target = fmt.Sprint("copy", n), fmt.Sprint("brand_new.copy", n)
			f.profile.Tables = append(f.profile.Tables, table)
		}
		e := f.engine()
		var loads sync.WaitGroup
		for _, table := range f.profile.Tables {
			loads.Go(func() {
				if run, err := e.Load(f.Context(), table.Name, engine.LoadOptions{}, nil); err != nil || run.Inserted != 4 {
					f.Errorf("%s inserted %d rows: %v", table.Name, run.Inserted, err)
				}
			})
		}
		loads.Wait()
	})
}

func TestParallelLoadsIntoOneTargetRunOneAfterAnother(t *testing.T) {
	onEach(t, func(f *fixture) {
		f.seed(4)
		low, high := f.table, f.table
		low.Name, low.Where, high.Name, high.Where = "low", "id <= 2", "high", "id > 2"
		f.profile.Tables = []engine.Table{low, high}
		e := f.engine()
		var loads sync.WaitGroup
		var inside atomic.Int32
		for _, table := range f.profile.Tables {
			loads.Go(func() {
				run, err := e.Load(f.Context(), table.Name, engine.LoadOptions{}, func(event engine.Event) {
					switch {
					case event.Step == 1 && inside.Add(1) > 1:
						f.Errorf("%s started while the other table held the target", table.Name)
					case event.Step == event.Steps:
						inside.Add(-1)
					}
				})
				if err != nil || run.Inserted != 2 {
					f.Errorf("%s inserted %d rows: %v", table.Name, run.Inserted, err)
				}
			})
		}
		loads.Wait()
	})
}
