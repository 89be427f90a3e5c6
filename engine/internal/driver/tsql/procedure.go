package tsql

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"tidemark/engine/internal/sqlgen"
	"tidemark/engine/internal/watermark"
)

// Procedure is a load as a stored procedure. Its steps are the plan's; it adds only the SQL that
// works out the values which a plan gets from the engine.
type Procedure struct {
	// Name is quoted.
	Name string
	// MissingSchema is the procedure's schema, if that has to be created first.
	MissingSchema string
	Platform      Platform
	Header        []string
	Load          sqlgen.Load
	// Constants are the values that every run shares.
	Constants sqlgen.Bindings
	Lookback  watermark.Span
	// Origin is what an adopted control table holds before the first load.
	Origin string
	// Offset is that of the watermark column's zone from UTC; nil means the server's own time.
	Offset *time.Duration
}

func (p Procedure) dialect() dialect { return dialect{p.Platform} }

// SQL is the CREATE PROCEDURE statement, after a batch that creates its schema if that is missing.
func (p Procedure) SQL() string {
	header := strings.Join(append(slices.Clone(p.Header), "To replace an earlier export, change CREATE to ALTER."), "\n")
	text := "-- " + strings.NewReplacer("\r", " ", "\n", "\n-- ").Replace(header) +
		"\nCREATE PROCEDURE " + p.Name + "\nAS\nBEGIN\n" + sqlgen.Indent(p.body()) + "\nEND;\n"
	if p.MissingSchema != "" {
		text = p.dialect().createSchema(p.MissingSchema) + ";\nGO\n\n" + text
	}
	return sqlgen.Bindings{}.Bind(p.Load.Target, blankLine.ReplaceAllString(text, "")).SQL
}

var blankLine = regexp.MustCompile(`(?m)^ +$`)

func (p Procedure) body() string {
	program := p.Load.Program()
	after := func(role sqlgen.Role) int {
		return slices.IndexFunc(program.Setup, func(s sqlgen.Step) bool { return s.Role == role }) + 1
	}
	locked, started := after(sqlgen.Locks), after(sqlgen.Starts)
	alone := sqlgen.Step{Title: "Leave the caller's transaction alone", Statements: []string{
		p.refuse("@@TRANCOUNT > 0", "This procedure commits and rolls back by itself. Call it outside a transaction."),
	}}
	work := slices.Concat(
		program.Setup[locked:started-1],
		[]sqlgen.Step{
			{Title: "Read the watermark", Statements: p.readState()},
			program.Setup[started-1],
			{Title: "Check the source and the target", Statements: p.checkTables()},
			{Title: "Find the next watermark", Statements: p.findNext()},
		},
		program.Setup[started:], program.Range)
	body := spell(append([]sqlgen.Step{alone}, program.Setup[:locked]...)) +
		"\n\nBEGIN TRY\n" + sqlgen.Indent(spell(work)) +
		"\nEND TRY\nBEGIN CATCH\n" + sqlgen.Indent(sqlgen.Terminated(p.onFailure(program))) + "\nEND CATCH;\n\n" +
		spell(program.Cleanup)
	return sqlgen.Terminated(p.declarations(body)) + "\n\n" + body
}

// onFailure rolls back before all else, as Synapse answers nothing in a failed transaction.
func (p Procedure) onFailure(program sqlgen.Program) []string {
	failure := sqlgen.Failure.SQL()
	statements := slices.Concat(program.OnFailure[0].Statements, []string{
		set(sqlgen.Status, "'failed'"),
		set(sqlgen.Failure, "ERROR_MESSAGE()"),
		"IF " + sqlgen.RunID.SQL() + " IS NOT NULL\n" + sqlgen.Indent(program.OnFailure[1].Statements[0]),
	})
	if p.Platform == SQLServer {
		return append(append(statements, p.Load.Target.Unlock(p.Load.LockName)...), "THROW")
	}
	statements = append(statements, program.Cleanup[0].Statements...)
	return append(statements, set(sqlgen.Failure, "REPLACE("+failure+", '%', '%%')"), "THROW 50000, "+failure+", 1")
}

func spell(steps []sqlgen.Step) string {
	return strings.Join(sqlgen.Each(steps, func(s sqlgen.Step) string { return "-- " + s.Title + "\n" + sqlgen.Terminated(s.Statements) }), "\n\n")
}

// declarations makes a variable of each parameter in the body.
func (p Procedure) declarations(body string) []string {
	numbers := []sqlgen.Param{sqlgen.Revision, sqlgen.LastRunID, sqlgen.RunID, sqlgen.ControlMoved}
	var declared []sqlgen.Param
	var statements []string
	if p.Platform == SQLServer {
		statements = []string{"SET NOCOUNT ON"}
	}
	for _, arg := range (sqlgen.Bindings{}).Bind(p.Load.Target, body).Args {
		param := sqlgen.Param(arg.Name)
		if slices.Contains(declared, param) {
			continue
		}
		declared = append(declared, param)
		declaration := "DECLARE " + param.SQL() + " nvarchar(4000)"
		if slices.Contains(numbers, param) {
			declaration = "DECLARE " + param.SQL() + " bigint"
		} else if param == sqlgen.Definition {
			declaration = "DECLARE " + param.SQL() + " nvarchar(max)"
		}
		if value, constant := p.Constants[param]; constant {
			declaration += " = " + value.Literal(p.Load.Target)
		}
		statements = append(statements, declaration)
	}
	return statements
}

func set(p sqlgen.Param, value string) string { return "SET " + p.SQL() + " = " + value }

func (p Procedure) refuse(condition, message string) string {
	return p.dialect().throwIf(condition+"\n ", p.Load.Target.Literal(message))
}
