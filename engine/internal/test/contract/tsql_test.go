package contract

import (
	"strings"
	"testing"
	"time"

	"tidemark/engine"
	"tidemark/engine/internal/test/testdb"
)

func TestTSQLCountsAreTrueUnderATriggerWithNoCount(t *testing.T) {
	where(t, into(engine.SQLServer), func(f *fixture) {
		cases(f, strategies, func(f *fixture, strategy engine.Strategy) {
			f.table.Strategy, f.table.Deletes.When = strategy, "total = 0"
			f.target(sales + ", PRIMARY KEY (id)")
			f.dst.Exec("CREATE TABLE {audit} (id bigint)")
			f.dst.Exec(`CREATE TRIGGER {on_write} ON {dst} AFTER INSERT, UPDATE, DELETE AS BEGIN
				INSERT INTO {audit} SELECT id FROM inserted UNION ALL SELECT id FROM deleted;
				SET NOCOUNT ON;
				INSERT INTO {audit} VALUES (0), (0), (0);
			END`)
			f.seed(4)
			f.loads(changes{insert: 4})
			f.edit(1, "Inês", day(5))
			f.softDelete("id IN (2, 3)", day(5))
			f.addDaily(6, 8)
			f.loads(changes{insert: 3, update: 1, remove: 2})
			equal(f, "the logged counts", changesOf(f.history()[0]), changes{insert: 3, update: 1, remove: 2})
		})
	})
}

func TestTSQLDatetimeTicksNeitherReloadNorSkip(t *testing.T) {
	where(t, from(engine.SQLServer), func(f *fixture) {
		f.table.Lookback = "0s"
		f.source("id int, modified datetime")
		for i, tick := range []string{"003", "007", "010", "997"} {
			at := "2025-01-01T10:00:00." + tick
			f.add(row{2 * i, at})
			f.loads(changes{insert: 1})
			f.add(row{2*i + 1, at})
			equal(f, "rows read at "+at, f.loads(changes{insert: 1}).Read, 2)
		}
		f.inStep()
	})
}

func TestTSQLKeepsTheSeventhDigitOfAWatermark(t *testing.T) {
	where(t, func(source, target engine.Driver) bool {
		return source == engine.SQLServer && target != engine.Postgres
	}, func(f *fixture) {
		f.src.SkipOnBabelfish("it keeps six fractional digits")
		at := day(1).Add(123456700 * time.Nanosecond)
		f.table.Lookback = "0s"
		f.source("id int, modified datetime2(7)")
		f.add(row{1, at.Add(-100 * time.Nanosecond)}, row{2, at})
		f.load()
		f.watermarkAt(at)
		equal(f, "rows read", f.loads(changes{}).Read, 1)
		f.inStep()
	})
}

func TestTSQLKeepsTheOffsetOfADatetimeoffset(t *testing.T) {
	where(t, within(engine.SQLServer), func(f *fixture) {
		const offsets = "SELECT id, DATEPART(tzoffset, seen) FROM "
		f.source("id int, seen datetimeoffset(6), modified datetime2(6)")
		f.add(row{1, "2025-01-01 12:00:00 +02:00", day(1)})
		f.load()
		f.same(offsets+"{src}", offsets+"{dst}")
		f.src.Exec("UPDATE {src} SET seen = '2025-01-01 11:00:00 +01:00'")
		f.loads(changes{update: 1})
		f.same(offsets+"{src}", offsets+"{dst}")
	})
}

func TestTSQLRowversionAsTheWatermark(t *testing.T) {
	where(t, from(engine.SQLServer), func(f *fixture) {
		f.src.SkipOnBabelfish("it has no MIN_ACTIVE_ROWVERSION()")
		f.table.Watermark, f.table.Lookback = "version", "0"
		f.source("id int, customer nvarchar(50), version rowversion")
		f.src.Exec("INSERT INTO {src} (id, customer) VALUES (1, 'Ana'), (2, 'Rui'), (3, 'Eva')")
		f.loads(changes{insert: 3})
		f.src.Exec("UPDATE {src} SET customer = 'Ines' WHERE id = 1")
		f.expect(f.loads(changes{update: 1}).Read <= 2, "the load read rows behind the watermark")
		f.inStep()
	})
}

func TestTSQLRowversionColumnsAreReadButNeverWritten(t *testing.T) {
	where(t, within(engine.SQLServer), func(f *fixture) {
		cases(f, map[string]bool{"created_target": false, "own_rowversion": true}, func(f *fixture, own bool) {
			const columns = "id int, customer nvarchar(50), modified datetime2(6), version rowversion"
			f.source(columns)
			compared := "*"
			if own {
				f.target(columns)
				compared = "id, customer, modified"
			}
			f.src.Exec("INSERT INTO {src} (id, customer, modified) VALUES (1, 'Ana', ?), (2, 'Rui', ?)", day(1), day(2))
			f.loads(changes{insert: 2})
			f.edit(1, "Inês", day(3))
			f.loads(changes{update: 1})
			f.loads(changes{})
			f.same("SELECT "+compared+" FROM {src}", "SELECT "+compared+" FROM {dst}")
		})
	})
}

func TestTSQLIdentityAndComputedColumnsOfTheSourceAreCopiedAsValues(t *testing.T) {
	where(t, from(engine.SQLServer), func(f *fixture) {
		f.source("id int IDENTITY(100, 7), twice AS (id * 2) PERSISTED, modified datetime2(6)")
		f.src.Exec("INSERT INTO {src} (modified) VALUES (?), (?)", day(1), day(2))
		f.loads(changes{insert: 2})
		f.inStep()
	})
}

func TestTSQLThreePartSourceName(t *testing.T) {
	where(t, from(engine.SQLServer), func(f *fixture) {
		f.table.Source = f.src.Quote(f.src.Text("SELECT DB_NAME()")) + "." + f.table.Source
		f.loaded(2)
		f.edit(1, "Inês", day(3))
		f.loads(changes{update: 1})
		f.inStep()
	})
}

func TestTSQLSourceInAnotherDatabaseOfTheServer(t *testing.T) {
	on(t, engine.SQLServer, func(f *fixture) {
		f.src.SkipOnBabelfish("its catalog views cannot be read across databases")
		// Every server has tempdb, and every login may use it.
		source := "tempdb.dbo." + f.src.Schema
		f.src.Exec("CREATE TABLE " + source + " (" + sales + ")")
		f.Cleanup(func() { f.src.Exec("DROP TABLE " + source) })
		f.src.Exec("INSERT INTO "+source+" VALUES (?, ?, ?, ?)", sale(1, day(1))...)
		f.table.Source = source
		f.loads(changes{insert: 1})
		f.inStepWith("SELECT * FROM " + source)
	})
}

func TestTSQLSourceAndTargetMayHaveAnyCollation(t *testing.T) {
	where(t, within(engine.SQLServer), func(f *fixture) {
		cases(f, map[string][2]string{
			"two_languages":  {"Latin1_General_CI_AS", "French_CI_AS"},
			"into_stricter":  {"Latin1_General_CI_AI", "Latin1_General_CS_AS"},
			"out_of_binary":  {"Latin1_General_BIN2", "SQL_Latin1_General_CP1_CI_AS"},
			"other_alphabet": {"Greek_CI_AS", "Greek_CS_AS"},
		}, func(f *fixture, collations [2]string) {
			columns := func(collation string) string {
				return "id varchar(20) COLLATE " + collation + ", customer nvarchar(20) COLLATE " + collation + ", modified datetime2(6)"
			}
			f.source(columns(collations[0]))
			f.target(columns(collations[1]) + ", PRIMARY KEY (id)")
			f.add(row{"a", "José", day(1)}, row{"b", "Ελένη", day(2)})
			f.loads(changes{insert: 2})
			f.src.Exec("UPDATE {src} SET customer = 'JOSE', modified = ? WHERE id = 'a'", day(3))
			f.loads(changes{update: 1})
			f.verifies(differences{})
			f.inStep()
		})
	})
}

func TestTSQLAVarcharTargetTakesItsOwnAlphabetOnly(t *testing.T) {
	where(t, into(engine.SQLServer), func(f *fixture) {
		f.target("id bigint PRIMARY KEY, customer varchar(200) COLLATE Latin1_General_CI_AS, total decimal(12,2), modified datetime2(6)")
		f.loaded(2)
		f.inStep()
		f.dst.SkipOnBabelfish("it stores varchar as UTF-8 whatever the collation")
		f.add(row{4711, "日本語", 1, day(3)})
		f.refuses("customer", "4711")
	})
}

func TestTSQLCLRTypesArriveIdentical(t *testing.T) {
	where(t, within(engine.SQLServer), func(f *fixture) {
		f.src.SkipOnBabelfish("it has no hierarchyid")
		f.roundTrips([]sample{
			{"hierarchyid", []any{"/1/2/"}},
			{"geometry", []any{testdb.Raw("geometry::Point(1, 2, 0)")}},
			{"geography", []any{testdb.Raw("geography::Point(38.7, -9.1, 4326)")}},
		})
	})
}

func TestTSQLAMisnamedPlatformIsDetected(t *testing.T) {
	on(t, engine.SQLServer, func(f *fixture) {
		f.profile.Connection.Driver = engine.Fabric
		servers, err := f.engine().Ping(f.Context())
		f.ok(err)
		equal(f, "the platform", servers[0].Driver, engine.SQLServer)
		f.mentions(servers[0].Warnings, "fabric")
	})
}

func TestTSQLEveryByteOfACodePageLeavesTheServer(t *testing.T) {
	where(t, from(engine.SQLServer), func(f *fixture) {
		f.source("id int, customer varchar(20) COLLATE Latin1_General_CI_AS, modified datetime2(6)")
		f.add(row{1, "€ Šç", day(1)})
		if !f.src.Babelfish { // It holds no byte that the code page leaves undefined.
			f.src.Exec("UPDATE {src} SET customer = customer + CAST(0x818D8F909D AS varchar(5))")
		}
		f.loads(changes{insert: 1})
		f.same("SELECT CAST(customer AS nvarchar(20)) FROM {src}", "SELECT "+f.dst.Pick("customer", "customer", "CAST(customer AS nvarchar(20))")+" FROM {dst}")
	})
}

func TestTSQLNativeJSONLoads(t *testing.T) {
	where(t, from(engine.SQLServer), func(f *fixture) {
		if f.src.Int("SELECT COUNT(*) FROM sys.types WHERE name = 'json'") == 0 {
			f.Skip("this server has no type json")
		}
		f.source("id int, customer json, modified datetime2(6)")
		f.add(row{1, `{"name":"Inês"}`, day(1)})
		f.loads(changes{insert: 1})
		f.loads(changes{})
		equal(f, "the document", f.customer(1), `{"name":"Inês"}`)
	})
}

func TestTSQLTiesInWideRowsFallToOneRow(t *testing.T) {
	where(t, into(engine.SQLServer), func(f *fixture) {
		f.keyed = false
		long := f.src.Pick("TEXT", "text", "nvarchar(4000)")
		f.source("id {:bigint}, customer " + long + ", note " + long + ", modified {:timestamp}")
		filler := strings.Repeat("x", 3990)
		f.add(row{1, "a" + filler, filler, day(1)}, row{1, "b" + filler, filler, day(1)}, row{2, filler + "a", filler, day(1)}, row{2, filler + "b", filler, day(1)})
		f.loads(changes{insert: 2})
		equal(f, "the row that wins", f.customer(1)[:1], "b")
		f.loads(changes{})
	})
}

func TestTSQLMaskedValuesAreNotLoadedAsData(t *testing.T) {
	where(t, from(engine.SQLServer), func(f *fixture) {
		f.src.SkipOnBabelfish("it has no data masks")
		f.source("id int, customer nvarchar(50) MASKED WITH (FUNCTION = 'default()'), modified datetime2(6)")
		f.src.Exec("CREATE VIEW {recent} AS SELECT id, UPPER(customer) AS buyer, modified FROM {src}")
		f.add(row{1, "Inês", day(1)})
		viewer := f.reader()
		viewer.fails(second(viewer.engine().Verify(f.Context(), "sales", 0)), "mask", "customer", "UNMASK")
		viewer.table.Source = f.src.Name("recent")
		viewer.fails(second(viewer.engine().Verify(f.Context(), "sales", 0)), "mask", "buyer")
		f.loads(changes{insert: 1})
		f.inStep()
	})
}

func TestNoBulkCopyIsForTSQLTargets(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.profile.NoBulkCopy = true
		if f.dst.Driver != engine.SQLServer {
			f.rejects(second(engine.Open(f.configuration(), engine.Options{})), "no_bulk_copy", f.dst.Driver.Title())
			return
		}
		f.loaded(3)
		f.edit(1, "Łódź 東京", day(4))
		equal(f, "the warnings", f.loads(changes{update: 1}).Warnings, nil)
		f.inStep()
	})
}
