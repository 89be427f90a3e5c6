package contract

import (
	"errors"
	"testing"

	"tidemark/engine"
	"tidemark/engine/internal/test/testdb"
)

// The tests in this file are of values whose type differs between source and target.

// convert makes a source and a target that differ in the type of payload.
func (f *fixture) convert(from, to string) {
	f.Helper()
	f.source("id {:int}, payload " + from + ", modified {:timestamp}")
	f.target("id {:bigint} PRIMARY KEY, payload " + to + ", modified {:timestamp}")
}

func TestALimitBehindNestedDomainsIsKept(t *testing.T) {
	where(t, into(engine.Postgres), func(f *fixture) {
		f.dst.Exec("CREATE DOMAIN {short} AS varchar(3); CREATE DOMAIN {code} AS {short}")
		f.convert("{:text}", "{code}")
		f.add(row{4711, "too long", day(1)})
		f.refuses("payload", "4711")
	})
}

func TestATypeThatChangesDuringALoadDamagesNothing(t *testing.T) {
	where(t, within(engine.Postgres), func(f *fixture) {
		f.table.BatchRows = 2
		f.convert("{:int}", "{:int}")
		for id := 1; id <= 6; id++ {
			f.add(row{id, 5, day(id)})
		}
		_, err := f.loadAround(2, func() {
			f.src.Exec("ALTER TABLE {src} ALTER payload TYPE real; UPDATE {src} SET payload = 5.5 WHERE id = 6")
		})
		f.fails(err, "payload", "id = 6")
		equal(f, "values other than 5", f.dst.Int("SELECT COUNT(*) FROM {dst} WHERE payload <> 5"), 0)
	})
}

func TestAPlanDoesNotRunOnATargetThatWasNarrowedSince(t *testing.T) {
	where(t, intoServer, func(f *fixture) {
		f.convert("{:decimal}", "{:decimal}")
		f.add(row{1, 1.25, day(1)})
		plan := f.plan()
		f.dst.Exec("ALTER TABLE {dst} ALTER COLUMN payload " + f.dst.Pick("", "TYPE ", "") + "decimal(12,1)")
		_, err := f.tryRun(plan)
		f.expect(errors.Is(err, engine.ErrStale) && f.targetRows() == 0, "got %v, and %d rows", err, f.targetRows())
	})
}

func TestATimeWithoutAZoneIsReadInTheTablesZone(t *testing.T) {
	where(t, intoServer, func(f *fixture) {
		if f.dst.Driver == engine.Postgres {
			f.dst.Exec("ALTER DATABASE " + f.dst.Text("SELECT current_database()") + " SET timezone = 'Asia/Kolkata'")
		}
		f.convert("{:timestamp}", "{:timestamptz}")
		f.add(row{1, "2025-03-01 10:00:00", day(1)}, row{2, "2025-07-01 10:00:00", day(1)})
		arrived := func(winter, summer string) {
			f.Helper()
			f.load()
			equal(f, "the instants", f.dst.Rows("SELECT payload FROM {dst} ORDER BY id"), [][]string{{winter}, {summer}})
			f.verifies(differences{})
		}
		if f.across() {
			arrived("2025-03-01 10:00:00", "2025-07-01 10:00:00") // The source's own zone is UTC.
		}
		if f.table.Timezone = "America/Los_Angeles"; !f.across() && f.dst.Driver == engine.SQLServer {
			f.refuses("payload", "AT TIME ZONE")
			return
		}
		arrived("2025-03-01 18:00:00", "2025-07-01 17:00:00")
	})
}

func TestTextKeepsTheZoneThatItNames(t *testing.T) {
	where(t, into(engine.Postgres), func(f *fixture) {
		f.table.Timezone = "America/Los_Angeles"
		f.convert("{:text}", "{:timestamptz}")
		f.add(row{1, "2025-03-01 10:00 AM", day(1)}, row{2, "2025-03-01T18:00:00Z", day(1)}, row{3, "2025-03-01 23:30+05:30", day(1)})
		f.load()
		equal(f, "the instants", f.dst.Rows("SELECT DISTINCT payload FROM {dst}"), [][]string{{"2025-03-01 18:00:00"}})
	})
}

func TestADateThatHasToBeGuessedGetsAWarning(t *testing.T) {
	where(t, into(engine.Postgres), func(f *fixture) {
		f.convert("{:text}", "{:date}")
		f.add(row{1, "2026-01-02", day(1)})
		f.load()
		f.quiet()
		f.add(row{2, "01/02/2026", day(2)})
		f.warns("payload", "guess")
	})
}

func TestTextThatIsNoValueOfItsTargetNamesItsRow(t *testing.T) {
	where(t, intoServer, func(f *fixture) {
		f.convert("{:text}", "{:int}")
		f.add(row{1, "1", day(1)}, row{4711, "seven", day(2)}, row{5000, "5", day(3)})
		f.refuses("payload", "4711")
		f.finds("payload")
	})
}

func TestKeysThatBecomeOneAfterConversionAreStoppedOrReported(t *testing.T) {
	where(t, intoServer, func(f *fixture) {
		f.source("id varchar(10), modified {:timestamp}")
		f.target("id {:int} PRIMARY KEY, modified {:timestamp}")
		f.add(row{"007", day(1)}, row{"7", day(1)}, row{"8", day(2)})
		f.refuses("007", "one key")

		f.src.Exec("DELETE FROM {src} WHERE id = '7'")
		f.warns("loses its spelling")
		f.add(row{"7", day(3)})
		f.load()
		f.verifies(differences{different: 1})
	})
}

func TestKeysThatSQLiteStoresInTwoWaysAreReported(t *testing.T) {
	where(t, func(source, target engine.Driver) bool { return source == engine.SQLite && target != source }, func(f *fixture) {
		f.source("id DATETIME, modified TIMESTAMP")
		f.add(row{"2025-01-01 10:00", day(1)}, row{"2025-01-01T10:00", day(2)})
		f.mentions(f.loads(changes{insert: 1}).Warnings, "not unique")
	})
}

func TestAKeyThatChangesCaseInASourceThatIgnoresItIsReported(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.source("id " + caseInsensitiveText(f.src) + ", modified {:timestamp}")
		f.target("id " + caseSensitiveText(f.dst) + " PRIMARY KEY, modified {:timestamp}")
		f.add(row{"Ana@example.com", day(1)})
		f.load()
		f.add(row{"rui@example.com", day(2)})
		f.quiet()
		f.src.Exec("UPDATE {src} SET id = 'ana@example.com', modified = ? WHERE modified = ?", day(3), day(1))
		f.warns("letter case", "--delete-extra")
		equal(f, "the reason", f.why("ana@example.com").Reason, engine.ReasonRepeated)
		f.repair(engine.RepairOptions{DeleteExtra: true})
		f.inStep()
	})
}

func TestAnIdentityColumnThatDiffersIsReported(t *testing.T) {
	where(t, intoServer, func(f *fixture) {
		f.convert("{:bigint}", "bigint "+f.dst.Pick("", "GENERATED ALWAYS AS IDENTITY", "IDENTITY"))
		f.add(row{1, 10, day(1)})
		f.load()
		f.src.Exec("UPDATE {src} SET payload = 11")
		f.warns("payload", "identity")
		equal(f, "the columns that differ", f.verifies(differences{different: 1}).Differences[0].Columns, []string{"payload"})
		equal(f, "the reason", f.why("1").Reason, engine.ReasonUnloadable)
	})
}

func TestVerifyFindsAValueThatWasRounded(t *testing.T) {
	where(t, into(engine.Postgres), func(f *fixture) {
		f.convert("{:text}", "money")
		f.add(row{1, "1.01", day(1)}, row{2, "2", day(2)})
		f.load()
		f.src.Exec("UPDATE {src} SET payload = '1.005' WHERE id = 1")
		f.verifies(differences{different: 1})
	})
}

func TestASeventhDigitIsCutExceptFromAKey(t *testing.T) {
	where(t, func(source, target engine.Driver) bool { return source != engine.Postgres && target != engine.SQLite }, func(f *fixture) {
		f.src.SkipOnBabelfish("it keeps six fractional digits")
		seven := f.src.Pick("TIMESTAMP", "", "datetime2(7)")
		f.table.Lookback = "0s"
		f.source("id {:int}, modified " + seven)
		f.target("id {:int} PRIMARY KEY, modified {:timestamp}")
		f.hasHazard(f.plan(), engine.HazardData, "modified", "cut")

		f.add(row{4711, "2025-01-01 10:00:00.9999999"})
		equal(f, "the watermark", f.loads(changes{insert: 1}).After, "2025-01-01 10:00:00.9999999")
		equal(f, "the value", f.dst.Text("SELECT modified FROM {dst} WHERE id = 4711"), "2025-01-01 10:00:00.999999")
		f.quiet()
		f.verifies(differences{})
		f.table.Key = []string{"id", "modified"}
		f.refuses("modified", "4711")
	})
}

func TestWhatApplicationsStoreInSQLiteLoads(t *testing.T) {
	type habit struct {
		declared string
		stored   []any
		want     []string
	}
	where(t, func(source, target engine.Driver) bool { return source == engine.SQLite && target != source }, func(f *fixture) {
		cases(f, map[string]habit{
			"unix_time":     {"DATETIME", []any{1729850000123}, []string{"1729850000123"}},
			"julian_day":    {"DATE", []any{2460000.5}, []string{"2460000.5"}},
			"go_time":       {"DATETIME", []any{"2025-01-01 11:00:00.5 +0100 CET m=+0.01"}, []string{"2025-01-01 10:00:00.5"}},
			"time_in_date":  {"DATE", []any{"2020-07-17", "2020-07-17 21:56:16"}, []string{"2020-07-17 00:00:00", "2020-07-17 21:56:16"}},
			"letters":       {"BOOLEAN", []any{"t", "False", 1}, []string{"1", "0", "1"}},
			"float_noise":   {"DECIMAL(8,2)", raw("0.1 + 0.2", "5"), []string{"0.3", "5"}},
			"fractions":     {"INTEGER", []any{1, 1.5}, []string{"1", "1.5"}},
			"csv_import":    {"INTEGER", []any{7, ""}, []string{"7", ""}},
			"bytes_as_text": {"TEXT", []any{"a", []byte("ç")}, []string{"a", "ç"}},
			"no_type":       {"", []any{5, "x"}, []string{"5", "x"}},
		}, func(f *fixture, h habit) {
			f.source("id INTEGER, payload " + h.declared + ", modified TIMESTAMP")
			for id, value := range h.stored {
				f.add(row{id, value, day(1)})
			}
			f.load()
			equal(f, "the values", each(f.dst.Rows("SELECT payload FROM {dst} ORDER BY id"), func(r []string) string { return r[0] }), h.want)
			f.loads(changes{})
			f.verifies(differences{})
		})
	})
}

func TestACollationThatOnlyItsApplicationHasIsReadAsBinary(t *testing.T) {
	where(t, from(engine.SQLite), func(f *fixture) {
		f.keyed = false
		f.source("id TEXT COLLATE NOCASE, name TEXT COLLATE NOCASE, modified TIMESTAMP")
		f.add(row{"a", "Ana", day(1)}, row{"a", "Rui", day(2)})
		f.src.Exec("PRAGMA writable_schema = ON; UPDATE sqlite_schema SET sql = replace(sql, 'NOCASE', 'LOCALIZED'); PRAGMA writable_schema = OFF")
		f.loads(changes{insert: 1})
		equal(f, "the reason", f.why("a").Reason, engine.ReasonInStep)
		f.doctor()
	})
}

func TestATypeThatBothDatabasesDefineLoads(t *testing.T) {
	t.Parallel()
	src, dst := testdb.NewPair(t, engine.Postgres, engine.Postgres)
	// The target's types get other OIDs than the source's.
	dst.Exec("CREATE TABLE {other} ()")
	for _, db := range []*testdb.DB{src, dst} {
		db.Exec("CREATE TYPE {mood} AS ENUM ('ok', 'bad'); CREATE TYPE {pair} AS (n numeric(4,1), at date); CREATE TABLE {named} ()")
	}
	f := newFixture(t, src, dst)
	f.source("id {:int}, moods {mood}[], pair {pair}, relation regclass, modified {:timestamp}")
	f.add(row{1, "{ok,bad}", "(1.5,2025-01-01)", "dw.named", day(1)})
	f.loads(changes{insert: 1})
	f.inStepWith("SELECT * FROM {src}")
	equal(f, "the created type", dst.Text("SELECT pg_typeof(moods)::text FROM {dst}"), "dw.mood[]")
	f.quiet()
}
