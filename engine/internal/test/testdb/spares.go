package testdb

import (
	"database/sql"
	"errors"
)

// postgresDatabase passes from one test to the next, since emptying a database is far quicker than
// creating one. Its session goes with it, since a new one must first load the server's catalog.
type postgresDatabase struct {
	name string
	sql  *sql.DB
}

// take returns an empty database that no other test uses.
func (p *postgres) take() (postgresDatabase, error) {
	if spare, found := p.takeSpare(); found {
		return spare, nil
	}
	name := uniqueName("test")
	if _, err := p.admin.Exec("CREATE DATABASE " + name); err != nil {
		return postgresDatabase{}, err
	}
	return p.connect(name)
}

func (p *postgres) connect(name string) (postgresDatabase, error) {
	handle, err := sql.Open("pgx", p.url(name)+"&default_query_exec_mode=exec&application_name="+application)
	return postgresDatabase{name, handle}, err
}

func (p *postgres) takeSpare() (spare postgresDatabase, found bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.spares) == 0 {
		return spare, false
	}
	spare, p.spares = p.spares[0], p.spares[1:]
	return spare, true
}

// recycle undoes whatever a test did to its database, and keeps it for a later one.
func (p *postgres) recycle(d postgresDatabase) (err error) {
	if d.sql.Stats().OpenConnections != 1 || d.reset() != nil {
		// The test broke its session, or opened others, which may have taken on its settings.
		d.sql.Close()
		if _, err := p.admin.Exec("ALTER DATABASE " + d.name + " RESET ALL; ALTER DATABASE " + d.name + " ALLOW_CONNECTIONS true"); err != nil {
			return err
		}
		if d, err = p.connect(d.name); err != nil {
			return err
		}
		if err := d.reset(); err != nil {
			return errors.Join(err, d.sql.Close())
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.spares = append(p.spares, d)
	return nil
}

func (d postgresDatabase) reset() error {
	// DISCARD ALL refuses to share a transaction with another statement.
	if _, err := d.sql.Exec("DISCARD ALL"); err != nil {
		return err
	}
	_, err := d.sql.Exec(emptyDatabase)
	return err
}

// emptyDatabase ends other sessions, and then restores the schemas and grants of a new database.
// It fails on a database with settings of its own, since a session never forgets those.
const emptyDatabase = `DO $$ DECLARE name text; BEGIN
	IF EXISTS (SELECT FROM pg_database d WHERE datname = current_database()
		AND (NOT datallowconn OR EXISTS (SELECT FROM pg_db_role_setting WHERE setdatabase = d.oid))) THEN
		RAISE 'the database was altered';
	END IF;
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
