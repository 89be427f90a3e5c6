package testdb

import (
	"database/sql"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib" // registers "pgx"

	"tidemark/engine"
)

var (
	durablePostgres = &postgres{}
	fastPostgres    = &postgres{settings: []string{
		"fsync = off", "synchronous_commit = off", "full_page_writes = off", "autovacuum = off",
		"wal_level = minimal", "max_wal_senders = 0", "max_connections = 300", "shared_buffers = 32MB",
	}}

	errNoPostgres = errors.New("PostgreSQL's server programs are not installed")
)

// postgres is a throwaway server on loopback.
type postgres struct {
	settings []string

	once     sync.Once
	err      error
	cluster  *cluster
	port     int
	password string
	admin    *sql.DB

	mu     sync.Mutex
	spares []string
}

// newDB gives the test a whole database, since any open transaction in one holds its watermarks back.
func (p *postgres) newDB(t testing.TB) *DB {
	t.Helper()
	p.once.Do(func() { p.err = p.start() })
	if errors.Is(p.err, errNoPostgres) && os.Getenv("TIDEMARK_TEST_REQUIRE_POSTGRES") == "" {
		t.Skip(p.err)
	}
	check(t, p.err)
	name, reused := p.takeSpare()
	if !reused {
		name = uniqueName("test")
		_, err := p.admin.Exec("CREATE DATABASE " + name)
		check(t, err)
	}
	t.Cleanup(func() { check(t, p.recycle(name)) })
	db := &DB{
		Driver:     engine.Postgres,
		Connection: engine.Connection{Driver: engine.Postgres, URL: p.url(name)},
		SQL:        open(t, "pgx", p.url(name)+"&default_query_exec_mode=exec&application_name="+application),
		Schema:     "dw",
		t:          t,
	}
	db.Exec("CREATE SCHEMA " + db.Schema)
	return db
}

func (p *postgres) takeSpare() (name string, found bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.spares) == 0 {
		return "", false
	}
	name, p.spares = p.spares[0], p.spares[1:]
	return name, true
}

// emptyDatabase ends other sessions, and then undoes whatever a test may have done to its database.
const emptyDatabase = `DO $$ DECLARE name text; BEGIN
	LOOP
		PERFORM pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid();
		EXIT WHEN NOT FOUND;
		PERFORM pg_sleep(0.001), pg_stat_clear_snapshot();
	END LOOP;
	FOR name IN SELECT nspname FROM pg_namespace WHERE nspname !~ '^(pg_|information_schema$)' LOOP
		EXECUTE format('DROP SCHEMA %I CASCADE', name);
	END LOOP;
	CREATE SCHEMA public AUTHORIZATION pg_database_owner;
	GRANT USAGE ON SCHEMA public TO PUBLIC;
	EXECUTE format('GRANT CONNECT, TEMPORARY ON DATABASE %I TO PUBLIC', current_database());
END $$`

// recycle keeps a database for a later test, since emptying one is far quicker than creating one.
func (p *postgres) recycle(name string) error {
	if _, err := p.admin.Exec("ALTER DATABASE " + name + " RESET ALL; ALTER DATABASE " + name + " ALLOW_CONNECTIONS true"); err != nil {
		return err
	}
	session, err := sql.Open("pgx", p.url(name))
	if err != nil {
		return err
	}
	defer session.Close()
	if _, err := session.Exec(emptyDatabase); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.spares = append(p.spares, name)
	return nil
}

func (p *postgres) url(database string) string {
	return fmt.Sprintf("postgres://postgres:%s@127.0.0.1:%d/%s?sslmode=disable", p.password, p.port, database)
}

func (p *postgres) start() error {
	bin, err := postgresPrograms()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "tidemark-postgres-")
	if err != nil {
		return err
	}
	if p.cluster, err = newCluster(bin, dir); err != nil {
		return errors.Join(err, os.RemoveAll(dir))
	}
	if err := p.initialise(); err != nil {
		return err
	}
	// Another process may take the port between its choice and the server's start.
	for range 3 {
		if err = p.listen(); err == nil {
			p.admin, err = sql.Open("pgx", p.url("postgres")+"&application_name="+application)
			break
		}
	}
	return err
}

func (p *postgres) initialise() error {
	p.password = newPassword()
	passwordFile := filepath.Join(p.cluster.dir, "password")
	// The folder is private; the server's user has to be able to read the file.
	if err := errors.Join(os.WriteFile(passwordFile, []byte(p.password), 0o644), os.Chmod(passwordFile, 0o644)); err != nil {
		return err
	}
	err := p.cluster.run("initdb", "--username=postgres", "--pwfile="+passwordFile, "--auth=scram-sha-256",
		"--encoding=UTF8", "--locale=C", "--no-sync")
	if err != nil {
		return err
	}
	settings := append([]string{"listen_addresses = '127.0.0.1'", "unix_socket_directories = ''", "timezone = 'UTC'"}, p.settings...)
	return os.WriteFile(filepath.Join(p.cluster.data(), "postgresql.auto.conf"), []byte(strings.Join(settings, "\n")+"\n"), 0o600)
}

func (p *postgres) listen() error {
	probe, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return err
	}
	p.port = probe.Addr().(*net.TCPAddr).Port
	probe.Close()
	return p.cluster.run("pg_ctl", "start", "--wait", "--log="+p.cluster.log(), "--options=-p "+strconv.Itoa(p.port))
}

func (p *postgres) stop() {
	if p.admin != nil {
		p.admin.Close()
	}
	if p.cluster != nil {
		p.cluster.remove()
	}
}
