package sqlgen

import (
	"tidemark/engine/internal/db"
	"tidemark/engine/internal/schema"
)

// Granting is a Dialect whose database has logins.
type Granting interface {
	// Grants writes the statements that give a login some access, for a DBA to run.
	Grants(a Access) []string
}

// Access is what some loads need of one database.
type Access struct {
	// Server has the User and the Login who get it.
	Server db.Server
	// Tables has each table once. All those that are yet to be created in one schema count as one.
	Tables []Need
	// Loads says that rows are written here, and Copies that some come by bulk copy.
	Loads, Copies bool
	// Watches says that a watermark has to wait for this database's open transactions.
	Watches bool
}

// Need is the privileges on a table. One that does not exist also has to be created.
type Need struct {
	Table      schema.Table
	Privileges Privileges
	// Columns are all that is selected, or nil for every column.
	Columns []string
	// Sequences fill the columns that a load leaves out.
	Sequences []string
}

// Privileges is a set of the things that may be done to a table.
type Privileges uint8

// The privileges. Each database has its own way to grant the last three.
const (
	MaySelect Privileges = 1 << iota
	MayInsert
	MayUpdate
	MayDelete
	MayTruncate
	MayAlter
	MaySetIdentity
)

// Has reports whether the set holds any of some privileges.
func (p Privileges) Has(some Privileges) bool { return p&some != 0 }

// Standard names those of the privileges that every database grants alike.
func (p Privileges) Standard() []string {
	return NonEmpty([]string{If(p.Has(MaySelect), "SELECT"), If(p.Has(MayInsert), "INSERT"), If(p.Has(MayUpdate), "UPDATE"), If(p.Has(MayDelete), "DELETE")})
}
