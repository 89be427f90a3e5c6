package contract

import (
	"fmt"
	"testing"

	"tidemark/engine"
	"tidemark/engine/internal/test/testdb"
)

// behindPoolers runs a test between two PostgreSQL databases, each behind PgBouncer, in both of the
// modes that a target can use. Another client shares each pool, and fails the test if anything is left on it.
func behindPoolers(t *testing.T, test func(*fixture)) {
	for _, mode := range []string{testdb.TransactionPooling, testdb.SessionPooling} {
		t.Run(mode+"_pooling", func(t *testing.T) {
			t.Parallel()
			src, dst := testdb.NewPair(t, engine.Postgres, engine.Postgres)
			f := newFixture(t, src, dst)
			f.pool(mode, 8)
			test(f)
		})
	}
}

func (f *fixture) pool(mode string, size int) {
	f.Helper()
	f.profile.Connection = f.dst.Pooled(mode, size)
	if f.across() {
		f.profile.Sources = []engine.Source{{Name: f.table.From, Connection: f.src.Pooled(mode, size)}}
	}
}

func (f *fixture) looksInEveryWay() {
	f.Helper()
	f.status()
	f.preview(engine.Page{Limit: 5})
	f.plan()
	f.planRepair(engine.RepairOptions{DeleteExtra: true})
	f.doctor()
	f.why("1")
	f.history()
}

func TestAPoolOfOneSessionIsLeftAsItWasFound(t *testing.T) {
	where(t, within(engine.Postgres), func(f *fixture) {
		f.pool(testdb.TransactionPooling, 1)
		f.table.BatchRows = 2
		f.target("id {:bigint} PRIMARY KEY, customer {:text} CHECK (customer <> 'bad'), total {:decimal} UNIQUE DEFERRABLE INITIALLY DEFERRED, modified {:timestamp}")
		f.loaded(5)
		f.edit(1, "bad", day(6))
		f.looksInEveryWay()
		f.refuses("check constraint")
		// This one fails only at its commit.
		f.src.Exec("UPDATE {src} SET customer = 'good', total = 2.5 WHERE id = 1")
		f.refuses("unique")
		f.src.Exec("UPDATE {src} SET total = 9 WHERE id = 1")
		f.loads(changes{update: 1})
		f.verifies(differences{})
		equal(f, "locks left", f.dst.Int("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"), 0)
	})
}

func TestParallelLoadsThroughAPoolKeepTheirRowsApart(t *testing.T) {
	where(t, within(engine.Postgres), func(f *fixture) {
		f.pool(testdb.TransactionPooling, 3)
		f.seed(1)
		var jobs []engine.Job
		for n := range 5 {
			table := f.table
			table.Name, table.Source, table.Target, table.BatchRows = fmt.Sprint("t", n), f.src.Name(fmt.Sprint("src", n)), f.dst.Name(fmt.Sprint("dst", n)), 5
			f.src.Exec(fmt.Sprintf("CREATE TABLE {src%d} AS SELECT n AS id, %[1]d AS owner, timestamp '2025-01-01' + n * interval '1 day' AS modified FROM ", n) + f.src.Series(30))
			f.profile.Tables, jobs = append(f.profile.Tables, table), append(jobs, engine.Job{Table: table.Name})
		}
		f.engine().RunAll(f.Context(), jobs, len(jobs), func(e engine.JobEvent) {
			if e.Err != nil {
				f.Errorf("%s: %v", jobs[e.Job].Table, e.Err)
			}
		})
		for n := range jobs {
			f.same(fmt.Sprintf("SELECT * FROM {src%d}", n), fmt.Sprintf("SELECT * FROM {dst%d}", n))
		}
	})
}

func TestStatementPoolingServesSourcesAndLooksAndIsRefusedForARun(t *testing.T) {
	t.Parallel()
	src, dst := testdb.NewPair(t, engine.Postgres, engine.Postgres)
	f := newFixture(t, src, dst)
	f.profile.Sources[0].Connection = src.Pooled(testdb.StatementPooling, 1)
	f.loaded(3)
	f.edit(1, "changed", day(4))
	f.profile.Connection = dst.Pooled(testdb.StatementPooling, 1)
	f.looksInEveryWay()
	equal(f, "pending rows", f.preview(engine.Page{}).Update, 1)
	f.writesNothing(func() { f.fails(second(f.tryLoad(engine.LoadOptions{})), "pooler", "statement mode") })
}
