// Package testdb gives a test a fresh database of each kind, and a portable way to fill and read it.
//
// SQLite is always there. PostgreSQL is a throwaway server, started on first use where its programs
// are installed; TIDEMARK_TEST_REQUIRE_POSTGRES turns their absence from a skip into a failure.
// T-SQL tests use the server whose sqlserver:// URL is in TIDEMARK_TEST_MSSQL.
package testdb

import (
	"crypto/rand"
	"database/sql"
	"flag"
	"log"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	_ "github.com/ncruces/go-sqlite3/driver" // registers "sqlite3"

	"tidemark/engine"
)

// application names the tests' own sessions, which the engine must see as other people's.
const application = "testdb"

// leastParallel is the number of tests that run at once on a machine with few cores.
const leastParallel = 6

// DB is a database that belongs to one test and is removed after it. Its methods fail that test.
type DB struct {
	Driver engine.Driver
	// Connection is a login that may do anything: a Path on SQLite, and a URL elsewhere.
	Connection engine.Connection
	// SQL is for the test's own statements. Later tests use it too, so do not close or tune it.
	SQL *sql.DB
	// Schema holds the test's tables and the engine's state. It is empty on SQLite.
	Schema string
	// Babelfish is set when that server stands in for SQL Server.
	Babelfish bool
	// locks is set for a T-SQL database without row versioning of either kind.
	locks bool

	t testing.TB
}

// Drivers lists the kinds of database that tests run on.
func Drivers() []engine.Driver {
	return []engine.Driver{engine.SQLite, engine.Postgres, engine.SQLServer}
}

// Main runs a package's tests and then stops the servers that they started. Call it from TestMain.
func Main(m *testing.M) {
	// A test spends much of its time waiting for a server, so one for each core leaves cores idle. A
	// T-SQL server is not the tests' own to crowd. The command line is parsed later, and overrides this.
	if os.Getenv(tsqlVariable) == "" {
		if err := flag.Set("test.parallel", strconv.Itoa(max(runtime.GOMAXPROCS(0), leastParallel))); err != nil {
			log.Fatal(err)
		}
	}
	defer fastPostgres.stop()
	defer durablePostgres.stop()
	m.Run()
}

// New makes an empty database, or skips the test if there is no server of that kind.
func New(t testing.TB, driver engine.Driver) *DB {
	t.Helper()
	switch driver {
	case engine.SQLite:
		return newSQLite(t, false)
	case engine.Postgres:
		return fastPostgres.newDB(t)
	default:
		return newTSQL(t, driver)
	}
}

// NewPair makes two databases, or skips the test before it has made either.
func NewPair(t testing.TB, from, to engine.Driver) (source, target *DB) {
	t.Helper()
	if to == engine.SQLServer {
		requireTSQL(t)
	}
	return New(t, from), New(t, to)
}

// NewDurable is New for benchmarks: the files are on disk, and PostgreSQL keeps its default settings.
func NewDurable(t testing.TB, driver engine.Driver) *DB {
	t.Helper()
	switch driver {
	case engine.SQLite:
		return newSQLite(t, true)
	case engine.Postgres:
		return durablePostgres.newDB(t)
	default:
		return newTSQL(t, driver)
	}
}

// Each runs a parallel subtest on each kind of database.
func Each(t *testing.T, test func(t *testing.T, db *DB)) {
	for _, driver := range Drivers() {
		t.Run(string(driver), func(t *testing.T) {
			t.Parallel()
			test(t, New(t, driver))
		})
	}
}

// EachPair runs a parallel subtest on each pair of kinds, with two separate databases.
func EachPair(t *testing.T, test func(t *testing.T, source, target *DB)) {
	for _, from := range Drivers() {
		for _, to := range Drivers() {
			t.Run(string(from+"_to_"+to), func(t *testing.T) {
				t.Parallel()
				source, target := NewPair(t, from, to)
				test(t, source, target)
			})
		}
	}
}

// For returns the same database with methods that fail t, which is usually a subtest.
func (db *DB) For(t testing.TB) *DB {
	same := *db
	same.t = t
	return &same
}

// Profile loads the tables into this database, with the engine's state in its Schema.
func (db *DB) Profile(tables ...engine.Table) engine.Profile {
	return engine.Profile{Name: "test", Connection: db.Connection, StateSchema: db.Schema, Tables: tables}
}

// URL is what another process needs to connect: a URL with its password, or SQLite's path.
func (db *DB) URL() string {
	return db.Connection.URL + db.Connection.Path
}

// Reader makes a login that can read every table, present or future, and write none.
// SQLite has no logins, so there it opens the file for reading only.
func (db *DB) Reader() engine.Connection {
	db.t.Helper()
	if db.Driver == engine.SQLite {
		return engine.Connection{Driver: db.Driver, Path: "file:" + filepath.ToSlash(db.Connection.Path) + "?mode=ro"}
	}
	login, connection := db.Login()
	if db.Driver == engine.Postgres {
		db.Exec("GRANT pg_read_all_data TO " + login)
	} else {
		db.Exec("GRANT SELECT ON SCHEMA::" + db.Schema + " TO " + login)
		db.t.Cleanup(func() { db.Exec("REVOKE SELECT ON SCHEMA::" + db.Schema + " FROM " + login) })
	}
	return connection
}

// Login makes a login on a server, which can connect and has been granted nothing.
func (db *DB) Login() (name string, connection engine.Connection) {
	db.t.Helper()
	name, password := uniqueName("login"), newPassword()
	if db.Driver == engine.Postgres {
		db.Exec("CREATE ROLE "+name+" LOGIN PASSWORD ?", password)
	} else {
		db.createTSQLLogin(name, password)
	}
	address, err := url.Parse(db.Connection.URL)
	check(db.t, err)
	address.User = url.UserPassword(name, password)
	return name, engine.Connection{Driver: db.Driver, URL: address.String()}
}

// SkipIfReadsLock skips a case that reads past an open write.
func (db *DB) SkipIfReadsLock() {
	db.t.Helper()
	if db.locks {
		db.t.Skip("without row versioning, the read waits for the write")
	}
}

// SkipOnBabelfish skips a case that only SQL Server itself can show.
func (db *DB) SkipOnBabelfish(reason string) {
	db.t.Helper()
	if db.Babelfish {
		db.t.Skip("Babelfish cannot show this: " + reason)
	}
}

// parentFolder is where databases go. In memory, a commit does not wait for the disk.
func parentFolder(durable bool) string {
	if folder, found := memoryFolder(); found && !durable {
		return folder
	}
	return os.TempDir()
}

func newSQLite(t testing.TB, durable bool) *DB {
	t.Helper()
	folder, err := os.MkdirTemp(parentFolder(durable), "tidemark-sqlite-")
	check(t, err)
	t.Cleanup(func() { check(t, os.RemoveAll(folder)) })
	path := filepath.Join(folder, "test.db")
	const settings = "_pragma=busy_timeout(30000)&_pragma=synchronous(off)&_txlock=immediate"
	return &DB{
		Driver:     engine.SQLite,
		Connection: engine.Connection{Driver: engine.SQLite, Path: path},
		SQL:        open(t, "sqlite3", "file:"+(&url.URL{Path: filepath.ToSlash(path)}).EscapedPath()+"?"+settings),
		t:          t,
	}
}

func open(t testing.TB, driver, address string) *sql.DB {
	t.Helper()
	handle, err := sql.Open(driver, address)
	check(t, err)
	t.Cleanup(func() { handle.Close() })
	check(t, handle.Ping())
	return handle
}

func uniqueName(prefix string) string {
	return prefix + "_" + strings.ToLower(rand.Text()[:10])
}

// newPassword meets SQL Server's password policy.
func newPassword() string { return "Pw1_" + rand.Text() }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
