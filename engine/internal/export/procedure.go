package export

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"tidemark/engine/internal/driver/tsql"
	"tidemark/engine/internal/load"
	"tidemark/engine/internal/plan"
	"tidemark/engine/internal/sqlgen"
)

// procedure is a load as a stored procedure. Its steps are a plan's, with variables for parameters.
type procedure struct {
	variables
	// name is quoted.
	name string
	// missingSchema is the procedure's schema, if that has to be created first.
	missingSchema string
	// database is the one that it was exported for, or empty if it was translated.
	database string
	header   []string
	// constants are the values that every run shares.
	constants sqlgen.Bindings
}

var blankLine = regexp.MustCompile(`(?m)^ +$`)

// sql deploys the procedure, for the first time or again. ALTER keeps the grants on it, and
// unlike CREATE OR ALTER works on every platform. It needs a stub to alter, which is not made in a wrong database.
func (p procedure) sql() string {
	d := p.Target
	var prepare []string
	elsewhere := "DB_NAME() <> " + d.Literal(p.database)
	if p.database != "" {
		prepare = append(prepare, p.refuse(elsewhere, "This procedure was exported for the database "+strings.ReplaceAll(p.database, "%", "%%")+"."))
	}
	if p.missingSchema != "" {
		prepare = append(prepare, p.platform.CreateSchema(p.missingSchema))
	}
	stub := "CREATE PROCEDURE " + p.name + " AS THROW 50000, 'This procedure was not deployed whole.', 1;"
	if p.platform == tsql.Synapse {
		stub = strings.Replace(stub, " AS THROW", " AS BEGIN; THROW", 1) + " END;"
	}
	prepare = append(prepare, "IF OBJECT_ID("+d.Literal(p.name)+") IS NULL\n  EXEC("+d.Literal(stub)+")")
	batches := []string{sqlgen.Comment(strings.Join(p.header, "\n")) + "\nALTER PROCEDURE " + p.name + "\nAS\nBEGIN\n" + sqlgen.Indent(p.body()) + "\nEND;"}
	if p.database != "" && p.platform == tsql.SQLServer {
		// A client goes on to the next batch after an error, and the other database may have a procedure of this name.
		batches = []string{"IF " + elsewhere + " SET NOEXEC ON;", batches[0], "SET NOEXEC OFF;"}
	}
	batches = append([]string{d.ScriptHeader(), sqlgen.Terminated(prepare)}, batches...)
	text, _ := sqlgen.Placeholders(d, blankLine.ReplaceAllString(strings.Join(batches, "\nGO\n\n")+"\nGO\n", ""))
	return text
}

func (p procedure) body() string {
	program := load.Steps(p.Job, load.Repeatable{})
	locked, started := program.After(plan.Locks), program.After(plan.Starts)
	opening := append([]plan.Step{plan.Bookkeeping("Leave the caller's transaction alone", p.catching().OutsideTransaction())}, program.Once[:locked]...)
	steps := slices.Concat(
		opening, program.Once[locked:started-1],
		[]plan.Step{
			plan.Bookkeeping("Read the watermark", p.readState()...),
			program.Once[started-1],
			plan.Bookkeeping("Check the source and the target", p.checkTables()...),
			plan.Do("Find the next watermark", p.findNext()...),
		},
		program.Once[started:], program.EachRange, program.Last, program.Cleanup)
	spell := func(from, to int) string {
		var texts []string
		for i := from; i < to; i++ {
			texts = append(texts, plan.Banner(steps, i)+"-- "+steps[i].Title+"\n"+sqlgen.Terminated(steps[i].Statements))
		}
		return strings.Join(texts, "\n\n")
	}
	ended, recovery := len(steps)-len(program.Cleanup), program.Recovery(p.Target)
	if p.platform == tsql.SQLServer {
		recovery.Release = p.Target.Unlock(p.Store.LockName()) // Temporary tables end with the procedure.
	}
	body := spell(0, len(opening)) + "\n\n" + p.catching().Try(sqlgen.Indent(spell(len(opening), ended)), recovery) + "\n\n" + spell(ended, len(steps))
	body = p.unlessPaused(body)
	return sqlgen.Terminated(p.declarations(body)) + "\n\n" + body
}

// unlessPaused does without RETURN, which a dedicated pool lacks. The table of pauses need not exist yet.
func (p procedure) unlessPaused(body string) string {
	d := p.Target
	return fmt.Sprintf("-- Heed a pause\nDECLARE @paused int;\nSET @paused = 0;\nIF OBJECT_ID(%s) IS NOT NULL\n  SET @paused = %s;\nIF @paused = 1\n  PRINT %s;\nIF @paused = 0\nBEGIN\n%s\nEND;",
		d.Literal(p.Store.Pauses.Name.Quoted(d.Quote)), sqlgen.Flag(p.Store.IsPaused()), d.Literal(p.Config.Name+" is paused, so its load is skipped."), sqlgen.Indent(body))
}

// declarations makes a variable of each parameter in the body.
func (p procedure) declarations(body string) (statements []string) {
	if p.platform == tsql.SQLServer {
		statements = []string{"SET NOCOUNT ON"}
	}
	_, params := sqlgen.Placeholders(p.Target, body)
	for i, param := range params {
		if slices.Index(params, param) < i {
			continue
		}
		declaration := "DECLARE " + param.SQL()
		switch param {
		case sqlgen.Revision, sqlgen.LastRunID, sqlgen.RunID, sqlgen.ControlMoved:
			declaration += " bigint"
		case sqlgen.Definition:
			declaration += " nvarchar(max)"
		default:
			declaration += " nvarchar(4000)"
		}
		if value, constant := p.constants[param]; constant {
			declaration += " = " + value.Literal(p.Target)
		}
		statements = append(statements, declaration)
	}
	return statements
}
