package contract

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"tidemark/engine"
	"tidemark/engine/internal/test/testdb"
)

// sample is a column type with values that are easily damaged in transit.
type sample struct {
	kind   string
	values []any
}

func raw(sql ...string) []any { return each(sql, func(s string) any { return testdb.Raw(s) }) }

func portableSamples() []sample {
	return []sample{
		{"{:bigint}", []any{int64(math.MinInt64), int64(math.MaxInt64), int64(1<<53 + 1), 0}},
		{"{:int}", []any{math.MinInt32, math.MaxInt32}},
		{"smallint", []any{math.MinInt16, math.MaxInt16}},
		{"{:bool}", []any{true, false}},
		{"{:decimal}", raw("9999999999.99", "-9999999999.99", "0.01", "5", "0", "42949672.96")},
		{"{:float}", raw("1.7976931348623157e308", "-2.2250738585072014e-308", "1e-1", "3.0000000000000004e-1", "0")},
		{"real", []any{1.5, -0.25, 16777216}},
		{"{:text}", []any{"", " padded ", "Conceição 日本語 😀", "tab\t line\r\n quote' \"\\ \x1b[31m", "NULL", `\N`, "007", "1e3"}},
		{"{:longtext}", []any{strings.Repeat("ç😀x", 40_000)}},
		{"{:binary}", []any{[]byte{}, []byte{0}, []byte{0xff, 0, 0xfe, 0}, []byte("text"), bytes.Repeat([]byte{0, 0x80, 0xff}, 40_000)}},
		{"{:uuid}", []any{"00112233-4455-6677-8899-aabbccddeeff", "00000000-0000-0000-0000-000000000000", "ffffffff-ffff-ffff-ffff-ffffffffffff"}},
		{"{:date}", []any{"0001-01-01", "9999-12-31", "2024-02-29", "1752-09-05"}},
		// Lisbon's clocks skipped the third of these.
		{"{:timestamp}", []any{"0001-01-01 00:00:00", "9999-12-31 23:59:59.999999", "2025-03-30 01:30:00", "1969-12-31 23:59:59.000001"}},
		{"{:timestamptz}", []any{"2025-01-01 00:30:00+14:00", "2025-06-30 23:59:59.999999-09:30", "2025-01-01 00:00:00+00:00"}},
	}
}

func nativeSamples(db *testdb.DB) []sample {
	digits := sample{"decimal(38,10)", raw("9999999999999999999999999999.9999999999", "-0.0000000001", "1234567890123456789.0123456789")}
	whole := sample{"decimal(20,0)", raw("99999999999999999999", "-9223372036854775809")}
	clock := sample{"time(6)", []any{"00:00:00", "23:59:59.999999"}}
	switch db.Driver {
	case engine.Postgres:
		return []sample{digits, whole, clock,
			{"varchar(3)", []any{"😀😀😀", "ç", ""}},
			{"char(3)", []any{"ab", "ção"}},
			{"json", []any{`{"b": 1,  "a": "ç"}`, "null"}},
			{"jsonb", []any{`{"a": [1, 2.50]}`}},
			{"timestamp(0)", []any{"2025-01-01 10:00:01"}},
		}
	case engine.SQLServer:
		return []sample{digits, whole, clock,
			{"tinyint", []any{0, 255}},
			{"money", raw("922337203685477.5807", "-922337203685477.5807", "0.0001")},
			{"smallmoney", raw("214748.3647", "-0.0001")},
			{"varchar(20) COLLATE Latin1_General_CI_AS", []any{"Conceição €", ""}},
			{"char(3)", []any{"ab"}},
			{"nchar(3)", []any{"日本"}},
			{"binary(3)", []any{[]byte{1, 2, 0}}},
			{"datetime", []any{"1753-01-01T00:00:00", "9999-12-31T23:59:59.997", "2025-01-01T10:00:00.003", "2025-01-01T10:00:00.007"}},
			{"smalldatetime", []any{"1900-01-01T00:00:00", "2079-06-06T23:59:00"}},
			{"text", []any{"old ç"}},
			{"ntext", []any{"old 日本"}},
			{"image", []any{[]byte{0, 255}}},
			{"xml", []any{`<a b="ç">text</a>`}},
		}
	default:
		return []sample{{"TIME", clock.values}, {"VARCHAR(3)", []any{"longer than declared"}}}
	}
}

// roundTrips loads the samples by insert and by update, and checks that each arrives identical
// and is then known to be so. The last row is all NULL.
func (f *fixture) roundTrips(samples []sample) {
	f.Helper()
	columns, height := make([]string, len(samples)), 0
	var definitions []string
	for i, s := range samples {
		columns[i] = fmt.Sprintf("c%d_%s", i, strings.ToLower(typeWord.FindString(s.kind)))
		definitions = append(definitions, columns[i]+" "+s.kind)
		height = max(height, len(s.values)+1)
	}
	f.source("id {:int}, modified {:timestamp}, " + commas(definitions))
	for id := range height {
		cells := row{id, day(1)}
		for _, s := range samples {
			cells = append(cells, slices.Concat(s.values, make([]any, height))[id])
		}
		f.add(cells)
	}
	arrived := func() {
		f.Helper()
		for _, column := range columns {
			f.same("SELECT id, "+column+" FROM {src}", "SELECT id, "+column+" FROM {dst}")
		}
		f.loads(changes{})
	}

	equal(f, "the first load", changesOf(f.load()), changes{insert: int64(height)})
	arrived()
	f.dst.Exec("UPDATE {dst} SET " + commas(each(columns, func(c string) string { return c + " = NULL" })))
	f.dst.Exec("DELETE FROM {dst} WHERE id = 0")
	equal(f, "the rows previewed", len(f.preview(engine.Page{Limit: height}).Rows), height-1)
	f.loads(changes{insert: 1, update: int64(height - 2)})
	arrived()
	f.add(slices.Concat(row{height, day(2)}, make([]any, len(samples))))
	f.load()
	f.verifies(differences{})
}

var typeWord = regexp.MustCompile(`\w+`)

func TestPortableTypesArriveIdentical(t *testing.T) {
	everywhere(t, func(f *fixture) { f.roundTrips(portableSamples()) })
}

func TestEachDatabasesOwnTypesArriveIdentical(t *testing.T) {
	everywhere(t, func(f *fixture) { f.roundTrips(nativeSamples(f.src)) })
}

func TestPostgreSQLKeepsAllItsValuesAmongItself(t *testing.T) {
	where(t, within(engine.Postgres), func(f *fixture) {
		f.roundTrips([]sample{
			{"numeric", []any{"NaN", "1e-200", "1e200"}},
			{"float8", []any{"NaN", "Infinity", "-0"}},
			{"timestamptz", []any{"infinity", "-infinity", "0044-03-15 12:00:00+00 BC"}},
			{"interval", []any{"1 mon", "30 days"}},
			{"int[]", []any{"{1,NULL}", "{}"}},
			{"point", []any{"(1,2)"}},
			{"inet", []any{"192.0.2.0/24"}},
			{"int4range", []any{"[1,5)", "empty"}},
			{"xml", []any{"<a/>"}},
		})
	})
}

func TestSQLiteKeepsEachValuesStorageClassAmongItself(t *testing.T) {
	where(t, within(engine.SQLite), func(f *fixture) {
		mixed := append(raw("1", "1.0", "'1'", "x'31'", "'a' || char(0) || 'b'"), "2025-01-01T10:00:00+01:00")
		f.source("id INTEGER, modified TIMESTAMP, untyped, counted INTEGER, dated TIMESTAMP")
		for id, value := range mixed {
			f.add(row{id, day(1), value, value, value})
		}
		const classes = "SELECT id, typeof(untyped), hex(untyped), typeof(counted), hex(counted), typeof(dated), hex(dated) FROM "
		f.load()
		f.same(classes+"src", classes+"dst")
		f.src.Exec("UPDATE src SET untyped = 1.0 WHERE id = 0")
		f.loads(changes{update: 1})
		f.same(classes+"src", classes+"dst")
	})
}

func TestKeysOfEveryTypeMatchAgain(t *testing.T) {
	keys := map[string]sample{
		"uuid":      {"{:uuid}", []any{"00112233-4455-6677-8899-aabbccddeeff", "33221100-5544-7766-8899-aabbccddeeff"}},
		"decimal":   {"{:decimal}", []any{1.5, 10}},
		"date":      {"{:date}", []any{"2024-02-29", "0001-01-01"}},
		"timestamp": {"{:timestamp}", []any{"2025-01-01 10:00:00.000001", "2025-01-01 10:00:00"}},
		"binary":    {"{:binary}", []any{[]byte{0, 255}, []byte{255, 0}}},
		"text":      {"{:text}", []any{"", "日本語 😀"}},
	}
	everywhere(t, func(f *fixture) {
		cases(f, keys, func(f *fixture, key sample) {
			if key.kind == "{:binary}" {
				f.src.SkipOnBabelfish("it cannot CONVERT bytes to hexadecimal")
				f.dst.SkipOnBabelfish("it cannot CONVERT bytes to hexadecimal")
			}
			f.keyed = false
			f.source("id " + key.kind + ", total {:int}, modified {:timestamp}")
			f.add(row{key.values[0], 1, day(1)}, row{key.values[1], 1, day(2)})
			f.load()
			f.src.Exec("UPDATE {src} SET total = 2, modified = ?", day(3))
			shown := f.preview(engine.Page{Limit: 1}).Rows[0]
			equal(f, "the reason for the key as shown", f.why(keyOf(shown)).Reason, engine.ReasonPending)
			equal(f, "the load", changesOf(f.load()), changes{update: 2})
			f.inStep()
		})
	})
}

func TestDecimalsLandInSQLiteAsExactText(t *testing.T) {
	where(t, func(source, target engine.Driver) bool { return source != target && target == engine.SQLite }, func(f *fixture) {
		f.loaded(1)
		equal(f, "the total", f.dst.Rows("SELECT typeof(total), total FROM dst"), [][]string{{"text", "1.50"}})
	})
}

// foreign describes a column that a target of some other kinds cannot take.
type foreign struct {
	source  engine.Driver
	targets []engine.Driver
	kind    string
	value   any
}

func eachForeign(t *testing.T, columns map[string]foreign, test func(*fixture)) {
	t.Parallel()
	for name, c := range columns {
		t.Run(name, func(t *testing.T) {
			where(t, func(source, target engine.Driver) bool {
				return source == c.source && slices.Contains(c.targets, target)
			}, func(f *fixture) {
				f.source("id {:int}, payload " + c.kind + ", modified {:timestamp}")
				f.add(row{1, nil, day(1)}, row{4711, c.value, day(2)})
				test(f)
			})
		})
	}
}

var (
	servers     = []engine.Driver{engine.Postgres, engine.SQLServer}
	notPostgres = []engine.Driver{engine.SQLite, engine.SQLServer}
	notTSQL     = []engine.Driver{engine.SQLite, engine.Postgres}
)

func TestATypeWithNoCounterpartIsRefusedWithItsExpr(t *testing.T) {
	eachForeign(t, map[string]foreign{
		"point":       {engine.Postgres, notPostgres, "point", "(1,2)"},
		"array":       {engine.Postgres, notPostgres, "int[]", "{1,2}"},
		"numeric":     {engine.Postgres, []engine.Driver{engine.SQLServer}, "numeric", 1.5},
		"sql_variant": {engine.SQLServer, notTSQL, "sql_variant", testdb.Raw("CAST(5 AS int)")},
	}, func(f *fixture) {
		var refusal engine.Error
		f.writesNothing(func() { refusal = f.explains(second(f.tryLoad(engine.LoadOptions{})), "payload", "expr") })
		expr := exprIn.FindString(refusal.Hint)
		f.expect(expr != "", "the hint %q has no expression", refusal.Hint)
		f.table.Columns = []engine.Column{{Name: "id"}, {Name: "payload", Expr: strings.ReplaceAll(expr, `\"`, `"`)}}
		f.loads(changes{insert: 2})
	})
}

var exprIn = regexp.MustCompile(`CAST\(.*\)`)

func TestAValueWithNoCounterpartFailsByName(t *testing.T) {
	eachForeign(t, map[string]foreign{
		"not_a_number":    {engine.Postgres, notPostgres, "float8", "NaN"},
		"infinite_time":   {engine.Postgres, []engine.Driver{engine.SQLServer}, "timestamp", "infinity"},
		"year_10000":      {engine.Postgres, []engine.Driver{engine.SQLServer}, "date", "10000-01-01"},
		"text_in_integer": {engine.SQLite, servers, "INTEGER", "seven"},
		"text_in_date":    {engine.SQLite, servers, "TIMESTAMP", "yesterday"},
		"extra_decimals":  {engine.SQLite, servers, "DECIMAL(12,2)", 1.005},
		"broken_utf8":     {engine.SQLite, servers, "TEXT", testdb.Raw("CAST(x'ff' AS TEXT)")},
		"nul_character":   {engine.SQLite, []engine.Driver{engine.Postgres}, "TEXT", testdb.Raw("'a' || char(0)")},
	}, func(f *fixture) {
		if f.src.Driver == engine.SQLite {
			// Beside a value that fits, the other is a stray and not the column's habit.
			f.src.Exec("UPDATE src SET payload = iif((SELECT type FROM pragma_table_info('src') WHERE name = 'payload') = 'TIMESTAMP', modified, 1) WHERE id = 1")
		}
		f.refuses("payload", "4711")
		equal(f, "the target is left behind", f.dst.Driver != engine.SQLServer && slices.Contains(f.dst.Tables(), "dst"), false)
	})
}
