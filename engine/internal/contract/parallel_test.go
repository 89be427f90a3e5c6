package contract

import (
	"fmt"
	"sync"
	"testing"

	"tidemark/engine"
)

func TestFirstLoadsSideBySideShareANewSchemaAndControlTables(t *testing.T) {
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
