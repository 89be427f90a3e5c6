package contract

import (
	"fmt"
	"reflect"
	"testing"
	"time"

	"tidemark/engine"
	"tidemark/engine/internal/test/testdb"
)

func TestMain(m *testing.M) {
	// The servers keep UTC, so any use of the client's zone moves a time by most of a day.
	time.Local = time.FixedZone("client", -11*60*60)
	testdb.Main(m)
}

// sales are the columns of the usual source.
const sales = "id {:bigint}, customer {:text}, total {:decimal}, modified {:timestamp}"

// fixture is one registered table, which loads {src} into {dst}. A test may change table and
// profile at any time.
type fixture struct {
	*testing.T
	// src and dst are the same unless the load crosses databases.
	src, dst *testdb.DB
	table    engine.Table
	// profile's Tables are registered beside table.
	profile engine.Profile
	// keyed and indexed give the source a primary key, and an index on its watermark column.
	keyed, indexed bool

	opened     *engine.Engine
	openedWith engine.Profile
}

func newFixture(t *testing.T, src, dst *testdb.DB) *fixture {
	f := &fixture{T: t, src: src, dst: dst, profile: dst.Profile(), keyed: true, indexed: true}
	f.table = engine.Table{Name: "sales", Source: src.Name("src"), Target: dst.Name("dst"), Key: []string{"id"}, Watermark: "modified"}
	if f.across() {
		f.table.From = "origin"
		f.profile.Sources = []engine.Source{{Name: f.table.From, Connection: src.Connection}}
	}
	return f
}

// on runs a test within one kind of database.
func on(t *testing.T, driver engine.Driver, test func(*fixture)) {
	t.Parallel()
	db := testdb.New(t, driver)
	test(newFixture(t, db, db))
}

// onEach runs a test within each kind of database.
func onEach(t *testing.T, test func(*fixture)) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, db *testdb.DB) { test(newFixture(t, db, db)) })
}

// everywhere runs a test within each kind of database, and between each pair.
func everywhere(t *testing.T, test func(*fixture)) {
	where(t, func(_, _ engine.Driver) bool { return true }, test)
}

// where is everywhere for a case that exists only for some kinds of source or target.
func where(t *testing.T, applies func(source, target engine.Driver) bool, test func(*fixture)) {
	t.Parallel()
	for _, from := range testdb.Drivers() {
		if applies(from, from) {
			t.Run(string(from), func(t *testing.T) { on(t, from, test) })
		}
		for _, to := range testdb.Drivers() {
			if applies(from, to) {
				t.Run(string(from+"_to_"+to), func(t *testing.T) {
					t.Parallel()
					src, dst := testdb.NewPair(t, from, to)
					test(newFixture(t, src, dst))
				})
			}
		}
	}
}

func from(driver engine.Driver) func(source, target engine.Driver) bool {
	return func(source, _ engine.Driver) bool { return source == driver }
}

func into(driver engine.Driver) func(source, target engine.Driver) bool {
	return func(_, target engine.Driver) bool { return target == driver }
}

func within(driver engine.Driver) func(source, target engine.Driver) bool {
	return func(source, target engine.Driver) bool { return source == driver && target == driver }
}

func fromServer(source, _ engine.Driver) bool { return source != engine.SQLite }

func intoServer(_, target engine.Driver) bool { return target != engine.SQLite }

// inEveryShape runs a test everywhere, in each of the set-ups that lead a load down another path.
// These tests are the suite's core, and also run behind a connection pooler.
func inEveryShape(t *testing.T, test func(*fixture)) {
	t.Parallel()
	behindPoolers(t, func(f *fixture) {
		f.table.BatchRows = 3
		test(f)
	})
	for name, shape := range map[string]func(*fixture){
		"one_range":      func(*fixture) {},
		"indexed_ranges": func(f *fixture) { f.table.BatchRows, f.table.Strategy = 3, engine.UpdateInsert },
		"heap_ranges":    func(f *fixture) { f.table.BatchRows, f.keyed, f.indexed = 3, false, false },
	} {
		t.Run(name, func(t *testing.T) {
			everywhere(t, func(f *fixture) {
				shape(f)
				test(f)
			})
		})
	}
}

// cases runs named variations one after another, each on fresh databases of the same kinds.
func cases[C any](f *fixture, variations map[string]C, test func(*fixture, C)) {
	for name, variation := range variations {
		f.Run(name, func(t *testing.T) {
			src := testdb.New(t, f.src.Driver)
			dst := src
			if f.across() {
				dst = testdb.New(t, f.dst.Driver)
			}
			test(newFixture(t, src, dst), variation)
		})
	}
}

var strategies = map[string]engine.Strategy{"merge": engine.Merge, "update_insert": engine.UpdateInsert}

func (f *fixture) across() bool { return f.src != f.dst }

// engine is opened anew whenever the configuration has changed.
func (f *fixture) engine() *engine.Engine {
	f.Helper()
	if profile := f.configuration(); !reflect.DeepEqual(profile, f.openedWith) {
		if f.opened != nil {
			f.ok(f.opened.Close())
		}
		f.opened, f.openedWith = f.newEngine(), profile
	}
	return f.opened
}

// newEngine opens a second engine with the same configuration, as another process would have.
func (f *fixture) newEngine() *engine.Engine {
	f.Helper()
	e, err := engine.Open(f.configuration(), engine.Options{})
	f.ok(err)
	f.Cleanup(func() { e.Close() })
	return e
}

func (f *fixture) configuration() engine.Profile {
	profile := f.profile
	profile.Tables = append([]engine.Table{f.table}, profile.Tables...)
	return profile
}

// sibling is a fixture for another table of the same source and profile.
func (f *fixture) sibling(name, target string) *fixture {
	other := newFixture(f.T, f.src, f.dst)
	other.profile = f.profile
	other.table.Name, other.table.Target = name, f.dst.Name(target)
	return other
}

// source creates {src}.
func (f *fixture) source(columns string) {
	f.Helper()
	if f.keyed {
		columns += ", PRIMARY KEY (" + commas(f.table.Key) + ")"
	}
	f.src.Exec("CREATE TABLE {src} (" + columns + ")")
	if f.indexed {
		f.src.Exec("CREATE INDEX src_by_watermark ON {src} (" + f.table.Watermark + ")")
	}
}

// target creates {dst}, for a test that does not leave that to the first load.
func (f *fixture) target(columns string) {
	f.Helper()
	f.dst.Exec("CREATE TABLE {dst} (" + columns + ")")
}

// seed creates the usual source with sales 1 to n, each modified on the day of its number.
func (f *fixture) seed(n int) {
	f.Helper()
	f.source(sales)
	f.addDaily(1, n)
}

// loaded is seed and a first load.
func (f *fixture) loaded(n int) {
	f.Helper()
	f.seed(n)
	f.load()
}

type row = []any

func sale(id int, modified any) row {
	return row{id, fmt.Sprint("João ", id), float64(id%1000) + 0.5, modified}
}

func day(n int) time.Time { return time.Date(2025, time.January, n, 10, 0, 0, 0, time.UTC) }

// typed is a time as a person would enter it.
func typed(at time.Time) string { return at.Format(testdb.TimeLayout) }

func (f *fixture) add(rows ...row) {
	f.Helper()
	f.src.Insert("src", rows...)
}

func (f *fixture) addDaily(first, last int) {
	f.Helper()
	f.addEach(first, last, func(id int) any { return day(id) })
}

func (f *fixture) addAt(first, last int, modified any) {
	f.Helper()
	f.addEach(first, last, func(int) any { return modified })
}

func (f *fixture) addEach(first, last int, modified func(id int) any) {
	f.Helper()
	var rows []row
	for id := first; id <= last; id++ {
		rows = append(rows, sale(id, modified(id)))
	}
	f.add(rows...)
}

// edit changes a sale as a well-behaved application would.
func (f *fixture) edit(id int, customer, modified any) {
	f.Helper()
	f.src.Exec("UPDATE {src} SET customer = ?, modified = ? WHERE id = ?", customer, modified, id)
}

// caseSensitiveText is a text type that tells any two strings apart; caseInsensitiveText ignores letter case.
func caseSensitiveText(db *testdb.DB) string {
	return db.Pick("TEXT", "text", "nvarchar(50) COLLATE Latin1_General_BIN2")
}

func caseInsensitiveText(db *testdb.DB) string {
	if db.Driver == engine.Postgres {
		db.Exec("CREATE COLLATION IF NOT EXISTS {case_insensitive} (provider = icu, locale = 'und-u-ks-level2', deterministic = false)")
	}
	return db.Pick("TEXT COLLATE NOCASE", "text COLLATE {case_insensitive}", "nvarchar(50) COLLATE Latin1_General_CI_AS")
}
