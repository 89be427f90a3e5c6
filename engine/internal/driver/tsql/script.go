package tsql

import (
	"strings"

	"tidemark/engine/internal/db"
	"tidemark/engine/internal/sqlgen"
)

// ServerName is the server's own name for itself, whatever address leads to it.
const ServerName = "CAST(SERVERPROPERTY('ServerName') AS nvarchar(128))"

// ScriptHeader sets the options without which a table with a filtered or computed index cannot be
// written. sqlcmd has one of them off, and a procedure keeps the first two as they were when it was created.
func (d dialect) ScriptHeader() string {
	options := []string{"SET ANSI_NULLS ON", "SET QUOTED_IDENTIFIER ON"}
	if !d.warehouse() {
		options = append(options, "SET ANSI_PADDING, ANSI_WARNINGS, ARITHABORT, CONCAT_NULL_YIELDS_NULL ON", "SET NUMERIC_ROUNDABORT OFF")
	}
	return sqlgen.Terminated(options)
}

func (d dialect) Elsewhere(server db.Server) []string {
	return []string{"DB_NAME() <> " + d.Literal(server.Database), sqlgen.If(server.Name != "", ServerName+" <> "+d.Literal(server.Name))}
}

func (dialect) Login() string { return "SUSER_SNAME()" }

// Declare implements sqlgen.Catching.
func (dialect) Declare(variable string) string { return "DECLARE " + variable + " nvarchar(4000)" }

// NewToken implements sqlgen.Catching.
func (dialect) NewToken() string { return "REPLACE(CAST(NEWID() AS varchar(36)), '-', '')" }

// OutsideTransaction implements sqlgen.Catching.
func (d dialect) OutsideTransaction() string {
	return d.platform.ThrowIf("@@TRANCOUNT > 0\n ", d.Literal("This load commits and rolls back by itself. Run it outside a transaction."))
}

// Compile implements sqlgen.Catching.
func (dialect) Compile(query string) string {
	// The line breaks in this literal are only layout, so they may be indented.
	batch := "DECLARE @n int; SET @n = " + sqlgen.Nest(sqlgen.Select([]string{"COUNT(*)"}, sqlgen.Nest(query)+" AS a", "1 = 0"))
	return "EXEC(N'" + strings.ReplaceAll(batch, "'", "''") + "')"
}

// Try implements sqlgen.Catching. It rolls back before all else, as Synapse answers nothing in a failed
// transaction. A warehouse cannot raise the same error again, and THROW reads a percent sign as a format.
func (d dialect) Try(work string, r sqlgen.Recovery) string {
	statements := append([]string{d.Rollback(), "SET " + r.Failure + " = ERROR_MESSAGE()", "IF " + r.Token + " IS NOT NULL\n" + sqlgen.Indent(r.Log)}, r.Release...)
	if d.warehouse() {
		statements = append(statements, "SET "+r.Failure+" = REPLACE("+r.Failure+", '%', '%%')", "THROW 50000, "+r.Failure+", 1")
	} else {
		statements = append(statements, "THROW")
	}
	return "BEGIN TRY\n" + work + "\nEND TRY\nBEGIN CATCH\n" + sqlgen.Indent(sqlgen.Terminated(statements)) + "\nEND CATCH;"
}
