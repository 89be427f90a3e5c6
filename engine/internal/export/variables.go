package export

import (
	"fmt"
	"math"
	"time"

	"tidemark/engine/internal/capture"
	"tidemark/engine/internal/driver/tsql"
	"tidemark/engine/internal/load"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
	"tidemark/engine/internal/state"
	"tidemark/engine/internal/watermark"
)

// variables writes the SQL by which a procedure works out the values that the engine gives a plan.
type variables struct {
	load.Job
	platform tsql.Platform
	window   capture.Window
	// offset is that of the watermark column's zone from UTC. Nil means the server's own time.
	offset *time.Duration
}

const newest sqlgen.Param = "newest"

func set(p sqlgen.Param, value string) string { return "SET " + p.SQL() + " = " + value }

func (v variables) catching() sqlgen.Catching { return v.Target.(sqlgen.Catching) }

func (v variables) refuse(condition, message string) string {
	return v.platform.ThrowIf(condition+"\n ", v.Target.Literal(message))
}

// origin is what an adopted control table holds before the first load.
func (v variables) origin() string { return v.Axis.Text(v.Axis.Origin()) }

func (v variables) typed(value sqlgen.Param) string {
	return v.Source.Bound(value.SQL(), v.Watermark.Type)
}

// text spells a watermark; an instant in UTC, as the engine does.
func (v variables) text(expr string) string {
	if v.Watermark.Type.Kind == schema.TimestampTZ {
		expr = tsql.InUTC(expr)
	}
	return v.Target.AsText(expr, v.Watermark.Type)
}

func (v variables) dated() bool { return v.Watermark.Type.Kind.Dated() }

func (v variables) clock() string {
	switch {
	case v.Watermark.Type.Kind == schema.TimestampTZ:
		return "SYSDATETIMEOFFSET()"
	case v.offset != nil:
		return fmt.Sprintf("DATEADD(minute, %d, SYSUTCDATETIME())", int(v.offset.Minutes()))
	default:
		return "SYSDATETIME()"
	}
}

func (v variables) readState() []string {
	stored := v.Store.Stored()
	statements := []string{
		v.refuse(fmt.Sprint(stored.Version, " > ", state.FormatVersion),
			"The state has a newer format. Export this procedure again."),
		set(sqlgen.Actor, v.Target.Login()),
		set(sqlgen.Token, v.catching().NewToken()),
		set(sqlgen.LastRunID, stored.LastRunID),
		set(sqlgen.Revision, "COALESCE("+stored.Revision+", 0)"),
		set(sqlgen.StoredWatermark, stored.Watermark),
		set(sqlgen.WatermarkBefore, sqlgen.StoredWatermark.SQL()),
		set(sqlgen.ControlMoved, "0"),
		v.refuse(sqlgen.WatermarkBefore.SQL()+" IS NOT NULL AND "+stored.WatermarkColumn+" <> "+sqlgen.WatermarkColumn.SQL(),
			"The watermark belongs to another column. Run tidemark once, and export this procedure again."),
	}
	if v.dated() {
		statements = append(statements, set(sqlgen.Present, v.text(v.clock())))
	}
	if v.Store.Control != nil {
		statements = append(statements, v.followControl()...)
	}
	return append(statements,
		set(sqlgen.WindowFrom, v.lookBack()),
		set(sqlgen.RunID, sqlgen.LastRunID.SQL()+" + 1 + "+sqlgen.ControlMoved.SQL()))
}

// followControl takes a value that someone else put in the control table, unless it is in the future.
func (v variables) followControl() []string {
	stored, seen, before := v.Store.Stored(), sqlgen.ControlSeen.SQL(), sqlgen.WatermarkBefore.SQL()
	origin := v.Source.Bound(v.Target.Literal(v.origin()), v.Watermark.Type)
	moved := "COALESCE(" + seen + ", '') <> COALESCE(" + stored.ControlValue + ", '?')"
	if v.dated() {
		moved += "\n  AND (" + seen + " IS NULL OR " + v.typed(sqlgen.ControlSeen) + " <= " + v.typed(sqlgen.Present) + ")"
	}
	differs := "COALESCE(" + v.typed(sqlgen.WatermarkBefore) + ", " + origin + ") <> COALESCE(" + v.typed(sqlgen.StoredWatermark) + ", " + origin + ")"
	return []string{
		set(sqlgen.ControlSeen, v.Store.Control.Value()),
		"IF " + moved + "\n  SET " + before + " = CASE WHEN " + v.typed(sqlgen.ControlSeen) + " <> " + origin + " THEN " + seen + " END",
		"IF " + stored.Revision + " IS NOT NULL\n  AND " + differs + "\n  " + set(sqlgen.ControlMoved, "1"),
	}
}

// lookBack is where the window starts: NULL before the first load, or where the column has no such date.
func (v variables) lookBack() string {
	before := v.typed(sqlgen.WatermarkBefore)
	if !v.dated() {
		return v.text(fmt.Sprintf("%s - %d", before, v.Lookback.IDs))
	}
	if v.Watermark.Type.Kind != schema.TimestampTZ {
		before = sqlgen.Cast(before, "datetime2(7)")
	}
	seconds := int(math.Ceil(v.Lookback.Duration.Seconds()))
	lowest, _ := watermark.ParseMoment(v.lowest())
	earliest := v.Target.Literal(lowest.Time.Add(time.Duration(seconds) * time.Second).Format(time.DateTime))
	return "CASE WHEN " + before + " >= " + earliest + "\n  THEN " + v.text(fmt.Sprintf("DATEADD(second, -%d, %s)", seconds, before)) + " END"
}

func (v variables) lowest() string {
	lowest, _ := v.Source.Scale(v.Watermark.Origin).Extremes()
	return lowest
}

// checkTables stops at a target that was emptied, and at a column that is gone.
func (v variables) checkTables() []string {
	d, compile := v.Target, v.catching().Compile
	target := "OBJECT_ID(" + d.Literal(v.TargetName()) + ")"
	const emptied = "The target was emptied or dropped, but its watermark was kept. Use tidemark reset."
	kept := sqlgen.And(sqlgen.WatermarkBefore.SQL()+" IS NOT NULL", v.Store.Stored().TargetHadRows+" = 1")
	if v.Store.Control != nil {
		kept += "\n  AND " + v.typed(sqlgen.WatermarkBefore) + " >= " + v.typed(sqlgen.StoredWatermark)
	}
	statements := append([]string{"IF " + kept + "\nBEGIN\n" + sqlgen.Indent(sqlgen.Terminated([]string{
		v.refuse(target+" IS NULL", emptied),
		v.refuse("NOT EXISTS (SELECT 1 FROM "+v.TargetName()+")", emptied),
	})) + "\nEND"}, sqlgen.Each(v.Names(), compile)...)
	if !v.TargetTable.Exists {
		// An earlier call may have created it.
		statements = append(statements, "IF "+target+" IS NOT NULL\n"+compile(sqlgen.Select(sqlgen.ColumnNames(d, v.TargetColumns()), v.TargetName())))
	}
	return statements
}

// findNext comes before the rows are staged, so that the watermark passes no row that was not read.
func (v variables) findNext() []string {
	query := sqlgen.Nest(v.window.Newest(v.Mapping))
	findNewest := set(newest, v.text(query))
	if v.platform == tsql.SQLServer {
		findNewest = v.Target.Recompile("SELECT " + newest.SQL() + " = " + v.text("mark") + " FROM " + query + " AS a (mark)")
	}
	statements := []string{
		set(sqlgen.Lower, "COALESCE("+sqlgen.WindowFrom.SQL()+", "+v.Target.Literal(v.lowest())+")"),
		v.InSnapshot(findNewest),
		set(sqlgen.WatermarkAfter, "CASE WHEN "+newest.SQL()+" IS NULL OR "+v.typed(newest)+" <= "+v.typed(sqlgen.WatermarkBefore)+
			"\n  THEN "+sqlgen.WatermarkBefore.SQL()+" ELSE "+newest.SQL()+" END"),
	}
	if v.Store.Control == nil {
		return statements
	}
	return append(statements, set(sqlgen.ControlNext, "COALESCE("+v.controlText()+", "+v.Target.Literal(v.origin())+")"))
}

// controlText cuts off the digits that a coarser control column would round up, past rows yet to come.
func (v variables) controlText() string {
	own, control := v.Watermark.Type, v.Store.Control.Watermark.Type
	length := len(time.DateTime)
	switch {
	case !v.dated(), control.Kind != schema.Timestamp && control.Kind != schema.TimestampTZ:
		return sqlgen.WatermarkAfter.SQL()
	case control.Base == "smalldatetime":
		length -= len(":00")
	case control.Base == "datetime" && own.Scale >= control.Scale && own.Native != control.Native:
		length += len(".00") // It holds every hundredth, but only some thousandths.
	case control.Scale >= own.Scale:
		return sqlgen.WatermarkAfter.SQL()
	case control.Scale > 0:
		length += len(".") + control.Scale
	}
	wallClock := tsql.TypeOf("datetime2", 0, 0, 7, "")
	return fmt.Sprintf("LEFT(%s, %d)", v.Target.AsText(sqlgen.Cast(v.typed(sqlgen.WatermarkAfter), wallClock.Native), wallClock), length)
}
