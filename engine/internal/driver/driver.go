// Package driver holds the one table of the databases that Tidemark knows. Each has a package
// below this one, with its dialect and its connector.
package driver

import (
	"slices"

	"tidemark/engine/human"
	"tidemark/engine/internal/db"
	"tidemark/engine/internal/driver/postgres"
	"tidemark/engine/internal/driver/sqlite"
	"tidemark/engine/internal/driver/sqlserver"
	"tidemark/engine/internal/driver/tsql"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/sqlgen"
)

// Driver is a kind of database.
type Driver struct {
	// Name is what a profile says, and Title what the product is called.
	Name, Title  string
	NewConnector func(db.Config) (db.Connector, error)
	// Dialect takes the database's location, or nothing if its SQL is only to be shown.
	Dialect func(location string) sqlgen.Dialect
	// Procedures says that the database runs the exported procedure.
	Procedures bool
	// Inserts says that it can do without bulk copy.
	Inserts bool
	// Logins says that what a connection can see depends on who made it.
	Logins bool
	// Attach is set where one connection can read a second database of the same kind. It gives the
	// statement that allows that, if one is needed, and the schema of that database's tables.
	Attach func(target, source string) (statement, schema string)
}

// All lists the drivers.
var All = []Driver{
	{Name: "sqlserver", Title: "SQL Server", NewConnector: sqlserver.NewConnector, Dialect: fixed(tsql.Dialect(tsql.SQLServer)), Procedures: true, Inserts: true, Logins: true},
	{Name: "synapse", Title: "Synapse", NewConnector: sqlserver.NewConnector, Dialect: fixed(tsql.Dialect(tsql.Synapse)), Procedures: true, Inserts: true, Logins: true},
	{Name: "fabric", Title: "Fabric Warehouse", NewConnector: sqlserver.NewConnector, Dialect: fixed(tsql.Dialect(tsql.Fabric)), Procedures: true, Inserts: true, Logins: true},
	{Name: "postgres", Title: "PostgreSQL", NewConnector: postgres.NewConnector, Dialect: fixed(postgres.Dialect()), Logins: true},
	{Name: "sqlite", Title: "SQLite", NewConnector: sqlite.NewConnector, Dialect: sqlite.Dialect, Attach: sqlite.Attach},
}

func fixed(d sqlgen.Dialect) func(string) sqlgen.Dialect {
	return func(string) sqlgen.Dialect { return d }
}

// Named finds a driver.
func Named(name string) (Driver, error) {
	if i := slices.IndexFunc(All, func(d Driver) bool { return d.Name == name }); i >= 0 {
		return All[i], nil
	}
	names := sqlgen.Each(All, func(d Driver) string { return d.Name })
	return Driver{}, problem.Misuse("%q is not a driver", name).In("driver").Advise("%s", human.Suggest(name, names, ""))
}

// Connector checks a connection's settings with the driver that they name. It does no I/O.
func Connector(config db.Config) (db.Connector, error) {
	d, err := Named(config.Driver)
	if err != nil {
		return nil, err
	}
	return d.NewConnector(config)
}
