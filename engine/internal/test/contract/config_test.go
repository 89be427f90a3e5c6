package contract

import (
	"fmt"
	"net"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"tidemark/engine"
)

// openAndLoad returns the error from whichever of the two finds the configuration wrong.
func (f *fixture) openAndLoad() error {
	e, err := engine.Open(f.configuration(), engine.Options{})
	if err != nil {
		return err
	}
	defer e.Close()
	return second(e.Load(f.Context(), f.table.Name, engine.LoadOptions{}, nil))
}

func TestAWrongConfigurationIsNamedAndWritesNothing(t *testing.T) {
	mistakes := []struct {
		field, named string
		make         func(*engine.Table)
	}{
		{"source", "nowhere", func(t *engine.Table) { t.Source += "_nowhere" }},
		{"key", "nokey", func(t *engine.Table) { t.Key = []string{"nokey"} }},
		{"key", "key", func(t *engine.Table) { t.Key = nil }},
		{"key", "id", func(t *engine.Table) { t.Columns = []engine.Column{{Name: "customer"}} }},
		{"watermark", "nomark", func(t *engine.Table) { t.Watermark = "nomark" }},
		{"watermark", "picture", func(t *engine.Table) { t.Watermark = "picture" }},
		{"columns", "nocolumn", func(t *engine.Table) { t.Columns = []engine.Column{{Name: "id"}, {Name: "nocolumn"}} }},
		{"lookback", "soon", func(t *engine.Table) { t.Lookback = "soon" }},
		{"lookback", "number of IDs", func(t *engine.Table) { t.Watermark, t.Lookback = "id", "5m" }},
		{"timezone", "Mars/Olympus", func(t *engine.Table) { t.Timezone = "Mars/Olympus" }},
		{"from", "elsewhere", func(t *engine.Table) { t.From = "elsewhere" }},
		{"where", "nofilter", func(t *engine.Table) { t.Where = "nofilter > 0" }},
	}
	everywhere(t, func(f *fixture) {
		f.source("id {:int}, customer {:text}, picture {:binary}, modified {:timestamp}")
		f.add(row{1, "Ana", []byte{1}, day(1)})
		sound := f.table
		f.writesNothing(func() {
			f.rejects(second(f.engine().Load(f.Context(), "unregistered", engine.LoadOptions{}, nil)), "unregistered")
			for _, mistake := range mistakes {
				f.table = sound
				mistake.make(&f.table)
				e := f.rejects(f.openAndLoad(), mistake.named)
				equal(f, "the field at fault in "+e.Message, e.Field, mistake.field)
				f.expect(e.Hint != "", "%q has no hint", e.Message)
			}
		})
	})
}

func TestStagingMayNotNameAnotherTable(t *testing.T) {
	onEach(t, func(f *fixture) {
		f.loaded(2)
		other := f.sibling("other", "copy").table
		other.Source, other.Staging = f.src.Name("feed"), f.dst.Name("stg")
		f.profile.Tables = []engine.Table{other}
		f.writesNothing(func() {
			for _, taken := range []string{"src", "dst", "feed", "copy", "stg", "[DST]", `"Src"`, "tidemark_version"} {
				f.table.Staging = f.dst.Name(taken)
				f.rejects(f.openAndLoad(), "staging")
			}
		})
	})
}

func TestStagingMayNotNameTheSourceInAnotherWay(t *testing.T) {
	on(t, engine.Postgres, func(f *fixture) {
		f.seed(2)
		f.src.Exec("ALTER TABLE {src} SET SCHEMA public")
		f.table.Source, f.table.Staging = "src", "public.src"
		f.rejects(f.openAndLoad(), "staging")
		equal(f, "the source's rows", f.src.Int("SELECT COUNT(*) FROM src"), 2)
	})
}

func TestATableMayNotLoadIntoItself(t *testing.T) {
	onEach(t, func(f *fixture) {
		f.seed(2)
		f.table.Target = f.dst.Name("[SRC]")
		f.writesNothing(func() { f.rejects(f.openAndLoad(), "src") })
	})
}

func TestAChangedWatermarkColumnMeansAFullLoad(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.source(sales + ", created {:timestamp}")
		f.add(append(sale(1, day(20)), day(1)))
		f.load()
		f.add(append(sale(2, day(2)), day(2)))

		f.table.Watermark = "created"
		f.hasHazard(f.plan(), engine.HazardChanged, "watermark")
		f.mentions(f.loads(changes{insert: 1}).Warnings, "watermark")
		f.watermarkAt(day(2))
		equal(f, "warnings of the next load", f.load().Warnings, nil)

		// Nor may an earlier run bring the other column's watermark back.
		if plan, err := f.tryPlanReset(engine.ResetOptions{ToRun: 2}); err == nil {
			equal(f, "the watermark before the change", plan.After, "")
		}
		f.table.Watermark = "id"
		equal(f, "the watermark", f.loads(changes{}).After, "2")
	})
}

func TestAChangedSourceMeansAFullLoad(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.loaded(5)
		f.src.Exec("CREATE TABLE {archive} (" + sales + ")")
		f.src.Insert("archive", sale(10, day(1)), sale(11, day(2)))
		f.table.Source = f.src.Name("archive")
		f.mentions(f.loads(changes{insert: 2}).Warnings, "source")
		f.watermarkAt(day(2))
	})
}

func TestAChangedTargetMeansAFirstLoad(t *testing.T) {
	onEach(t, func(f *fixture) {
		f.loaded(3)
		f.table.Target = f.dst.Name("copy")
		f.mentions(f.loads(changes{insert: 3}).Warnings, "target")
	})
}

func TestAChangedKeyFilterOrColumnOffersTheBackfill(t *testing.T) {
	type edit struct {
		make     func(*engine.Table)
		backfill changes
	}
	edits := map[string]edit{
		"key":   {func(t *engine.Table) { t.Key = []string{"customer"} }, changes{}},
		"where": {func(t *engine.Table) { t.Where = "" }, changes{insert: 1}},
		"columns": {func(t *engine.Table) {
			t.Columns = []engine.Column{{Name: "id"}, {Name: "customer", Expr: "UPPER(customer)"}}
		}, changes{update: 1}},
	}
	onEach(t, func(f *fixture) {
		cases(f, edits, func(f *fixture, e edit) {
			setting := filepath.Base(f.Name())
			if setting == "columns" {
				f.src.SkipOnBabelfish("it types UPPER(customer) as nvarchar(max), so a narrowing warning stays")
			}
			f.table.Where, f.table.Columns = "id > 1", []engine.Column{{Name: "id"}, {Name: "customer"}}
			f.loaded(3)
			e.make(&f.table)
			f.mentions(f.status().Warnings, setting, "reset", "--full")
			f.hasHazard(f.plan(), engine.HazardChanged, setting)
			run := f.load()
			f.mentions(run.Warnings, setting, "reset", "--full")
			equal(f, "rows read", run.Read, 1)

			f.resetFully()
			f.loads(e.backfill)
			equal(f, "warnings of the next load", f.load().Warnings, nil)
		})
	})
}

func TestAnEquivalentConfigurationIsNoChange(t *testing.T) {
	onEach(t, func(f *fixture) {
		f.loaded(3)
		f.table.Source, f.table.Target = f.src.Name("[SRC]"), f.dst.Name(`"Dst"`)
		f.table.Key, f.table.Watermark, f.table.Lookback = []string{"ID"}, "Modified", "1h"
		run := f.load()
		equal(f, "rows read", run.Read, 1)
		equal(f, "the warnings", run.Warnings, nil)
	})
}

const password = "s3cr3t p@ss/w:rd;#"

// keepsTheSecret checks that a connection fails, with a hint and without its password.
func keepsTheSecret(t *testing.T, connection engine.Connection) {
	t.Helper()
	f := &fixture{T: t}
	e, err := engine.Open(engine.Profile{Name: "test", Connection: connection}, engine.Options{})
	if err == nil {
		defer e.Close()
		_, err = e.Ping(t.Context())
	}
	failure := f.explains(err)
	f.expect(failure.Hint != "", "%q has no hint", failure.Message)
	shown := fmt.Sprintf("%s\n%+v\n%+v", connection, failure, failure.Err)
	f.expect(!strings.Contains(shown, "s3cr3t") && !strings.Contains(shown, "w:rd"), "the password shows in %s", shown)
}

func TestARefusedLoginDoesNotShowThePassword(t *testing.T) {
	for _, driver := range []engine.Driver{engine.Postgres, engine.SQLServer} {
		t.Run(string(driver), func(t *testing.T) {
			on(t, driver, func(f *fixture) {
				address, err := url.Parse(f.dst.URL())
				f.ok(err)
				keepsTheSecret(f.T, engine.Connection{Driver: driver, URL: address.String(), User: "stranger", Password: password})
				address.User = url.UserPassword("stranger", password)
				keepsTheSecret(f.T, engine.Connection{Driver: driver, URL: address.String()})
			})
		})
	}
}

func TestABrokenConnectionDoesNotShowThePassword(t *testing.T) {
	t.Parallel()
	server, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	go func() {
		for conn, err := server.Accept(); err == nil; conn, err = server.Accept() {
			conn.Close()
		}
	}()
	port := server.Addr().(*net.TCPAddr).Port
	login := url.UserPassword("etl", password).String() + "@" + server.Addr().String()
	for _, connection := range []engine.Connection{
		{Driver: engine.Postgres, Host: "127.0.0.1", Port: port, User: "etl", Password: password},
		{Driver: engine.Postgres, URL: "postgres://" + login + "/dw"},
		{Driver: engine.Postgres, URL: "postgres://" + login + "/dw?sslmode=%zz"},
		{Driver: engine.Postgres, URL: fmt.Sprintf("host=127.0.0.1 port=%d password='%s' connect_timeout=never", port, password)},
		{Driver: engine.SQLServer, Host: "127.0.0.1", Port: port, User: "etl", Password: password},
		{Driver: engine.SQLServer, URL: "sqlserver://" + login + "?database=dw"},
		{Driver: engine.SQLServer, URL: "sqlserver://" + login + "/%zz"},
		{Driver: engine.SQLServer, URL: fmt.Sprintf(`Server=127.0.0.1,%d;User ID=etl;Password="%s";Encrypt=perhaps`, port, password)},
	} {
		keepsTheSecret(t, connection)
	}
}

func TestALockTimeoutOfWeeksIsTheLongestThatTheDatabaseTakes(t *testing.T) {
	onEach(t, func(f *fixture) {
		f.seed(2)
		f.profile.LockTimeout = 4 * 7 * 24 * time.Hour
		f.mentions([]string{f.plan().Script()}, " 2147483647;")
		equal(f, "the rows inserted", f.load().Inserted, 2)
	})
}
