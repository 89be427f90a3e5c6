package export

import (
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
	header        []string
	// constants are the values that every run shares.
	constants sqlgen.Bindings
}

var blankLine = regexp.MustCompile(`(?m)^ +$`)

// sql is the CREATE PROCEDURE statement, after a batch that creates its schema if that is missing.
func (p procedure) sql() string {
	header := strings.Join(append(slices.Clone(p.header), "To replace an earlier export, change CREATE to ALTER."), "\n")
	text := sqlgen.Comment(header) + "\nCREATE PROCEDURE " + p.name + "\nAS\nBEGIN\n" + sqlgen.Indent(p.body()) + "\nEND;\n"
	if p.missingSchema != "" {
		text = p.platform.CreateSchema(p.missingSchema) + ";\nGO\n\n" + text
	}
	text, _ = sqlgen.Placeholders(p.Target, blankLine.ReplaceAllString(text, ""))
	return text
}

func (p procedure) body() string {
	program := load.Steps(p.Job, load.Repeatable{})
	after := func(role plan.Role) int {
		return slices.IndexFunc(program.Once, func(s plan.Step) bool { return s.Role == role }) + 1
	}
	locked, started := after(plan.Locks), after(plan.Starts)
	alone := plan.Do("Leave the caller's transaction alone",
		p.refuse("@@TRANCOUNT > 0", "This procedure commits and rolls back by itself. Call it outside a transaction."))
	work := slices.Concat(
		program.Once[locked:started-1],
		[]plan.Step{
			plan.Do("Read the watermark", p.readState()...),
			program.Once[started-1],
			plan.Do("Check the source and the target", p.checkTables()...),
			plan.Do("Find the next watermark", p.findNext()...),
		},
		program.Once[started:], program.EachRange)
	body := spell(append([]plan.Step{alone}, program.Once[:locked]...)) +
		"\n\nBEGIN TRY\n" + sqlgen.Indent(spell(work)) +
		"\nEND TRY\nBEGIN CATCH\n" + sqlgen.Indent(sqlgen.Terminated(p.onFailure(program))) + "\nEND CATCH;\n\n" +
		spell(program.Cleanup)
	return sqlgen.Terminated(p.declarations(body)) + "\n\n" + body
}

// onFailure rolls back before all else, as Synapse answers nothing in a failed transaction.
func (p procedure) onFailure(program plan.Program) []string {
	failure := sqlgen.Failure.SQL()
	statements := slices.Concat(program.Rollback.Statements, []string{
		set(sqlgen.Status, "'failed'"),
		set(sqlgen.Failure, "ERROR_MESSAGE()"),
		"IF " + sqlgen.RunID.SQL() + " IS NOT NULL\n" + sqlgen.Indent(program.LogFailure.Statements[0]),
	})
	if p.platform == tsql.SQLServer {
		return append(append(statements, p.Target.Unlock(p.Store.LockName())...), "THROW")
	}
	statements = append(statements, program.Cleanup[0].Statements...)
	return append(statements, set(sqlgen.Failure, "REPLACE("+failure+", '%', '%%')"), "THROW 50000, "+failure+", 1")
}

func spell(steps []plan.Step) string {
	return strings.Join(sqlgen.Each(steps, func(s plan.Step) string { return "-- " + s.Title + "\n" + sqlgen.Terminated(s.Statements) }), "\n\n")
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
