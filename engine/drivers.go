package engine

import (
	"tidemark/engine/internal/db"
	"tidemark/engine/internal/driver/postgres"
	"tidemark/engine/internal/driver/sqlite"
	"tidemark/engine/internal/driver/sqlserver"
	"tidemark/engine/internal/driver/tsql"
	"tidemark/engine/internal/sqlgen"
)

// This is the one file that knows the databases by name.

// Title is the product's name.
func (d Driver) Title() string {
	switch d {
	case SQLServer:
		return "SQL Server"
	case Synapse:
		return "Synapse"
	case Fabric:
		return "Fabric Warehouse"
	case Postgres:
		return "PostgreSQL"
	case SQLite:
		return "SQLite"
	default:
		return string(d)
	}
}

func (d Driver) speaksTSQL() bool { return d == SQLServer || d == Synapse || d == Fabric }

func newConnector(config db.Config) (db.Connector, error) {
	switch driver := Driver(config.Driver); {
	case driver.speaksTSQL():
		return sqlserver.NewConnector(config)
	case driver == Postgres:
		return postgres.NewConnector(config)
	case driver == SQLite:
		return sqlite.NewConnector(config)
	default:
		return nil, unknownDriver(driver)
	}
}

func unknownDriver(driver Driver) error {
	names := sqlgen.Each(Drivers(), func(d Driver) string { return string(d) })
	return misuse("%q is not a driver", driver).in("driver").hint("%s", choices(string(driver), names, ""))
}

// dialect spells SQL for the pool's database as if it were of this kind.
func (p *pool) dialect(driver Driver) sqlgen.Dialect {
	switch driver {
	case Postgres:
		return postgres.Dialect()
	case SQLite:
		if p.source.Connection.Driver != SQLite {
			return sqlite.Dialect("tidemark.db")
		}
		return sqlite.Dialect(p.connector.Location())
	default:
		return tsql.Dialect(tsql.Platform(driver))
	}
}

// reach says how the target's connection can read a source itself: by running a statement, if that
// is not empty, and then under a schema. Only SQLite files can be joined so.
func (p *pool) reach(source *pool) (statement, schema string, ok bool) {
	if p.source.Connection.Driver != SQLite || source.source.Connection.Driver != SQLite {
		return "", "", false
	}
	statement, schema = sqlite.Attach(p.connector.Location(), source.connector.Location())
	return statement, schema, true
}

// String says where the connection leads, never with a password.
func (c Connection) String() string {
	connector, err := newConnector(c.config())
	if err != nil {
		return c.Host
	}
	return connector.Location()
}

func (c Connection) config() db.Config {
	return db.Config{
		Driver: string(c.Driver), Path: c.Path, URL: c.URL, Host: c.Host, Port: c.Port, Instance: c.Instance,
		Database: c.Database, User: c.User, Password: c.Password, Auth: c.Auth, Encrypt: c.Encrypt,
		TrustServerCertificate: c.TrustServerCertificate, Certificate: c.Certificate,
	}
}
