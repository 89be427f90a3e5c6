package contract

import (
	"fmt"
	"strings"
	"testing"
	"time"
	_ "time/tzdata" // Windows has no zone database

	"tidemark/engine"
	"tidemark/engine/internal/test/testdb"
)

var farFuture = day(1).AddDate(200, 0, 0)

func TestRowsThatTieWithTheWatermarkLoad(t *testing.T) {
	inEveryShape(t, func(f *fixture) {
		f.table.Lookback = "0s"
		f.loaded(4)
		f.addAt(5, 9, day(4))
		f.edit(4, "changed within the same tick", day(4))
		f.loads(changes{insert: 5, update: 1})
		f.inStep()
	})
}

func TestStateDoesNotGrowWithTies(t *testing.T) {
	onEach(t, func(f *fixture) {
		stateSize := func() (size int) {
			for _, table := range f.dst.Tables() {
				if strings.HasPrefix(table, "tidemark") {
					size += len(strings.Join(dump(f.dst, table), ""))
				}
			}
			return size
		}
		f.loaded(1)
		before := stateSize()
		f.src.Exec("INSERT INTO {src} SELECT n + 1, 'tie', 1, ? FROM "+f.src.Series(3000), day(1))
		f.loads(changes{insert: 3000})
		f.expect(stateSize() < 3*before, "3,000 ties took the state from %d to %d bytes", before, stateSize())
	})
}

func TestLateCommitsWithinTheLookBackLoad(t *testing.T) {
	inEveryShape(t, func(f *fixture) {
		f.loaded(4)
		f.addAt(5, 9, day(4).Add(-4*time.Minute))
		f.loads(changes{insert: 5})
		f.inStep()
	})
}

func TestLateIDsWithinTheLookBackLoad(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.table.Watermark = "id"
		f.source(sales)
		f.add(sale(1, nil), sale(5000, nil))
		f.load()
		f.add(sale(4000, nil), sale(4999, nil))
		equal(f, "rows read", f.loads(changes{insert: 2}).Read, 3)
		f.inStep()
	})
}

// slowWriter opens a transaction on the source, and returns the function that ends it with a sale.
// Until then it locks nothing in {src}, where a reader on SQL Server would wait for it.
func (f *fixture) slowWriter() (commit func(row)) {
	f.Helper()
	f.src.SkipOnBabelfish("it does not list open transactions")
	f.src.Exec("CREATE TABLE {elsewhere} (id {:int})")
	tx := f.src.Begin()
	f.ok(second(tx.Exec(f.src.Expand("INSERT INTO {elsewhere} VALUES (1)"))))
	return func(sale row) {
		f.Helper()
		f.ok(second(tx.Exec(f.src.Expand("INSERT INTO {src} VALUES (?, ?, ?, ?)", sale...))))
		f.ok(tx.Commit())
	}
}

func TestOpenTransactionsHoldTheWatermarkBack(t *testing.T) {
	type setup struct {
		watermark, lookback string
		batchRows           int
	}
	where(t, fromServer, func(f *fixture) {
		f.src.SkipIfReadsLock()
		cases(f, map[string]setup{"timestamp": {"modified", "0s", 0}, "id": {"id", "0", 0}, "ranges": {"modified", "0s", 2}}, func(f *fixture, s setup) {
			f.table.Watermark, f.table.Lookback, f.table.BatchRows = s.watermark, s.lookback, s.batchRows
			f.loaded(3)
			commit := f.slowWriter()
			f.addDaily(5, 9)
			f.hasHazard(f.plan(), engine.HazardHeld)
			held := f.loads(changes{insert: 5})
			equal(f, "the watermark while the transaction is open", held.After, held.Before)
			f.mentions(f.loads(changes{}).Warnings, "transaction", "testdb")

			commit(sale(4, day(4)))
			f.loads(changes{insert: 1})
			f.inStep()
			equal(f, "rows read once it has ended", f.load().Read, 1)
		})
	})
}

func TestALoginThatCanOnlyReadSeesOpenTransactions(t *testing.T) {
	where(t, from(engine.Postgres), func(f *fixture) {
		f.readSourceAsReader()
		f.seed(3)
		// This one has written nothing yet, so it has no transaction ID.
		tx := f.src.Begin()
		f.ok(second(tx.Exec("SELECT now()")))
		f.loads(changes{insert: 3})
		f.ok(second(tx.Exec(f.src.Expand("INSERT INTO {src} VALUES (?, ?, ?, ?)", sale(4, day(1))...))))
		f.ok(tx.Commit())
		f.loads(changes{insert: 1})
		f.inStep()
	})
}

func TestNullAndAncientWatermarksLoad(t *testing.T) {
	inEveryShape(t, func(f *fixture) {
		f.seed(4)
		f.add(sale(5, time.Time{}), sale(6, day(1).AddDate(-200, 0, 0)))
		f.addAt(7, 11, nil)
		f.mentions(f.loads(changes{insert: 11}).Warnings, "NULL", "modified")

		f.edit(7, "Inês", nil)
		f.add(sale(12, nil))
		f.mentions(f.loads(changes{insert: 1, update: 1}).Warnings, "NULL", "modified")
		f.watermarkAt(day(4))
		f.inStep()
	})
}

func TestASourceWithNoUsableWatermarkLoads(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.source(sales)
		f.addAt(1, 2, nil)
		equal(f, "the watermark", f.loads(changes{insert: 2}).After, "")
		// The look-back from here reaches before the calendar's first day.
		f.add(sale(3, time.Time{}))
		f.loads(changes{insert: 1})
		f.add(sale(4, time.Time{}))
		f.loads(changes{insert: 1})
		f.inStep()
	})
}

func TestAFutureRowLoadsAndBlocksNothing(t *testing.T) {
	inEveryShape(t, func(f *fixture) {
		f.seed(4)
		f.addAt(5, 8, farFuture)
		f.add(sale(9, time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC)))
		f.mentions(f.loads(changes{insert: 9}).Warnings, "future")
		f.watermarkAt(day(4))

		f.addDaily(10, 14)
		f.loads(changes{insert: 5})
		f.watermarkAt(day(14))
		f.inStep()
	})
}

func TestTheWatermarkIsKeptExactly(t *testing.T) {
	type column struct{ kind, lookback, older, mark, next string }
	columns := map[string]column{
		"microseconds": {"{:timestamp}", "0s", "'2025-01-01 10:00:00.123455'", "'2025-01-01 10:00:00.123456'", "'2025-01-01 10:00:00.123457'"},
		"date":         {"{:date}", "0s", "'2025-01-01'", "'2025-01-02'", "'2025-01-03'"},
		"offsets":      {"{:timestamptz}", "0s", "'2025-01-01 18:00:00+09:00'", "'2025-01-01 10:00:00+00:00'", "'2025-01-01 03:00:00-08:00'"},
		"beyond_float": {"{:bigint}", "0", "9223372036854775805", "9223372036854775806", "9223372036854775807"},
		"lowest_id":    {"{:bigint}", "0", "-9223372036854775807", "-9223372036854775806", "0"},
	}
	everywhere(t, func(f *fixture) {
		cases(f, columns, func(f *fixture, c column) {
			f.table.Lookback = c.lookback
			f.source("id {:int}, modified " + c.kind)
			f.add(row{1, testdb.Raw(c.older)}, row{2, testdb.Raw(c.mark)})
			mark := f.loads(changes{insert: 2}).After
			if at, dated := testdb.ParseTime(strings.Trim(c.mark, "'")); dated {
				f.isAt("the watermark", mark, at)
			} else {
				equal(f, "the watermark", string(mark), c.mark)
			}
			equal(f, "the stored watermark", f.status().Watermark, mark)

			f.add(row{3, testdb.Raw(c.mark)}, row{4, testdb.Raw(c.next)})
			read := []int64{f.loads(changes{insert: 2}).Read, f.loads(changes{}).Read}
			f.inStep()
			equal(f, "rows read, and then when idle", read, []int64{3, 1})
		})
	})
}

func TestTextDatesInMixedFormatsLoad(t *testing.T) {
	where(t, from(engine.SQLite), func(f *fixture) {
		f.source("id INTEGER, modified TEXT")
		f.add(row{1, "2025-01-01T08:00:00"})
		f.load()
		// As text, each of these sorts before the watermark that it follows.
		for id, spelling := range []string{"2025-01-01 09:00:00", "2025-01-01T10:00:00Z", "2025-01-01 11:00", "2025-01-01 07:00:00-05:00"} {
			f.add(row{id + 2, spelling})
			f.loads(changes{insert: 1})
		}
		f.same("SELECT id FROM {src}", "SELECT id FROM {dst}")
	})
}

func wallClock(f *fixture, zone string) time.Time {
	f.Helper()
	location, err := time.LoadLocation(zone)
	f.ok(err)
	now := time.Now().In(location)
	return time.Date(now.Year(), now.Month(), now.Day(), now.Hour(), now.Minute(), now.Second(), 0, time.UTC)
}

// knowsTheTimeIn checks that the present is judged by the clock of the zone.
func (f *fixture) knowsTheTimeIn(zone string) {
	f.Helper()
	past, future := wallClock(f, zone).Add(-30*time.Minute), wallClock(f, zone).Add(30*time.Minute)
	f.source(sales)
	f.add(sale(1, past), sale(2, future))
	f.loads(changes{insert: 2})
	f.watermarkAt(past)
	lag := f.status().Lag
	f.expect(lag != nil && *lag > 29*time.Minute && *lag < time.Hour, "the lag is %v, want about half an hour", lag)
	f.inStep()
}

func TestTheClientsZoneDoesNotMatter(t *testing.T) {
	everywhere(t, func(f *fixture) {
		cases(f, map[string]string{"utc": "UTC", "east": "Asia/Tokyo", "west": "America/Phoenix"}, func(f *fixture, zone string) {
			f.table.Timezone = zone
			f.knowsTheTimeIn(zone)
		})
	})
}

func TestTheDefaultZoneIsTheSourceServers(t *testing.T) {
	where(t, func(source, _ engine.Driver) bool { return source != engine.SQLServer }, func(f *fixture) {
		zone := "UTC"
		if f.src.Driver == engine.Postgres {
			zone = "Asia/Tokyo"
			f.src.Exec(fmt.Sprintf("ALTER DATABASE %s SET timezone = ?", f.src.Text("SELECT current_database()")), zone)
		}
		f.knowsTheTimeIn(zone)
	})
}

func TestDoctorNamesTheLookBackForARepeatedHour(t *testing.T) {
	everywhere(t, func(f *fixture) {
		// Lisbon's clocks showed 01:00 to 02:00 twice on this day.
		oneOClock := time.Date(2025, time.October, 26, 1, 0, 0, 0, time.UTC)
		f.table.Timezone = "Europe/Lisbon"
		f.source(sales)
		f.add(sale(1, oneOClock.Add(59*time.Minute)))
		advice := f.finds("local time", "lookback")
		f.table.Lookback = lookbackIn.FindString(advice.Message + " " + advice.Hint)
		f.expect(f.table.Lookback != "", "%+v names no look-back of an hour or more", advice)

		f.load()
		f.add(sale(2, oneOClock))
		f.loads(changes{insert: 1})
		f.inStep()
	})
}
