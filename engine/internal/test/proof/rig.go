// Package proof shows that no row is lost: against a model, under signals, among racing processes
// and beside live writers. The engine's own tests, which break its connections, share the Rig.
//
// The tests are seeded and quick. Setting TIDEMARK_TEST_LONG runs many more cases.
package proof

import (
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"

	"tidemark/engine"
	"tidemark/engine/internal/config"
	"tidemark/engine/internal/test/testdb"
)

// Long reports whether the longer mode was asked for.
func Long() bool { return os.Getenv("TIDEMARK_TEST_LONG") != "" }

// Effort picks a number by the mode.
func Effort(quick, long int) int {
	if Long() {
		return long
	}
	return quick
}

// SeedProperties sets how many cases a property test tries, and fixes them. The command line is parsed later, and overrides this.
func SeedProperties(cases int) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": fmt.Sprint(cases), "rapid.steps": "40", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			log.Fatal(err)
		}
	}
}

// Route is the kinds of database that a load joins. Without From, it stays in one database.
type Route struct{ From, To engine.Driver }

// Within lists the routes that stay in one database.
func Within() []Route {
	return []Route{{To: engine.SQLite}, {To: engine.Postgres}, {To: engine.SQLServer}}
}

// Across lists a route for each way in which rows cross: attached, raw, and by each bulk protocol.
func Across() []Route {
	return []Route{
		{engine.SQLite, engine.SQLite}, {engine.Postgres, engine.Postgres}, {engine.SQLite, engine.Postgres},
		{engine.Postgres, engine.SQLite}, {engine.Postgres, engine.SQLServer}, {engine.SQLServer, engine.SQLite},
	}
}

// Everywhere is Within and Across.
func Everywhere() []Route { return slices.Concat(Within(), Across()) }

func (r Route) String() string {
	if r.From == "" {
		return string(r.To)
	}
	return string(r.From + "_to_" + r.To)
}

// Rig is one registered table, which loads {src} into {dst}. Its methods fail its test.
type Rig struct {
	testing.TB
	Route Route
	// Source is Target unless the route crosses databases.
	Source, Target *testdb.DB
	Table          engine.Table
}

// On runs a parallel subtest on each route, with fresh databases.
func On(t *testing.T, routes []Route, test func(*testing.T, *Rig)) {
	t.Parallel()
	for _, route := range routes {
		t.Run(route.String(), func(t *testing.T) {
			t.Parallel()
			test(t, newRig(t, route))
		})
	}
}

func newRig(t testing.TB, route Route) *Rig {
	r := &Rig{TB: t, Route: route, Table: engine.Table{Name: "sales", Key: []string{"id"}, Watermark: "modified"}}
	if route.From == "" {
		r.Target = testdb.New(t, route.To)
		r.Source = r.Target
	} else {
		r.Source, r.Target = testdb.NewPair(t, route.From, route.To)
		r.Table.From = "origin"
	}
	r.Table.Source, r.Table.Target = r.Source.Name("src"), r.Target.Name("dst")
	return r
}

// For returns a copy of the rig, on the same databases, whose methods fail t.
func (r *Rig) For(t testing.TB) *Rig {
	return &Rig{TB: t, Route: r.Route, Source: r.Source.For(t), Target: r.Target.For(t), Table: r.Table}
}

// ForCase is For within a property test. Failures go to rapid, which then shrinks the case.
func (r *Rig) ForCase(t testing.TB, rt *rapid.T) *Rig { return r.For(oneCase{t, rt}) }

type oneCase struct {
	testing.TB
	rapid *rapid.T
}

func (c oneCase) Fatal(args ...any)                 { c.rapid.Fatal(args...) }
func (c oneCase) Fatalf(format string, args ...any) { c.rapid.Fatalf(format, args...) }
func (c oneCase) Cleanup(f func())                  { c.rapid.Cleanup(f) }

// Check fails the test on an error.
func (r *Rig) Check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// Open gives an engine for the table as it is registered now, and closes it after the test.
func (r *Rig) Open() *engine.Engine {
	r.Helper()
	profile := r.Target.Profile(r.Table)
	if r.Table.From != "" {
		profile.Sources = []engine.Source{{Name: r.Table.From, Connection: r.Source.Connection}}
	}
	e, err := engine.Open(profile, engine.Options{})
	r.Check(err)
	r.Cleanup(func() { e.Close() })
	return e
}

// History is the table's history, newest first.
func (r *Rig) History(e *engine.Engine) []engine.Run {
	r.Helper()
	runs, err := e.History(r.Context(), r.Table.Name, 0)
	r.Check(err)
	return runs
}

// Written lists the tables that a run may create or change.
func (r *Rig) Written() []string {
	return []string{"dst", "stg", config.StateTable, config.RunsTable, config.VersionTable, config.DeleteChecksTable, config.PausesTable, config.RejectsTable, r.journal()}
}

func (r *Rig) journal() string {
	return config.Table{Name: r.Table.Name, Target: r.Table.Target, Journal: time.Hour}.JournalName()
}

// Drop drops those of the target database's tables that exist.
func (r *Rig) Drop(tables ...string) {
	r.Helper()
	for _, table := range tables {
		r.Target.Exec("DROP TABLE IF EXISTS {" + table + "}")
	}
}

// CreateSource makes {src} anew. A keyed one has a primary key, and an index on its watermark.
func (r *Rig) CreateSource(columns string, keyed bool) {
	r.Helper()
	r.Source.Exec("DROP TABLE IF EXISTS {src}")
	if !keyed {
		r.Source.Exec("CREATE TABLE {src} (" + columns + ")")
		return
	}
	r.Source.Exec("CREATE TABLE {src} (" + columns + ", PRIMARY KEY (id))")
	r.Source.Exec("CREATE INDEX src_by_watermark ON {src} (modified)")
}

// Sales are the columns of the usual source.
const Sales = "id {:bigint} NOT NULL, total {:bigint}, modified {:timestamp}"

// Hour is the n-th hour of a year that has passed.
func Hour(n int) time.Time { return time.Date(2025, time.January, 1, n, 0, 0, 0, time.UTC) }

// AddSales adds the sales first to last, each modified in the Hour of its number.
func (r *Rig) AddSales(first, last int) {
	r.Helper()
	var rows [][]any
	for id := first; id <= last; id++ {
		rows = append(rows, []any{id, id * 10, Hour(id)})
	}
	r.Source.Insert("src", rows...)
}

// Snapshot is what the target's database holds, read without the engine.
type Snapshot struct {
	Watermark string
	Rows      [][]string
	// SetAside lists the keys of the rejects. Images counts the rows of the journal.
	SetAside       []string
	Images, Pauses int64
}

// Snapshot reads the stored watermark, and the given columns of the target in the order of its key.
func (r *Rig) Snapshot(columns string) (s Snapshot) {
	r.Helper()
	tables := r.Target.Tables()
	if slices.Contains(tables, "dst") {
		s.Rows = r.Target.Rows("SELECT " + columns + " FROM " + r.current() + " ORDER BY id")
	}
	if slices.Contains(tables, "tidemark_state") {
		s.Watermark = r.Target.Text("SELECT COALESCE(MAX(watermark), '') FROM {tidemark_state}")
	}
	if slices.Contains(tables, config.RejectsTable) {
		s.SetAside = slices.Concat(r.Target.Rows("SELECT row_key FROM {tidemark_rejects} WHERE cleared_by IS NULL ORDER BY row_key")...)
	}
	for table, count := range map[string]*int64{r.journal(): &s.Images, config.PausesTable: &s.Pauses} {
		if slices.Contains(tables, table) {
			*count = r.Target.Int("SELECT COUNT(*) FROM {" + table + "}")
		}
	}
	return s
}

// current is the target without its closed versions.
func (r *Rig) current() string {
	if r.Table.SCD2 != nil {
		return "{dst} WHERE valid_to IS NULL"
	}
	return "{dst}"
}

// Agreement fails unless the target has every sale that its watermark has passed, and that is not set aside.
func (r *Rig) Agreement() Snapshot {
	r.Helper()
	const columns = "id, total"
	s := r.Snapshot(columns)
	if s.Watermark == "" {
		return s
	}
	totals := map[string]string{}
	for _, row := range s.Rows {
		totals[row[0]] = row[1]
	}
	for _, row := range r.Source.Rows("SELECT "+columns+" FROM {src} WHERE modified <= ?", s.Watermark) {
		if totals[row[0]] != row[1] && !slices.Contains(s.SetAside, "id="+row[0]) {
			r.Fatalf("the watermark is %s, but sale %s has the total %q in the target and %s in the source", s.Watermark, row[0], totals[row[0]], row[1])
		}
	}
	return s
}

// InStep fails unless the target equals the source.
func (r *Rig) InStep() {
	r.Helper()
	if diff := testdb.Diff(r.Source, "SELECT id, total, modified FROM {src}", r.Target, "SELECT id, total, modified FROM "+r.current()); diff != "" {
		r.Fatalf("the source (-) and the target (+) differ:\n%s", diff)
	}
}

// Number reads a cell that holds a whole number.
func (r *Rig) Number(cell string) int {
	r.Helper()
	n, err := strconv.Atoi(cell)
	r.Check(err)
	return n
}

// Changes counts what was done to a target.
type Changes struct{ Inserted, Updated, Deleted int64 }

// ChangesOf adds up the counts of runs.
func ChangesOf(runs ...engine.Run) (sum Changes) {
	for _, run := range runs {
		sum.Inserted += run.Inserted
		sum.Updated += run.Updated
		sum.Deleted += run.Deleted
	}
	return sum
}
