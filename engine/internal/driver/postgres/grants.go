package postgres

import (
	"slices"
	"strings"

	"tidemark/engine/internal/sqlgen"
)

// Grants implements sqlgen.Granting. Whoever creates a table owns it, and needs no grant on it.
func (d dialect) Grants(a sqlgen.Access) []string {
	user := d.Quote(a.Server.User)
	statements := []string{"GRANT CONNECT" + sqlgen.If(a.Loads, ", TEMPORARY") + " ON DATABASE " + d.Quote(a.Server.Database) + " TO " + user}
	add := func(statement string) {
		if !slices.Contains(statements, statement) {
			statements = append(statements, statement)
		}
	}
	for _, n := range a.Tables {
		owner := d.Quote(n.Table.Name.Schema)
		if n.Table.SchemaMissing {
			add("CREATE SCHEMA IF NOT EXISTS " + owner + " AUTHORIZATION " + user)
			continue
		}
		creates := func(other sqlgen.Need) bool {
			return !other.Table.Exists && other.Table.Name.Schema == n.Table.Name.Schema
		}
		add("GRANT USAGE" + sqlgen.If(slices.ContainsFunc(a.Tables, creates), ", CREATE") + " ON SCHEMA " + owner + " TO " + user)
	}
	for _, n := range a.Tables {
		table, privileges := n.Table.Name.Quoted(d.Quote), sqlgen.NonEmpty(append(n.Privileges.Standard(), sqlgen.If(n.Privileges.Has(sqlgen.MayTruncate), "TRUNCATE")))
		switch {
		case !n.Table.Exists:
		case n.Privileges.Has(sqlgen.MayAlter):
			add("-- Only its owner can add a column to a table.\nALTER TABLE " + table + " OWNER TO " + user)
		case n.Columns != nil:
			add("GRANT SELECT (" + strings.Join(sqlgen.Each(n.Columns, d.Quote), ", ") + ") ON " + table + " TO " + user)
		default:
			add("GRANT " + strings.Join(privileges, ", ") + " ON " + table + " TO " + user)
		}
		for _, sequence := range n.Sequences {
			add("GRANT USAGE ON SEQUENCE " + sequence + " TO " + user)
		}
	}
	return statements
}
