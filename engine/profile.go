package engine

import "time"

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
	return []Driver{SQLServer, Synapse, Fabric, Postgres, SQLite}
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
	Tables      []Table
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
