package tsql

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"tidemark/engine/internal/mark"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
)

// Procedure is a load as a stored procedure. Its steps are the plan's; it adds only the SQL that
// works out the values which a plan gets from the engine.
type Procedure struct {
	// Name is quoted.
	Name     string
	Platform Platform
	Header   []string
	Load     sqlgen.Load
	// Constants are the values that every run shares.
	Constants sqlgen.Bindings
	Lookback  mark.Span
	// Origin is what an adopted control table holds before the first load.
	Origin string
	// Offset is that of the watermark column's zone from UTC; nil means the server's own time.
	Offset *time.Duration
}

const newest sqlgen.Param = "newest"

// SQL is the CREATE PROCEDURE statement.
func (p Procedure) SQL() string {
	program := p.Load.Program()
	starts := slices.IndexFunc(program.Setup, func(s sqlgen.Step) bool { return s.Role == sqlgen.Starts })
	locks := slices.IndexFunc(program.Setup, func(s sqlgen.Step) bool { return s.Role == sqlgen.Locks }) + 1
	read := sqlgen.Step{Title: "Read the watermark", Statements: slices.Concat(p.readState(), p.readWindow())}
	work := slices.Concat(program.Setup[locks:starts], []sqlgen.Step{read}, program.Setup[starts:], program.Range)

	failure := []string{set(sqlgen.Status, "'failed'"), set(sqlgen.Failure, "ERROR_MESSAGE()")}
	failure = append(failure, program.OnFailure[0].Statements...)
	failure = append(failure, "IF "+sqlgen.RunID.SQL()+" IS NOT NULL\n"+program.OnFailure[1].Statements[0])
	failure = append(append(failure, p.Load.Target.Unlock(p.Load.LockName)...), "THROW")

	body := strings.Join(slices.DeleteFunc([]string{
		spell(program.Setup[:locks]),
		"BEGIN TRY\n" + sqlgen.Indent(spell(work)) + "\nEND TRY\nBEGIN CATCH\n" + sqlgen.Indent(sqlgen.Terminated(failure)) + "\nEND CATCH;",
		spell(program.Cleanup),
	}, func(part string) bool { return part == "" }), "\n\n")
	body = sqlgen.Terminated(p.declarations(body)) + "\n\n" + body
	header := append(slices.Clone(p.Header), "To replace an earlier export, change CREATE to ALTER.")
	text := "-- " + strings.Join(header, "\n-- ") + "\nCREATE PROCEDURE " + p.Name + "\nAS\nBEGIN\n" + sqlgen.Indent(body) + "\nEND;\n"
	return strings.ReplaceAll(sqlgen.Bindings{}.Bind(p.Load.Target, text).SQL, "\n  \n", "\n\n")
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

func (p Procedure) typed(value sqlgen.Param) string {
	return p.Load.Source.Bound(value.SQL(), p.Load.Mark.Type)
}

func (p Procedure) text(expr string) string { return p.Load.Target.AsText(expr, p.Load.Mark.Type) }

func (p Procedure) dated() bool { return p.Load.Mark.Type.Kind.Dated() }

func (p Procedure) clock() string {
	switch {
	case p.Load.Mark.Type.Kind == schema.TimestampTZ:
		return "SYSDATETIMEOFFSET()"
	case p.Offset != nil:
		return fmt.Sprintf("DATEADD(minute, %d, SYSUTCDATETIME())", int(p.Offset.Minutes()))
	default:
		return "SYSDATETIME()"
	}
}

func (p Procedure) readState() []string {
	ledger, before := p.Load.Ledger, sqlgen.WatermarkBefore.SQL()
	refuse := func(condition, message string) string {
		return "IF " + condition + "\n  THROW 50000, " + p.Load.Target.Literal(strings.ReplaceAll(message, "%", "%%")) + ", 1"
	}
	statements := []string{
		refuse("("+ledger.ReadVersion()+") > "+fmt.Sprint(sqlgen.FormatVersion), "The state has a newer format. Export this procedure again."),
		set(sqlgen.Actor, "SUSER_SNAME()"),
		set(sqlgen.Token, "REPLACE(CAST(NEWID() AS varchar(36)), '-', '')"),
		set(sqlgen.LastRunID, ledger.LastRunID()),
		set(sqlgen.Revision, "COALESCE("+ledger.Stored("revision")+", 0)"),
		set(sqlgen.StoredWatermark, ledger.Stored("watermark")),
		set(sqlgen.WatermarkBefore, sqlgen.StoredWatermark.SQL()),
		set(sqlgen.ControlMoved, "0"),
		refuse(before+" IS NOT NULL AND "+ledger.Stored("watermark_column")+" <> "+sqlgen.WatermarkColumn.SQL(),
			"The watermark belongs to another column. Run tidemark once, and export this procedure again."),
	}
	if p.dated() {
		statements = append(statements, set(sqlgen.Present, p.text(p.clock())))
	}
	if ledger.Control != nil {
		statements = append(statements, p.followControl()...)
	}
	emptied := "The target was emptied or dropped, but its watermark was kept. Use tidemark reset."
	kept := before + " IS NOT NULL AND " + sqlgen.ControlMoved.SQL() + " = 0 AND " + ledger.Stored("target_had_rows") + " = 1"
	return append(statements,
		"IF "+kept+"\nBEGIN\n"+sqlgen.Indent(sqlgen.Terminated([]string{
			refuse("OBJECT_ID("+p.Load.Target.Literal(p.Load.TargetName())+") IS NULL", emptied),
			refuse("NOT EXISTS (SELECT 1 FROM "+p.Load.TargetName()+")", emptied),
		}))+"\nEND",
		set(sqlgen.RunID, sqlgen.LastRunID.SQL()+" + 1 + "+sqlgen.ControlMoved.SQL()))
}

// followControl takes a value that someone else put in the control table, unless it is in the future.
func (p Procedure) followControl() []string {
	ledger, seen, before := p.Load.Ledger, sqlgen.ControlSeen.SQL(), sqlgen.WatermarkBefore.SQL()
	origin := p.Load.Source.Bound(p.Load.Target.Literal(p.Origin), p.Load.Mark.Type)
	moved := "COALESCE(" + seen + ", '') <> COALESCE(" + ledger.Stored("control_value") + ", '?')"
	if p.dated() {
		moved += "\n  AND (" + seen + " IS NULL OR " + p.typed(sqlgen.ControlSeen) + " <= " + p.typed(sqlgen.Present) + ")"
	}
	differs := "COALESCE(" + p.typed(sqlgen.WatermarkBefore) + ", " + origin + ") <> COALESCE(" + p.typed(sqlgen.StoredWatermark) + ", " + origin + ")"
	return []string{
		set(sqlgen.ControlSeen, ledger.ControlValue()),
		"IF " + moved + "\n  SET " + before + " = CASE WHEN " + p.typed(sqlgen.ControlSeen) + " <> " + origin + " THEN " + seen + " END",
		"IF " + ledger.Stored("revision") + " IS NOT NULL AND " + differs + "\n  " + set(sqlgen.ControlMoved, "1"),
	}
}

func (p Procedure) readWindow() []string {
	l, before := p.Load, p.typed(sqlgen.WatermarkBefore)
	lowest, _ := l.Source.Scale(l.Mark.Origin).Extremes()
	back := p.text(fmt.Sprintf("%s - %d", before, p.Lookback.IDs))
	if p.dated() {
		from := before
		if l.Mark.Type.Kind != schema.TimestampTZ {
			from = sqlgen.Cast(before, "datetime2(7)")
		}
		back = p.text(fmt.Sprintf("DATEADD(second, -%d, %s)", int(math.Ceil(p.Lookback.Duration.Seconds())), from))
	}
	findNewest := set(newest, p.text(sqlgen.Nest(l.Newest(l.Window))))
	if p.Platform == SQLServer {
		findNewest = l.Target.Fresh("SELECT " + newest.SQL() + " = " + p.text("mark") + " FROM " + sqlgen.Nest(l.Newest(l.Window)) + " AS a (mark)")
	}
	statements := []string{
		set(sqlgen.WindowFrom, back),
		set(sqlgen.Lower, "COALESCE("+sqlgen.WindowFrom.SQL()+", "+l.Target.Literal(lowest)+")"),
		findNewest,
		set(sqlgen.WatermarkAfter, "CASE WHEN "+newest.SQL()+" IS NULL OR "+p.typed(newest)+" <= "+before+
			" THEN "+sqlgen.WatermarkBefore.SQL()+" ELSE "+newest.SQL()+" END"),
	}
	if l.Ledger.Control == nil {
		return statements
	}
	next := sqlgen.WatermarkAfter.SQL()
	if l.Mark.Type.Kind == schema.TimestampTZ {
		next = p.text("SWITCHOFFSET(" + p.typed(sqlgen.WatermarkAfter) + ", '+00:00')")
	}
	return append(statements, set(sqlgen.ControlNext, "COALESCE("+next+", "+l.Target.Literal(p.Origin)+")"))
}
