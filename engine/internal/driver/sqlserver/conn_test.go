package sqlserver

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"tidemark/engine/internal/db"
)

func TestExecBindsARepeatedNameOnce(t *testing.T) {
	c := connect(t)
	run(t, c, "CREATE TABLE #t (v nvarchar(20))")
	v := db.Arg{Name: "v", Value: "ação 🌊"}
	count, err := c.Exec(t.Context(),
		db.Statement{SQL: "INSERT INTO #t VALUES (@v), (@v)", Args: []db.Arg{v, v}},
		db.Statement{SQL: "INSERT INTO #t VALUES (@none)", Args: []db.Arg{{Name: "none"}}})
	must(t, err)
	equal(t, count, 3)
	equal(t, rowsOf(t, c, "SELECT v FROM #t ORDER BY v"), []db.Row{{nil}, {v.Value}, {v.Value}})

	_, err = c.Exec(t.Context(), db.Statement{SQL: "SELECT @v", Args: []db.Arg{v, {Name: "v", Value: "other"}}})
	wantError(t, err, db.Invalid, "@v has two values")
}

func TestAMomentIsBoundInItsOwnType(t *testing.T) {
	c := connect(t)
	for text, want := range map[db.Moment]db.Row{
		"2026-03-29":                    {"datetime2", "2026-03-29 00:00:00"},
		"0001-01-01 00:00:00":           {"datetime2", "0001-01-01 00:00:00"},
		"2026-03-29 01:30:00.123456":    {"datetime2", "2026-03-29 01:30:00.123456"},
		"2026-03-29 01:30:00.5-03:30":   {"datetimeoffset", "2026-03-29 01:30:00.5-03:30"},
		"2026-03-29 01:30:00.123456789": {"varchar", "2026-03-29 01:30:00.123456789"},
	} {
		row, err := c.row(t.Context(), db.Statement{
			SQL:  "SELECT CAST(SQL_VARIANT_PROPERTY(@at, 'BaseType') AS nvarchar(30)), @at",
			Args: []db.Arg{{Name: "at", Value: text}},
		})
		must(t, err)
		// Babelfish reports nvarchar as varchar.
		equal(t, db.Row{strings.TrimPrefix(row.Text(0), "n"), row[1]}, want)
	}
}

func TestExecStopsAtTheFirstFailure(t *testing.T) {
	c := connect(t)
	run(t, c, "CREATE TABLE #t (id int PRIMARY KEY)", "INSERT INTO #t VALUES (1)")
	check := func() {
		_, err := c.Exec(t.Context(), statements("INSERT INTO #t VALUES (1)", "INSERT INTO #t VALUES (2)")...)
		wantError(t, err, db.Duplicate, "error 2627")
		equal(t, countOf(t, c, "#t"), 1)
	}
	check()
	// As on a platform that has no XACT_ABORT.
	run(t, c, "SET XACT_ABORT OFF")
	c.abortsOnError = false
	check()
}

func TestCellsAreExact(t *testing.T) {
	row := rowsOf(t, connect(t), `SELECT CAST(1 AS bit), CAST(255 AS tinyint), CAST(0.1 AS real), CAST(0.1 AS float),
		CAST('-12345678901234567890123456.789' AS decimal(38,4)), CAST(12.5 AS money), N'', 0x00FF, CAST(NULL AS date),
		CAST('6F9619FF-8B86-D011-B42D-00C04FC964FF' AS uniqueidentifier), CAST('0001-01-01' AS date), CAST('23:59:59.123456' AS time),
		CAST('2026-03-29T01:30:00.003' AS datetime), CAST('2026-03-29T01:30:00.5-03:30' AS datetimeoffset)`)[0]
	equal(t, row, db.Row{
		true, int64(255), float64(float32(0.1)), 0.1, "-12345678901234567890123456.7890", "12.5000", "", []byte{0, 255}, nil,
		"6f9619ff-8b86-d011-b42d-00c04fc964ff", "0001-01-01", "23:59:59.123456", "2026-03-29 01:30:00.003", "2026-03-29 01:30:00.5-03:30",
	})
}

func TestAFailedQueryLeavesTheConnectionReady(t *testing.T) {
	c := connect(t)
	run(t, c, "CREATE TABLE #t (n int)", "INSERT INTO #t VALUES (1), (0)")
	for query, class := range map[string]db.Class{
		"SELECT * FROM no_such_table": db.Invalid,
		"SELECT no_such FROM #t":      db.Invalid,
		"SELECT FROM WHERE":           db.Invalid,
		"SELECT 1 / n FROM #t":        db.Failure,
	} {
		_, err := db.All(t.Context(), c, db.Statement{SQL: query})
		wantError(t, err, class, "(error ")
		equal(t, countOf(t, c, "#t"), 2)
	}
	equal(t, c.Reusable(), true)
}

func TestTheOptionsOfAFailedQueryEndWithIt(t *testing.T) {
	c := connect(t)
	if onBabelfish(t, c) {
		t.Skip("Babelfish keeps the options that a failed procedure has set")
	}
	_, err := db.All(t.Context(), c, db.Statement{SQL: "SET DATEFIRST 3; SELECT * FROM no_such_table; SET DATEFIRST 7"})
	wantError(t, err, db.Invalid, "no_such_table")
	equal(t, rowsOf(t, c, "SELECT CAST(@@DATEFIRST AS int)"), []db.Row{{int64(7)}})
}

func TestACallbacksErrorPassesThrough(t *testing.T) {
	c, enough := connect(t), errors.New("enough")
	const digits = "(VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9))"
	query := "SELECT a.n FROM " + digits + " a (n), " + digits + " b (n), " + digits + " c (n)"
	equal(t, c.Query(t.Context(), db.Statement{SQL: query}, func([]any) error { return enough }), enough)
	equal(t, c.Reusable(), false)
}

func TestWaitingForALock(t *testing.T) {
	holder := connect(t)
	table := newSchema(t, holder, [2]string{"CREATE TABLE $.t (n int); INSERT INTO $.t VALUES (1)", "DROP TABLE $.t"}) + ".t"
	update := db.Statement{SQL: "UPDATE " + table + " SET n = 2"}
	run(t, holder, "BEGIN TRANSACTION", update.SQL)
	defer run(t, holder, "ROLLBACK")

	t.Run("times out", func(t *testing.T) {
		config := serverConfig(t)
		config.LockTimeout = 200 * time.Millisecond
		_, err := connectWith(t, config).Exec(t.Context(), update)
		wantError(t, err, db.LockTimeout, "lock_timeout")
	})
	t.Run("is cancelled", func(t *testing.T) {
		c := connect(t)
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		_, err := c.Exec(ctx, update)
		equal(t, err, context.DeadlineExceeded)
		equal(t, c.Reusable(), false)
	})
}

func TestALostConnectionIsTransient(t *testing.T) {
	c := connect(t)
	must(t, c.line.sockets[0].Close())
	for range 2 {
		_, err := c.Exec(t.Context(), db.Statement{SQL: "SELECT 1"})
		wantError(t, err, db.Transient, "connection")
	}
	equal(t, c.Reusable(), false)
}
