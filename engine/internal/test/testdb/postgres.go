package testdb

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"database/sql"
	"encoding/base64"
	"errors"
	"fmt"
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
	durablePostgres = &postgres{durable: true}
	fastPostgres    = &postgres{settings: []string{
		"fsync = off", "synchronous_commit = off", "full_page_writes = off", "autovacuum = off",
		"wal_level = minimal", "max_wal_senders = 0", "max_connections = 300", "shared_buffers = 32MB",
		"max_wal_size = 128MB",
	}}

	errNoPostgres = errors.New("PostgreSQL's server programs are not installed")
)

// postgres is a throwaway server on loopback.
type postgres struct {
	// A durable server is for benchmarks, so it takes none of the shortcuts.
	durable  bool
	settings []string

	once     sync.Once
	err      error
	cluster  *cluster
	port     int
	password string
	admin    *sql.DB

	mu     sync.Mutex
	spares []postgresDatabase
}

// newDB gives the test a whole database, since any open transaction in one holds its watermarks back.
func (p *postgres) newDB(t testing.TB) *DB {
	t.Helper()
	p.once.Do(func() { p.err = p.start() })
	if errors.Is(p.err, errNoPostgres) && os.Getenv("TIDEMARK_TEST_REQUIRE_POSTGRES") == "" {
		t.Skip(p.err)
	}
	check(t, p.err)
	database, err := p.take()
	check(t, err)
	t.Cleanup(func() { check(t, p.recycle(database)) })
	db := &DB{
		Driver:     engine.Postgres,
		Connection: engine.Connection{Driver: engine.Postgres, URL: p.url(database.name)},
		SQL:        database.sql,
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
	dir, err := os.MkdirTemp(parentFolder(p.durable), "tidemark-postgres-")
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
	stored := p.password
	if !p.durable {
		stored = quickVerifier(p.password)
	}
	passwordFile := filepath.Join(p.cluster.dir, "password")
	// The folder is private; the server's user has to be able to read the file.
	if err := errors.Join(os.WriteFile(passwordFile, []byte(stored), 0o644), os.Chmod(passwordFile, 0o644)); err != nil {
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

// quickVerifier is the form in which the server stores a SCRAM password, but with one round of
// hashing where the server would choose 4,096. The client repeats those rounds at every connection.
func quickVerifier(password string) string {
	sign := func(key []byte, message string) []byte {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(message))
		return mac.Sum(nil)
	}
	salt := rand.Text()
	// One round of PBKDF2 signs the salt and the number of the block.
	salted := sign([]byte(password), salt+"\x00\x00\x00\x01")
	storedKey := sha256.Sum256(sign(salted, "Client Key"))
	encode := base64.StdEncoding.EncodeToString
	return fmt.Sprintf("SCRAM-SHA-256$1:%s$%s:%s", encode([]byte(salt)), encode(storedKey[:]), encode(sign(salted, "Server Key")))
}

func (p *postgres) listen() (err error) {
	if p.port, err = freePort(); err != nil {
		return err
	}
	return p.cluster.run("pg_ctl", "start", "--wait", "--log="+p.cluster.log(), "--options=-p "+strconv.Itoa(p.port))
}

func (p *postgres) stop() {
	for _, spare := range p.spares {
		spare.sql.Close()
	}
	if p.admin != nil {
		p.admin.Close()
	}
	if p.cluster != nil {
		p.cluster.remove()
	}
}
