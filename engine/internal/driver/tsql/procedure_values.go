package tsql

import (
	"fmt"
	"math"
	"strings"
	"time"

	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
	"tidemark/engine/internal/watermark"
)

// This file holds the SQL by which a Procedure works out what the engine would for a plan.

const newest sqlgen.Param = "newest"

func (p Procedure) typed(value sqlgen.Param) string {
	return p.Load.Source.Bound(value.SQL(), p.Load.Mark.Type)
}

// text spells a watermark; an instant in UTC, as the engine does.
func (p Procedure) text(expr string) string {
	if p.Load.Mark.Type.Kind == schema.TimestampTZ {
		expr = inUTC(expr)
	}
	return p.Load.Target.AsText(expr, p.Load.Mark.Type)
}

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
	ledger := p.Load.Ledger
	statements := []string{
		p.refuse("("+strings.ReplaceAll(ledger.ReadVersion(), "\n", " ")+") > "+fmt.Sprint(sqlgen.FormatVersion),
			"The state has a newer format. Export this procedure again."),
		set(sqlgen.Actor, "SUSER_SNAME()"),
		set(sqlgen.Token, "REPLACE(CAST(NEWID() AS varchar(36)), '-', '')"),
		set(sqlgen.LastRunID, ledger.LastRunID()),
		set(sqlgen.Revision, "COALESCE("+ledger.Stored("revision")+", 0)"),
		set(sqlgen.StoredWatermark, ledger.Stored("watermark")),
		set(sqlgen.WatermarkBefore, sqlgen.StoredWatermark.SQL()),
		set(sqlgen.ControlMoved, "0"),
		p.refuse(sqlgen.WatermarkBefore.SQL()+" IS NOT NULL AND "+ledger.Stored("watermark_column")+" <> "+sqlgen.WatermarkColumn.SQL(),
			"The watermark belongs to another column. Run tidemark once, and export this procedure again."),
	}
	if p.dated() {
		statements = append(statements, set(sqlgen.Present, p.text(p.clock())))
	}
	if ledger.Control != nil {
		statements = append(statements, p.followControl()...)
	}
	return append(statements,
		set(sqlgen.WindowFrom, p.lookBack()),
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
		"IF " + ledger.Stored("revision") + " IS NOT NULL\n  AND " + differs + "\n  " + set(sqlgen.ControlMoved, "1"),
	}
}

// lookBack is where the window starts: NULL before the first load, or where the column has no such date.
func (p Procedure) lookBack() string {
	before := p.typed(sqlgen.WatermarkBefore)
	if !p.dated() {
		return p.text(fmt.Sprintf("%s - %d", before, p.Lookback.IDs))
	}
	if p.Load.Mark.Type.Kind != schema.TimestampTZ {
		before = sqlgen.Cast(before, "datetime2(7)")
	}
	seconds := int(math.Ceil(p.Lookback.Duration.Seconds()))
	lowest, _ := watermark.ParseMoment(p.lowest())
	earliest := p.Load.Target.Literal(lowest.Time.Add(time.Duration(seconds) * time.Second).Format(time.DateTime))
	return "CASE WHEN " + before + " >= " + earliest + "\n  THEN " + p.text(fmt.Sprintf("DATEADD(second, -%d, %s)", seconds, before)) + " END"
}

func (p Procedure) lowest() string {
	lowest, _ := p.Load.Source.Scale(p.Load.Mark.Origin).Extremes()
	return lowest
}

// checkTables compiles the tables' columns in a batch of their own. A name that is gone would
// otherwise end the procedure past its CATCH, with the lock held and no failure logged.
func (p Procedure) checkTables() []string {
	l, d := p.Load, p.dialect()
	compile := func(query string) string {
		return "EXEC(" + d.Literal("DECLARE @n int; SET @n = "+sqlgen.Nest(sqlgen.Select([]string{"COUNT(*)"}, sqlgen.Nest(query)+" AS a", "1 = 0"))) + ")"
	}
	target := "OBJECT_ID(" + d.Literal(l.TargetName()) + ")"
	const emptied = "The target was emptied or dropped, but its watermark was kept. Use tidemark reset."
	kept := sqlgen.And(sqlgen.WatermarkBefore.SQL()+" IS NOT NULL", l.Ledger.Stored("target_had_rows")+" = 1")
	if l.Ledger.Control != nil {
		kept += "\n  AND " + p.typed(sqlgen.WatermarkBefore) + " >= " + p.typed(sqlgen.StoredWatermark)
	}
	targetColumns := compile(sqlgen.Select(sqlgen.ColumnNames(d, l.TargetColumns()), l.TargetName()))
	if !l.TargetTable.Exists {
		targetColumns = "IF " + target + " IS NOT NULL\n" + targetColumns
	}
	return []string{
		"IF " + kept + "\nBEGIN\n" + sqlgen.Indent(sqlgen.Terminated([]string{
			p.refuse(target+" IS NULL", emptied),
			p.refuse("NOT EXISTS (SELECT 1 FROM "+l.TargetName()+")", emptied),
		})) + "\nEND",
		compile(l.Query(sqlgen.Extract{Marked: true})),
		targetColumns,
	}
}

// findNext comes before the rows are staged, so that the watermark passes no row that was not read.
func (p Procedure) findNext() []string {
	l := p.Load
	findNewest := set(newest, p.text(sqlgen.Nest(l.Newest(l.Window))))
	if p.Platform == SQLServer {
		findNewest = l.Target.Recompile("SELECT " + newest.SQL() + " = " + p.text("mark") + " FROM " + sqlgen.Nest(l.Newest(l.Window)) + " AS a (mark)")
	}
	statements := []string{
		set(sqlgen.Lower, "COALESCE("+sqlgen.WindowFrom.SQL()+", "+l.Target.Literal(p.lowest())+")"),
		findNewest,
		set(sqlgen.WatermarkAfter, "CASE WHEN "+newest.SQL()+" IS NULL OR "+p.typed(newest)+" <= "+p.typed(sqlgen.WatermarkBefore)+
			"\n  THEN "+sqlgen.WatermarkBefore.SQL()+" ELSE "+newest.SQL()+" END"),
	}
	if l.Ledger.Control == nil {
		return statements
	}
	return append(statements, set(sqlgen.ControlNext, "COALESCE("+p.controlText()+", "+l.Target.Literal(p.Origin)+")"))
}

// controlText cuts off the digits that a coarser control column would round up, past rows yet to come.
func (p Procedure) controlText() string {
	own, control := p.Load.Mark.Type, p.Load.Ledger.Control.Watermark.Type
	length := len(time.DateTime)
	switch {
	case !p.dated(), control.Kind != schema.Timestamp && control.Kind != schema.TimestampTZ:
		return sqlgen.WatermarkAfter.SQL()
	case oneOf(control, "smalldatetime"):
		length -= len(":00")
	case oneOf(control, "datetime") && own.Scale >= control.Scale && own.Native != control.Native:
		length += len(".00") // It holds every hundredth, but only some thousandths.
	case control.Scale >= own.Scale:
		return sqlgen.WatermarkAfter.SQL()
	case control.Scale > 0:
		length += len(".") + control.Scale
	}
	wallClock := TypeOf("datetime2", 0, 0, 7, "")
	return fmt.Sprintf("LEFT(%s, %d)", p.Load.Target.AsText(sqlgen.Cast(p.typed(sqlgen.WatermarkAfter), wallClock.Native), wallClock), length)
}
