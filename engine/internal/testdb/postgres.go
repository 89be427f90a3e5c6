package testdb

import (
	"database/sql"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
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
}

// newDB makes a whole database, since any open transaction in one holds its watermarks back.
func (p *postgres) newDB(t testing.TB) *DB {
	t.Helper()
	p.once.Do(func() { p.err = p.start() })
	if errors.Is(p.err, errNoPostgres) && os.Getenv("TIDEMARK_TEST_REQUIRE_POSTGRES") == "" {
		t.Skip(p.err)
	}
	check(t, p.err)
	name := uniqueName("test")
	_, err := p.admin.Exec("CREATE DATABASE " + name)
	check(t, err)
	t.Cleanup(func() {
		_, err := p.admin.Exec("DROP DATABASE " + name + " WITH (FORCE)")
		check(t, err)
	})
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

// postgresPrograms finds the folder that holds initdb: on PATH, or else the newest installed version.
func postgresPrograms() (string, error) {
	if initdb, err := exec.LookPath("initdb"); err == nil {
		initdb, err = filepath.EvalSymlinks(initdb)
		return filepath.Dir(initdb), err
	}
	for _, pattern := range []string{
		"/usr/lib/postgresql/[1-9][0-9]/bin/initdb",
		"/usr/pgsql-[1-9][0-9]/bin/initdb",
		"/opt/homebrew/opt/postgresql*/bin/initdb",
		"/usr/local/opt/postgresql*/bin/initdb",
		"/home/linuxbrew/.linuxbrew/opt/postgresql*/bin/initdb",
		`C:\Program Files\PostgreSQL\[1-9][0-9]\bin\initdb.exe`,
	} {
		if found, _ := filepath.Glob(pattern); len(found) > 0 {
			return filepath.Dir(slices.Max(found)), nil
		}
	}
	return "", errNoPostgres
}

// cluster is a server's folder, and the programs that work on it.
type cluster struct {
	bin, dir string
	system
}

func (c *cluster) data() string { return filepath.Join(c.dir, "data") }

func (c *cluster) log() string { return filepath.Join(c.dir, "server.log") }

func (c *cluster) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = c.dir
	cmd.Env = append(cmd.Environ(), "PGDATA="+c.data(), "LC_ALL=C")
	cmd.SysProcAttr = c.attributes
	return cmd
}

// run collects output in a file, since a server that inherited a pipe would keep it open.
func (c *cluster) run(program string, args ...string) error {
	output, err := os.Create(filepath.Join(c.dir, program+".out"))
	if err != nil {
		return err
	}
	defer output.Close()
	cmd := c.command(filepath.Join(c.bin, program), args...)
	cmd.Stdout, cmd.Stderr = output, output
	if err := cmd.Run(); err != nil {
		said, _ := os.ReadFile(output.Name())
		logged, _ := os.ReadFile(c.log())
		return fmt.Errorf("%s: %w\n%s%s", program, err, said, logged)
	}
	return nil
}
