package testdb

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"

	_ "github.com/microsoft/go-mssqldb" // registers "sqlserver"

	"tidemark/engine"
)

const tsqlVariable = "TIDEMARK_TEST_MSSQL"

type tsqlServer struct {
	sql       *sql.DB
	babelfish bool
	// holders has the names of the tests that have the server to themselves.
	holders sync.Map
}

var connectTSQL = sync.OnceValues(func() (*tsqlServer, error) {
	address, err := url.Parse(os.Getenv(tsqlVariable))
	if err != nil || address.Scheme != "sqlserver" {
		return nil, errors.New(tsqlVariable + " must be a URL such as sqlserver://user:password@host:1433?database=name")
	}
	query := address.Query()
	query.Set("app name", application)
	address.RawQuery = query.Encode()
	handle, err := sql.Open("sqlserver", address.String())
	if err != nil {
		return nil, err
	}
	handle.SetMaxIdleConns(8)
	var version string
	err = handle.QueryRow("SELECT @@VERSION").Scan(&version)
	return &tsqlServer{sql: handle, babelfish: strings.Contains(version, "Babelfish")}, err
})

func requireTSQL(t testing.TB) {
	t.Helper()
	if os.Getenv(tsqlVariable) == "" {
		t.Skip(tsqlVariable + " names no T-SQL server")
	}
}

func newTSQL(t testing.TB, driver engine.Driver) *DB {
	t.Helper()
	requireTSQL(t)
	server, err := connectTSQL()
	check(t, err)
	if !server.babelfish {
		server.reserve(t)
	}
	db := &DB{
		Driver:     driver,
		Connection: engine.Connection{Driver: driver, URL: os.Getenv(tsqlVariable)},
		SQL:        server.sql,
		Schema:     uniqueName("test"),
		Babelfish:  server.babelfish,
		t:          t,
	}
	db.locks = db.Int("SELECT COUNT(*) FROM sys.databases WHERE name = DB_NAME() AND is_read_committed_snapshot_on = 0 AND snapshot_isolation_state <> 1") > 0
	db.Exec("CREATE SCHEMA " + db.Schema)
	t.Cleanup(db.dropTSQLSchema)
	return db
}

// reserve keeps other tests, of any package, off the server until t ends. They share one database,
// where their transactions would hold t's watermarks back. Babelfish shows no transactions.
func (s *tsqlServer) reserve(t testing.TB) {
	t.Helper()
	name := ""
	for part := range strings.SplitSeq(t.Name(), "/") {
		name += part + "/"
		if _, held := s.holders.Load(name); held {
			return
		}
	}
	const lock = "@Resource = 'tidemark tests', @LockOwner = 'Session'"
	session, err := s.sql.Conn(context.Background())
	check(t, err)
	_, err = session.ExecContext(context.Background(), "EXEC sp_getapplock "+lock+", @LockMode = 'Exclusive', @LockTimeout = -1")
	check(t, err)
	s.holders.Store(name, true)
	t.Cleanup(func() {
		s.holders.Delete(name)
		_, err := session.ExecContext(context.Background(), "EXEC sp_releaseapplock "+lock)
		check(t, errors.Join(err, session.Close()))
	})
}

func (db *DB) dropTSQLSchema() {
	kinds := map[string]string{"P": "PROCEDURE", "V": "VIEW", "U": "TABLE"}
	// Newer objects go first, since they may refer to older ones.
	objects := db.Rows(`SELECT RTRIM(type), name FROM sys.objects WHERE schema_id = SCHEMA_ID(?) AND type IN ('P', 'V', 'U')
		ORDER BY CASE type WHEN 'U' THEN 1 ELSE 0 END, create_date DESC, object_id DESC`, db.Schema)
	var drops []string
	for _, object := range objects {
		drops = append(drops, "DROP "+kinds[object[0]]+" "+db.Table(object[1]))
	}
	_, err := db.SQL.Exec(strings.Join(append(drops, "DROP SCHEMA "+db.Schema), ";\n"))
	check(db.t, err)
}

func (db *DB) createTSQLLogin(login, password string) {
	db.t.Helper()
	db.Exec("CREATE LOGIN " + login + " WITH PASSWORD = '" + password + "'")
	db.Exec("CREATE USER " + login + " FOR LOGIN " + login)
	db.t.Cleanup(func() {
		db.Exec("DROP USER " + login)
		// The server refuses while it is still closing the login's sessions.
		db.Eventually("the login can be dropped", func() bool {
			_, err := db.SQL.Exec("DROP LOGIN " + login)
			return err == nil
		})
	})
}
