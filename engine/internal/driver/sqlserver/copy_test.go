package sqlserver

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"
	"time"

	tds "github.com/microsoft/go-mssqldb"

	"tidemark/engine/internal/db"
	"tidemark/engine/internal/driver/tsql"
	"tidemark/engine/internal/schema"
)

func plain(base string) schema.Type { return tsql.TypeOf(base, 0, 0, 0, "") }

func sized(base string, length int) schema.Type { return tsql.TypeOf(base, length, 0, 0, "") }

func scaled(base string, precision, scale int) schema.Type {
	return tsql.TypeOf(base, 0, precision, scale, "")
}

func instant(text string) time.Time {
	parsed, err := time.Parse(time.RFC3339Nano, text)
	if err != nil {
		panic(err)
	}
	return parsed
}

// landing makes a temporary table with a column of each type.
func landing(t *testing.T, c *conn, types ...schema.Type) db.Destination {
	t.Helper()
	into := db.Destination{Table: "#" + uniqueName()}
	var definitions []string
	for i, typ := range types {
		name := fmt.Sprintf("Col %d", i)
		into.Columns = append(into.Columns, schema.Column{Name: name, Type: typ, Nullable: true})
		definitions = append(definitions, quote(name)+" "+typ.Native+" NULL")
	}
	run(t, c, "CREATE TABLE "+into.Table+" ("+strings.Join(definitions, ", ")+")")
	return into
}

// byEachRoute runs a test over bulk copy and over both forms of INSERT.
func byEachRoute(t *testing.T, test func(t *testing.T, c *conn)) {
	for route, platform := range map[string]string{"bulk": sqlServer, "values": fabric, "union": synapse} {
		t.Run(route, func(t *testing.T) {
			c := connect(t)
			c.server.Platform = platform
			c.connector.noBulkCopy = route == "union" // Fabric needs no telling for a temporary table.
			test(t, c)
			equal(t, c.Server().BulkRefusal, "")
		})
	}
}

// counting yields the numbers below n, and then its error.
func counting(n int64, end error) db.RowSource {
	var next int64
	return sourceFunc(func() ([]any, error) {
		if next++; next > n {
			return nil, end
		}
		return []any{next - 1}, nil
	})
}

func TestValuesArriveIdentical(t *testing.T) {
	long, blob := strings.Repeat("çã🌊", 20000), bytes.Repeat([]byte{0, 255}, 40000)
	const guid, widest = "6f9619ff-8b86-d011-b42d-00c04fc964ff", "-9999999999999999999999999999.9999999999"
	cases := []struct {
		typ        schema.Type
		sent, read any
	}{
		{plain("bit"), true, true},
		{plain("tinyint"), int64(255), int64(255)},
		{plain("bigint"), int64(math.MinInt64), int64(math.MinInt64)},
		{plain("real"), float64(float32(0.1)), float64(float32(0.1))},
		{plain("float"), math.MaxFloat64, math.MaxFloat64},
		{scaled("decimal", 9, 2), int64(5), "5.00"},
		{scaled("decimal", 9, 2), "-0.5000", "-0.50"},
		{scaled("decimal", 38, 10), widest, widest},
		{plain("money"), "-922337203685477.5807", "-922337203685477.5807"},
		{sized("nvarchar", 4), "çã🌊", "çã🌊"},
		{sized("nvarchar", 4), "", ""},
		{plain("nvarchar"), long, long},
		{sized("varbinary", 4), []byte{}, []byte{}},
		{plain("varbinary"), blob, blob},
		{plain("uniqueidentifier"), guid, guid},
		{plain("date"), instant("0001-01-01T00:00:00Z"), "0001-01-01"},
		{scaled("time", 0, 6), instant("0001-01-01T23:59:59.999999Z"), "23:59:59.999999"},
		{plain("datetime"), instant("2026-03-29T01:30:00.997Z"), "2026-03-29 01:30:00.997"},
		{scaled("datetime2", 0, 6), instant("9999-12-31T23:59:59.999999Z"), "9999-12-31 23:59:59.999999"},
		{scaled("datetimeoffset", 0, 6), instant("2026-03-29T01:30:00.5-03:30"), "2026-03-29 01:30:00.5-03:30"},
	}
	byEachRoute(t, func(t *testing.T, c *conn) {
		var types []schema.Type
		var sent []any
		for _, test := range cases {
			types, sent = append(types, test.typ), append(sent, test.sent)
		}
		into := landing(t, c, types...)
		count, err := c.Copy(t.Context(), into, sourceOf(make([]any, len(sent)), sent))
		must(t, err)
		equal(t, count, 2)
		rows := rowsOf(t, c, "SELECT * FROM "+into.Table+" ORDER BY [Col 1]")
		equal(t, rows[0], make(db.Row, len(sent)))
		for i, test := range cases {
			if got := rows[1][i]; fmt.Sprintf("%#v", got) != fmt.Sprintf("%#v", test.read) {
				t.Errorf("%s: got %.60v, want %.60v", test.typ.Native, got, test.read)
			}
		}
	})
}

func TestCopyJoinsTheOpenTransaction(t *testing.T) {
	byEachRoute(t, func(t *testing.T, c *conn) {
		into := landing(t, c, plain("int"))
		for end, want := range map[string]int64{"ROLLBACK": 0, "COMMIT": 3} {
			run(t, c, "DELETE FROM "+into.Table, "BEGIN TRANSACTION")
			_, err := c.Copy(t.Context(), into, counting(3, io.EOF))
			must(t, err)
			run(t, c, end)
			equal(t, countOf(t, c, into.Table), want)
		}
	})
}

func TestInsertsAreBatchedWithinTheLimits(t *testing.T) {
	c := connect(t)
	c.connector.noBulkCopy = true
	into := landing(t, c, plain("int"))
	count, err := c.Copy(t.Context(), into, counting(maxInsertRows+1, io.EOF))
	must(t, err)
	equal(t, count, maxInsertRows+1)
	equal(t, rowsOf(t, c, "SELECT COUNT(*), COUNT(DISTINCT [Col 0]) FROM "+into.Table)[0], db.Row{count, count})
}

// Bulk copy begins by reading the table, so it is refused to a login that may only insert.
func TestARefusedBulkCopyLosesAndDoublesNothing(t *testing.T) {
	owner := connect(t)
	c, in := connectGranted(t, owner, "INSERT")
	into := db.Destination{Table: in + ".t", Columns: []schema.Column{{Name: "n", Type: plain("int"), Nullable: true}}}

	_, err := c.Copy(t.Context(), into, counting(3, io.EOF))
	wantError(t, err, db.BulkRefused, "no_bulk_copy")

	count, err := c.Copy(t.Context(), into, counting(3, io.EOF))
	must(t, err)
	equal(t, count, 3)
	equal(t, strings.Contains(c.Server().BulkRefusal, "permission"), true)
	equal(t, rowsOf(t, owner, "SELECT n FROM "+into.Table+" ORDER BY n"), []db.Row{{int64(0)}, {int64(1)}, {int64(2)}})
}

// This refusal comes after the rows, and INSERT statements meet it too.
func TestBulkCopyIsTriedAgainIfTheRowsWereAtFault(t *testing.T) {
	c := connect(t)
	into := db.Destination{Table: "#t", Columns: []schema.Column{{Name: "n", Type: plain("int"), Nullable: true}}}
	run(t, c, "CREATE TABLE #t (n int NULL, inverse AS 1 / n PERSISTED)")
	_, err := c.Copy(t.Context(), into, counting(3, io.EOF))
	wantError(t, err, db.BulkRefused, "zero")
	equal(t, c.Server().NoBulkCopy, true)

	_, err = c.Copy(t.Context(), into, counting(3, io.EOF))
	wantError(t, err, db.Failure, "zero")
	equal(t, c.Server().NoBulkCopy, false)
}

func TestWhichErrorsRefuseBulkCopy(t *testing.T) {
	const unknown, deadlock, full, notAStatement = 24574, 1205, 1105, 103010
	for number, want := range map[int32]bool{unknown: true, notAStatement: true, 229: true, deadlock: false, full: false, missingObject: false} {
		equal(t, refusesBulk(tds.Error{Number: number, Class: 16}), want)
	}
	equal(t, refusesBulk(io.ErrUnexpectedEOF), false)
}

func TestAnInterruptedCopyKeepsTheSession(t *testing.T) {
	byEachRoute(t, func(t *testing.T, c *conn) {
		into, broken := landing(t, c, plain("tinyint")), fmt.Errorf("the source broke: %w", io.EOF)
		run(t, c, "BEGIN TRANSACTION")
		_, err := c.Copy(t.Context(), into, counting(5, broken))
		equal(t, err, broken)
		_, err = c.Copy(t.Context(), into, counting(300, io.EOF))
		wantError(t, err, db.Failure, "column Col 0 does not fit tinyint: 256 is out of range")
		run(t, c, "ROLLBACK")
		equal(t, countOf(t, c, into.Table), 0)
		equal(t, c.Reusable(), true)
	})
}

func TestACancelledCopyEndsTheSession(t *testing.T) {
	c := connect(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	sent := 0
	_, err := c.Copy(ctx, landing(t, c, plain("int")), sourceFunc(func() ([]any, error) {
		if sent++; sent == 10000 {
			cancel()
		}
		return []any{int64(sent)}, nil
	}))
	equal(t, err, context.Canceled)
	equal(t, c.Reusable(), false)
}

func TestValuesThatWouldBeDamagedAreRefused(t *testing.T) {
	for _, test := range []struct {
		typ  schema.Type
		cell any
		why  string
	}{
		{plain("tinyint"), int64(-1), "out of range"},
		{plain("int"), int64(math.MaxInt32 + 1), "out of range"},
		{plain("int"), 1.5, "another kind"},
		{plain("float"), math.NaN(), "out of range"},
		{plain("real"), 1e39, "out of range"},
		{plain("real"), 0.123456789012, "rounded"},
		{scaled("decimal", 4, 2), "100", "out of range"},
		{scaled("decimal", 4, 2), "1.005", "rounded"},
		{scaled("decimal", 4, 2), "1e-3", "rounded"},
		{scaled("decimal", 4, 2), "NaN", "not a number"},
		{scaled("decimal", 4, 2), "1e999999999", "not a number"},
		{plain("smallmoney"), "214748.3648", "out of range"},
		{sized("nvarchar", 1), "🌊", "2 characters long"},
		{plain("nvarchar"), "\xff", "UTF-8"},
		{sized("varchar", 9), "ç", "ASCII"},
		{tsql.TypeOf("varchar", 1, 0, 0, "Latin1_General_100_BIN2_UTF8"), "ç", "2 bytes long"},
		{sized("varbinary", 8000), make([]byte, 70000), "70000 bytes long"},
		{plain("uniqueidentifier"), "6f9619ff", "not a UUID"},
		{plain("date"), time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC), "out of range"},
		{plain("datetime"), instant("1752-12-31T00:00:00Z"), "out of range"},
		{plain("datetime"), instant("2026-01-01T00:00:00.001Z"), "rounded"},
		{plain("smalldatetime"), instant("2026-01-01T00:00:30Z"), "rounded"},
		{scaled("datetime2", 0, 6), instant("2026-01-01T00:00:00.1234567Z"), "rounded"},
		{scaled("datetimeoffset", 0, 7), instant("0001-01-01T00:00:00+01:00"), "out of range"},
		{plain("sql_variant"), int64(1), "expr"},
	} {
		rows, err := encodeRows(sourceOf([]any{test.cell}), []schema.Column{{Name: "total", Type: test.typ}}, false)
		if err == nil {
			err = rows.advance()
		}
		wantError(t, err, db.Failure, test.why)
		wantError(t, err, db.Failure, "column total")
	}
}
