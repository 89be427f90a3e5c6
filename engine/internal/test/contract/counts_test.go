package contract

import (
	"strings"
	"testing"

	"tidemark/engine"
)

// The rows of a PostgreSQL target are counted by the server where it can, and by labels elsewhere.
func TestCountsAreTrueWhateverTheServerCounts(t *testing.T) {
	type target struct {
		setup   string
		onePass bool
	}
	const create = "CREATE TABLE {dst} (" + sales + ", PRIMARY KEY (id)"
	where(t, into(engine.Postgres), func(f *fixture) {
		cases(f, map[string]target{
			"plain": {create + ")", true},
			"partitioned": {create + ") PARTITION BY RANGE (id);" +
				"CREATE TABLE {low} PARTITION OF {dst} FOR VALUES FROM (0) TO (3); CREATE TABLE {high} PARTITION OF {dst} DEFAULT", false},
			"cascading": {create + ", UNIQUE (customer), referrer text DEFAULT 'João 2' REFERENCES {dst} (customer) ON UPDATE CASCADE);" +
				"ALTER TABLE {dst} ALTER CONSTRAINT dst_referrer_fkey DEFERRABLE INITIALLY DEFERRED", false},
			"without_statistics": {create + ");" +
				"DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET track_counts = off', current_database()); END $$", false},
		}, func(f *fixture, target target) {
			f.dst.Exec(target.setup)
			f.loaded(4)
			f.addDaily(5, 7)
			f.loads(changes{insert: 3})

			f.edit(2, "Inês", day(8))
			f.addDaily(9, 10)
			equal(f, "the MERGE compares", strings.Contains(f.plan().Script(), "WHEN MATCHED AND ("), target.onePass)
			run := f.loads(changes{insert: 2, update: 1})
			equal(f, "the rows read and unchanged", [2]int64{run.Read, run.Unchanged}, [2]int64{4, 1})
			f.same("SELECT * FROM {src}", "SELECT id, customer, total, modified FROM {dst}")
		})
	})
}
