package engine

import (
	"cmp"
	"time"

	"tidemark/engine/internal/config"
	"tidemark/engine/internal/db"
	"tidemark/engine/internal/driver"
)

// Driver names a kind of database.
type Driver string

// The databases that Tidemark loads. SQLServer covers Azure SQL too.
const (
	SQLServer Driver = "sqlserver"
	Synapse   Driver = "synapse"
	Fabric    Driver = "fabric"
	Postgres  Driver = "postgres"
	SQLite    Driver = "sqlite"
)

// Drivers lists every Driver.
func Drivers() []Driver {
	return convert(driver.All, func(d driver.Driver) Driver { return Driver(d.Name) })
}

// Title is the product's name.
func (d Driver) Title() string {
	known, _ := driver.Named(string(d))
	return cmp.Or(known.Title, string(d))
}

// Profile is a target database and the tables that are loaded into it.
type Profile struct {
	Name       string
	Connection Connection
	// Production is for front ends, which ask twice before a destructive action.
	Production bool
	// ReadOnly makes Run refuse every plan.
	ReadOnly bool
	// Sources are the other databases that tables may read from.
	Sources []Source
	// Control, when set, keeps watermarks in step with a control table that already exists.
	Control *Control
	// StateSchema holds Tidemark's own tables. Empty means the login's default schema.
	StateSchema string
	// LockTimeout bounds each wait for a database lock. Zero means 15 seconds.
	LockTimeout time.Duration
	// NoBulkCopy sends rows from another database as INSERT statements. It is for T-SQL targets.
	NoBulkCopy bool
	Tables     []Table
}

func (p Profile) config() config.Profile {
	return config.Profile{
		Name: p.Name, Connection: p.Connection.config(), ReadOnly: p.ReadOnly, Control: (*config.Control)(p.Control),
		Sources:     convert(p.Sources, func(s Source) config.Source { return config.Source{Name: s.Name, Connection: s.Connection.config()} }),
		StateSchema: p.StateSchema, LockTimeout: p.LockTimeout, NoBulkCopy: p.NoBulkCopy, Tables: convert(p.Tables, Table.config),
	}
}

// Connection says how to reach a database. The fields after URL override what URL says.
type Connection struct {
	Driver Driver
	// Path is the file of a SQLite database.
	Path string
	// URL is a connection string in any form that the driver takes.
	URL      string
	Host     string
	Port     int
	Database string
	User     string
	Password string
	// Instance is a named instance of SQL Server.
	Instance string
	// Auth is a sign-in mode of the T-SQL drivers: sql (the default), windows, kerberos,
	// entra-default, entra-cli, entra-service-principal, entra-managed-identity or entra-device-code.
	Auth string
	// Encrypt is true (the default), strict, false or disable for the T-SQL drivers, and an
	// sslmode for PostgreSQL.
	Encrypt string
	// TrustServerCertificate accepts any certificate from a T-SQL server.
	TrustServerCertificate bool
	// Certificate is a PEM file with the authority that signed the server's certificate.
	Certificate string
}

// String says where the connection leads, never with a password.
func (c Connection) String() string {
	connector, err := driver.Connector(c.config())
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

// Source is a database that tables name in From.
type Source struct {
	Name       string
	Connection Connection
}

// Control describes a hand-made control table with one row per loaded table.
type Control struct {
	Table           string
	NameColumn      string
	WatermarkColumn string
}
