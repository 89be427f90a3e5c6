package testdb

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"tidemark/engine"
)

// The modes of PgBouncer: how long a client keeps a session of the server.
const (
	SessionPooling     = "session"
	TransactionPooling = "transaction"
	StatementPooling   = "statement"
)

// poolerScript ends PgBouncer when its input closes, which happens however the test binary ends.
const poolerScript = `"$1" "$2" & read _; kill -9 $!; wait`

const poolerConfig = `[databases]
* = host=127.0.0.1 port=%s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = plain
auth_file = %s
pool_mode = %s
default_pool_size = %d
server_round_robin = 1
`

// Pooled starts PgBouncer on loopback in front of a PostgreSQL database, and gives a connection
// through it. Until the test ends, another client of the pool checks that it is never handed a
// session with a setting, a lock or a temporary table left on it.
func (db *DB) Pooled(mode string, size int) engine.Connection {
	db.t.Helper()
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		program, err = exec.LookPath("/usr/sbin/pgbouncer")
	}
	if err != nil && os.Getenv("TIDEMARK_TEST_REQUIRE_POSTGRES") == "" {
		db.t.Skip("PgBouncer is not installed")
	}
	check(db.t, err)
	address, err := url.Parse(db.Connection.URL)
	check(db.t, err)
	port, err := freePort()
	check(db.t, err)

	// The server's folder is private, and its user has to be able to read these files.
	base := filepath.Join(fastPostgres.cluster.dir, uniqueName("pooler"))
	for path, text := range map[string]string{
		base + ".users": fmt.Sprintf("%q %q\n", address.User.Username(), fastPostgres.password),
		base + ".ini":   fmt.Sprintf(poolerConfig, address.Port(), port, base+".users", mode, size),
	} {
		check(db.t, os.WriteFile(path, []byte(text), 0o644))
		check(db.t, os.Chmod(path, 0o644))
	}
	pooler := fastPostgres.cluster.command("/bin/sh", "-c", poolerScript, "pooler", program, base+".ini")
	lifeline, err := pooler.StdinPipe()
	check(db.t, err)
	check(db.t, pooler.Start())
	db.t.Cleanup(func() {
		lifeline.Close()
		_ = pooler.Wait()
	})

	address.Host = net.JoinHostPort("127.0.0.1", fmt.Sprint(port))
	db.watchPool(address.String())
	return engine.Connection{Driver: engine.Postgres, URL: address.String()}
}

// leftovers lists what a session has that a new one lacks.
const leftovers = `SELECT concat_ws(', ',
	(SELECT string_agg(name || ' = ' || setting, ', ') FROM pg_settings WHERE source = 'session' AND setting <> reset_val),
	(SELECT 'a lock' FROM pg_locks WHERE pid = pg_backend_pid() AND locktype = 'advisory' LIMIT 1),
	(SELECT 'a temporary table' FROM pg_class WHERE relnamespace = pg_my_temp_schema() LIMIT 1))`

func (db *DB) watchPool(address string) {
	db.t.Helper()
	var client *pgconn.PgConn
	db.Eventually("PgBouncer answers", func() bool {
		client, _ = pgconn.Connect(context.Background(), address) // It is tried until it works.
		return client != nil
	})
	look := func() {
		results, err := client.Exec(context.Background(), leftovers).ReadAll()
		if err != nil {
			db.t.Errorf("another client of the pool failed: %v", err)
		} else if left := results[0].Rows[0][0]; len(left) > 0 {
			db.t.Errorf("another client of the pool got a session with %s", left)
		}
	}
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for ended := db.t.Context(); ended.Err() == nil && !db.t.Failed(); time.Sleep(15 * time.Millisecond) {
			look()
		}
	})
	db.t.Cleanup(func() {
		watcher.Wait()
		look()
		client.Close(context.Background())
	})
}

func freePort() (int, error) {
	probe, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return 0, err
	}
	return probe.Addr().(*net.TCPAddr).Port, probe.Close()
}
