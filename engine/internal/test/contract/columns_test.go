package contract

import (
	"slices"
	"strings"
	"testing"

	"tidemark/engine"
	"tidemark/engine/internal/test/testdb"
)

// gainColumn gives the loaded source a column, with values in an old row and in a new one.
func (f *fixture) gainColumn() {
	f.Helper()
	f.loaded(3)
	f.src.Exec("ALTER TABLE {src} ADD region {:text}")
	f.src.Exec("UPDATE {src} SET region = 'north' WHERE id = 1")
	f.add(append(sale(4, day(4)), "south"))
}

func TestANewColumnIsAWarningByDefault(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.gainColumn()
		f.mentions(f.loads(changes{insert: 1}).Warnings, "region")
		f.mentions(f.load().Warnings, "region")
		f.inStepWith("SELECT id, customer, total, modified FROM {src}")
	})
}

func TestANewColumnCanFailTheLoad(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.table.OnNewColumn = engine.FailOnNewColumn
		f.gainColumn()
		f.refuses("region")
	})
}

func TestANewColumnCanBeAddedAndBackfilled(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.table.OnNewColumn, f.table.Staging = engine.AddNewColumn, f.dst.Name("stg")
		f.gainColumn()
		plan := f.plan()
		f.hasHazard(plan, engine.HazardDDL, "region")
		f.mentions(statements(plan), "ALTER TABLE", "region")
		f.mentions(f.loads(changes{insert: 1}).Warnings, "region", "reset")

		f.resetFully()
		f.loads(changes{update: 1})
		f.inStep()
	})
}

func TestAListedColumnThatTheTargetLacksIsRefusedUnlessAdded(t *testing.T) {
	onEach(t, func(f *fixture) {
		f.seed(2)
		f.target("id {:bigint}")
		f.table.Columns = []engine.Column{{Name: "id"}, {Name: "customer"}}
		f.writesNothing(func() { f.explains(second(f.tryLoad(engine.LoadOptions{})), "customer") })
		f.table.OnNewColumn = engine.AddNewColumn
		f.loads(changes{insert: 2})
		f.inStepWith("SELECT id, customer FROM {src}")
	})
}

func TestADroppedOrRenamedColumnFailsByName(t *testing.T) {
	everywhere(t, func(f *fixture) {
		rename := func(old, name string) {
			f.src.Exec(f.src.Pick(
				"ALTER TABLE {src} RENAME "+old+" TO "+name,
				"ALTER TABLE {src} RENAME "+old+" TO "+name,
				"EXEC sp_rename '"+f.src.Name("src."+old)+"', '"+name+"', 'COLUMN'"))
		}
		f.table.OnNewColumn = engine.AddNewColumn
		f.loaded(3)
		f.edit(1, "Inês", day(4))
		for _, column := range []string{"customer", "modified", "id"} {
			rename(column, "other")
			f.refuses(column)
			rename("other", column)
		}
		f.src.Exec("ALTER TABLE {src} DROP COLUMN total")
		f.refuses("total")
		f.src.Exec("DROP TABLE {src}")
		f.refuses("src")
	})
}

func TestAWidenedColumnLoadsUntilAValueDoesNotFit(t *testing.T) {
	where(t, func(source, target engine.Driver) bool {
		return fromServer(source, target) && intoServer(source, target)
	}, func(f *fixture) {
		f.source("id {:int}, customer varchar(5), modified {:timestamp}")
		f.add(row{1, "short", day(1)})
		f.load()
		f.src.Exec("ALTER TABLE {src} ALTER COLUMN customer " + f.src.Pick("", "TYPE ", "") + "varchar(50)")
		f.mentions(f.load().Warnings, "customer", "narrows")
		f.edit(1, "shorter than fifty", day(2))
		f.refuses("customer", "id = 1")
	})
}

func TestNarrowingWarnsAndAnOverflowFails(t *testing.T) {
	type narrowing struct {
		from, to        string
		fits, overflows any
	}
	narrowings := map[string]narrowing{
		"text":      {"{:text}", "varchar(5)", "fits", "does not fit"},
		"blanks":    {"{:text}", "varchar(5)", "fits", "fits      "},
		"integer":   {"{:bigint}", "smallint", 32767, 32768},
		"scale":     {"{:decimal}", "decimal(12,1)", 1.5, 1.25},
		"precision": {"{:decimal}", "decimal(4,2)", 99.75, 100},
		"fraction":  {"{:decimal}", "{:int}", 2, 2.5},
		"float":     {"{:float}", "real", 0.5, 0.1},
		"date":      {"{:timestamp}", "{:date}", "2025-01-01 00:00:00", "2025-01-01 00:00:01"},
	}
	where(t, intoServer, func(f *fixture) {
		cases(f, narrowings, func(f *fixture, n narrowing) {
			f.source("id {:int}, payload " + n.from + ", modified {:timestamp}")
			f.target("id {:int} PRIMARY KEY, payload " + n.to + ", modified {:timestamp}")
			f.add(row{1, n.fits, day(1)}, row{4711, n.overflows, day(2)})
			f.refuses("payload", "4711")

			f.src.Exec("UPDATE {src} SET payload = NULL WHERE id = 4711")
			f.hasHazard(f.plan(), engine.HazardNarrowing, "payload")
			f.loads(changes{insert: 2})
			f.inStep()
			f.src.Exec("UPDATE {src} SET payload = ? WHERE id = 4711", n.overflows)
			f.refuses("payload", "4711")
		})
	})
}

func TestADecimalIsNotRoundedIntoASQLiteNumber(t *testing.T) {
	where(t, func(source, target engine.Driver) bool { return source != target && target == engine.SQLite }, func(f *fixture) {
		f.source("id {:int}, payload decimal(30,10), modified {:timestamp}")
		f.target("id INTEGER PRIMARY KEY, payload DECIMAL(30,10), modified TIMESTAMP")
		f.add(row{1, 12.5, day(1)})
		f.loads(changes{insert: 1})
		f.inStep()
		f.add(row{4711, testdb.Raw("12345678901234567890.0123456789"), day(2)})
		f.refuses("payload", "4711")
	})
}

func TestATargetMayHaveIdentityAndComputedColumns(t *testing.T) {
	inEveryShape(t, func(f *fixture) {
		if f.dst.Babelfish {
			// It cannot MERGE under IDENTITY_INSERT.
			f.table.Strategy = engine.UpdateInsert
		}
		f.source(sales + ", twice {:bigint}")
		f.target(f.dst.Pick(
			"id INTEGER PRIMARY KEY AUTOINCREMENT, twice INTEGER GENERATED ALWAYS AS (id * 2)",
			"id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, twice bigint GENERATED ALWAYS AS (id * 2) STORED",
			"id bigint IDENTITY PRIMARY KEY, twice AS (id * 2) PERSISTED") + ", customer {:text}, total {:decimal}, modified {:timestamp}")
		f.add(append(sale(70, day(1)), 0), append(sale(30, day(2)), 0))
		f.loads(changes{insert: 2})
		f.edit(70, "Inês", day(3))
		f.add(append(sale(500, day(4)), 0))
		f.loads(changes{insert: 1, update: 1})
		f.inStepWith("SELECT id, id * 2, customer, total, modified FROM {src}")
	})
}

func TestASurrogateKeyInTheTargetFillsItself(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.target("surrogate " + f.dst.Pick("INTEGER", "int GENERATED ALWAYS AS IDENTITY", "int IDENTITY") + " PRIMARY KEY, " + sales)
		f.loaded(3)
		before := f.dst.Rows("SELECT surrogate, id FROM {dst} ORDER BY id")
		f.edit(1, "Inês", day(4))
		f.addDaily(5, 5)
		f.loads(changes{insert: 1, update: 1})
		equal(f, "the surrogate keys", f.dst.Rows("SELECT surrogate, id FROM {dst} WHERE id < 5 ORDER BY id"), before)
		f.same("SELECT * FROM {src}", "SELECT id, customer, total, modified FROM {dst}")
	})
}

func TestNamesWithAClosingBracketLoad(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.src.SkipOnBabelfish("it cannot parse ]] in a name")
		f.dst.SkipOnBabelfish("it cannot parse ]] in a name")
		f.source("id {:int}, " + f.src.Quote("a]b") + " {:int}, modified {:timestamp}")
		f.table.Target = f.dst.Table("c]d")
		f.add(row{1, 2, day(1)})
		f.loads(changes{insert: 1})
		f.same("SELECT * FROM {src}", "SELECT * FROM "+f.dst.Table("c]d"))
	})
}

func TestNamesThatNeedQuotingLoad(t *testing.T) {
	everywhere(t, func(f *fixture) {
		const source, target = "order details", `it's "a" table`
		columns := []string{"select", "data de modificação", `a"b`, "e'f", "g.h", "@p1 $1 :i", "%s", "change", "rank"}
		definitions := each(columns, func(name string) string { return f.src.Quote(name) + " " + f.src.Type("int") })
		f.ok(second(f.src.SQL.Exec("CREATE TABLE " + f.src.Table(source) + " (" + commas(definitions) + ")")))
		f.table.Name, f.table.Key, f.table.Watermark = "o'clock; --", columns[:1], columns[1]
		f.table.Source, f.table.Target = f.src.Name(source), f.dst.Table(target)
		fill := func(n int) { f.src.Insert(source, slices.Repeat(row{n}, len(columns))) }

		fill(1)
		f.loads(changes{insert: 1})
		fill(2)
		f.src.Exec("UPDATE " + f.src.Table(source) + " SET " + f.src.Quote(`a"b`) + " = 7")
		f.loads(changes{insert: 1, update: 1})
		f.same("SELECT * FROM "+f.src.Table(source), "SELECT * FROM "+f.dst.Table(target))
		equal(f, "the target's columns", f.dst.Columns(target), columns)
		f.verifies(differences{})
		equal(f, "the reason", f.why("2").Reason, engine.ReasonInStep)
	})
}

func TestAnyRealChangeOfAValueCountsAsAnUpdate(t *testing.T) {
	edits := []struct {
		column   string
		was, now any
	}{
		{"word", "abc", "ABC"}, {"word", "abc", "abc "}, {"word", "e", "é"}, {"word", "é", "e\u0301"},
		{"word", "😀", "😁"}, {"word", nil, ""}, {"word", "", nil}, {"word", "", " "}, {"word", "1", "1.0"},
		{"essay", strings.Repeat("x", 9000) + "a", strings.Repeat("x", 9000) + "b"},
		{"bytes", []byte{1}, []byte{1, 0}}, {"bytes", nil, []byte{}},
		{"ratio", 0.1, testdb.Raw("1.0000000000000002e-1")}, {"ratio", 0, nil},
		{"seen", day(1), day(1).Add(1000)},
		{"document", `{"a": 1}`, `{"a": 2}`},
	}
	everywhere(t, func(f *fixture) {
		columns := func(db *testdb.DB) string {
			return "id {:int}, word " + caseInsensitiveText(db) + ", essay {:longtext}, bytes {:binary}, ratio {:float}, seen {:timestamp}, " +
				"document " + db.Pick("TEXT", "json", "ntext") + ", modified {:timestamp}"
		}
		f.source(columns(f.src))
		f.target(columns(f.dst))
		for id, edit := range edits {
			f.src.Exec("INSERT INTO {src} (id, "+edit.column+", modified) VALUES (?, ?, ?)", id, edit.was, day(1))
		}
		f.load()
		for id, edit := range edits {
			f.src.Exec("UPDATE {src} SET "+edit.column+" = ? WHERE id = ?", edit.now, id)
		}
		f.loads(changes{update: int64(len(edits))})
		f.inStep()
	})
}
