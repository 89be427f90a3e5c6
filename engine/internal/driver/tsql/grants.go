package tsql

import (
	"cmp"
	"slices"
	"strings"

	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
)

// Grants implements sqlgen.Granting. It goes through the databases that the tables are in, and ends with the server.
func (d dialect) Grants(a sqlgen.Access) (statements []string) {
	user, several := d.Quote(a.Server.User), !d.warehouse() && !a.Server.Hosted
	databases := append([]string{""}, sqlgen.Each(a.Tables, func(n sqlgen.Need) string { return n.Table.Name.Database })...)
	slices.Sort(databases)
	for _, database := range slices.Compact(databases) {
		needs := slices.DeleteFunc(slices.Clone(a.Tables), func(n sqlgen.Need) bool { return n.Table.Name.Database != database })
		switch {
		case several:
			statements = append(statements, "USE "+d.Quote(cmp.Or(database, a.Server.Database)))
		case database != "":
			for _, n := range needs {
				statements = append(statements, "-- In "+d.Quote(database)+": "+d.grantOnTable(n, user)[0])
			}
			continue
		}
		if slices.ContainsFunc(needs, func(n sqlgen.Need) bool { return !n.Table.Exists }) {
			statements = append(statements, "GRANT CREATE TABLE TO "+user)
		}
		for _, n := range needs {
			statements = append(statements, d.grantOnTable(n, user)...)
		}
		if slices.ContainsFunc(needs, func(n sqlgen.Need) bool { return n.Table.Masks }) {
			statements = append(statements, "-- A table has a data mask. Leave this out if no load reads that column.\nGRANT UNMASK TO "+user)
		}
	}
	const watching = "-- So that a row which commits late is never missed.\n"
	switch {
	case d.platform == Synapse && a.Copies:
		statements = append(statements, "GRANT ADMINISTER DATABASE BULK OPERATIONS TO "+user)
	case !a.Watches || d.warehouse():
	case a.Server.Hosted:
		statements = append(statements, watching+"-- On Basic, S0, S1 and elastic pools, add the login to ##MS_ServerStateReader## instead.\nGRANT VIEW DATABASE STATE TO "+user)
	default:
		statements = append(statements, "USE master", watching+"GRANT VIEW SERVER STATE TO "+d.Quote(a.Server.Login))
	}
	return statements
}

// grantOnTable grants on the schema of a table that is yet to be created, since that will belong to the schema's owner.
func (d dialect) grantOnTable(n sqlgen.Need, user string) []string {
	if d.platform == Synapse && n.Privileges.Has(sqlgen.MayUpdate) {
		n.Privileges |= sqlgen.MayDelete // Its MERGE updates by deleting and inserting.
	}
	alters := !n.Table.Exists || n.Privileges.Has(sqlgen.MayTruncate|sqlgen.MayAlter|sqlgen.MaySetIdentity)
	grant := "GRANT " + strings.Join(sqlgen.NonEmpty(append(n.Privileges.Standard(), sqlgen.If(alters, "ALTER"))), ", ") + " ON "
	name := schema.Name{Schema: n.Table.Name.Schema, Table: n.Table.Name.Table}
	onSchema := grant + "SCHEMA::" + d.Quote(name.Schema) + " TO " + user
	switch {
	case n.Table.Exists:
		return []string{grant + name.Quoted(d.Quote) + " TO " + user}
	case !n.Table.SchemaMissing:
		return []string{onSchema}
	case d.warehouse():
		return []string{d.platform.CreateSchema(name.Schema), onSchema}
	default:
		return []string{"EXEC(" + d.Literal("CREATE SCHEMA "+d.Quote(name.Schema)+" AUTHORIZATION "+user) + ")"}
	}
}
