package testdb_test

import (
	"database/sql"
	"slices"
	"testing"
	"time"

	"tidemark/engine"
	"tidemark/engine/internal/test/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

func fill(db *testdb.DB) {
	db.Exec("CREATE TABLE {things} (id {:bigint}, name {:text}, price {:decimal}, sold {:bool}, data {:binary}, ref {:uuid}, seen {:timestamp})")
	db.Insert("things",
		[]any{1, "it's {ç}?", 12.5, true, []byte{0, 255}, "00112233-4455-6677-8899-aabbccddeeff", time.Date(2020, 1, 2, 3, 4, 5, 6000, time.UTC)},
		[]any{2, nil, nil, nil, nil, nil, nil})
}

func TestValuesReadTheSameEverywhere(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		fill(db)
		want := []string{"1", "it's {ç}?", "12.5", "1", "0x00ff", "00112233-4455-6677-8899-aabbccddeeff", "2020-01-02 03:04:05.000006"}
		if got := db.Rows("SELECT * FROM {things} WHERE id = ?", 1)[0]; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
		if got := db.Tables(); !slices.Equal(got, []string{"things"}) {
			t.Errorf("the tables are %q", got)
		}
		if sum := db.Int("SELECT SUM(n) FROM " + db.Series(101)); sum != 5151 {
			t.Errorf("1 to 101 add up to %d", sum)
		}
	})
}

func TestDiffSeesOnlyRealDifferences(t *testing.T) {
	testdb.EachPair(t, func(t *testing.T, a, b *testdb.DB) {
		const all = "SELECT * FROM {things}"
		fill(a)
		fill(b)
		if diff := testdb.Diff(a, all, b, all); diff != "" {
			t.Errorf("equal tables differ:\n%s", diff)
		}
		b.Exec("UPDATE {things} SET name = '' WHERE id = 2")
		if testdb.Diff(a, all, b, all) == "" {
			t.Error("NULL passed for an empty string")
		}
	})
}

func TestReaderCannotWrite(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		if db.Driver == engine.SQLite {
			t.Skip("SQLite has no logins")
		}
		reader, err := sql.Open(db.Pick("", "pgx", "sqlserver"), db.Reader().URL)
		if err != nil {
			t.Fatal(err)
		}
		defer reader.Close()
		fill(db)
		if _, err := reader.Exec(db.Expand("SELECT * FROM {things}")); err != nil {
			t.Errorf("reading: %v", err)
		}
		if _, err := reader.Exec(db.Expand("DELETE FROM {things}")); err == nil {
			t.Error("the reader deleted rows")
		}
	})
}

func TestAReusedDatabaseKeepsNothingOfItsLastTest(t *testing.T) {
	const leftovers = `SELECT current_setting('timezone'), (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'),
		(SELECT count(*) FROM pg_class WHERE relname IN ('things', 'scratch'))`
	for name, change := range map[string]string{
		"session":  "SET timezone = 'Asia/Tokyo'; CREATE TEMP TABLE scratch (id int); SELECT pg_advisory_lock(1)",
		"database": "DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET timezone = %L', current_database(), 'Asia/Tokyo'); END $$",
	} {
		t.Run(name, func(t *testing.T) {
			used := ""
			t.Run("first", func(t *testing.T) {
				db := testdb.New(t, engine.Postgres)
				fill(db)
				db.Exec(change)
				used = db.URL()
			})
			db := testdb.New(t, engine.Postgres)
			for taken := 1; db.URL() != used; taken++ {
				if taken == 50 {
					t.Fatal("the database was not reused")
				}
				db = testdb.New(t, engine.Postgres)
			}
			kept := db.Rows(leftovers)[0]
			// The transaction occupies the session that was kept, so the next query opens a new one.
			db.Begin()
			for _, got := range [][]string{kept, db.Rows(leftovers)[0]} {
				if want := []string{"UTC", "0", "0"}; !slices.Equal(got, want) {
					t.Errorf("the zone and the numbers of locks and tables are %q, want %q", got, want)
				}
			}
		})
	}
}
