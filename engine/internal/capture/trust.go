package capture

import (
	"context"
	"time"

	"tidemark/engine/internal/db"
	"tidemark/engine/internal/plan"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
	"tidemark/engine/internal/table"
	"tidemark/engine/internal/watermark"
)

// This file holds the signs that a watermark would hide rows. Each is a hazard of kind Skip.

// SurveySince surveys what a load reads from a start, and asks whether that start can be trusted.
func SurveySince(ctx context.Context, t *table.Table, start watermark.Value) (s Survey, err error) {
	if s, err = SurveyWindow(ctx, t, Since(t, start)); err != nil {
		return s, err
	}
	if s.Newest.IsSet() {
		err = s.leaveFarOffNumbers(ctx, t, start)
	} else if s.Window.Lower {
		err = s.noteSourceBehind(ctx, t, start)
	}
	return s, err
}

// leaveFarOffNumbers keeps the watermark from following a few numbers that lie far above all the
// others, as it does not follow a date in the future. Once there are many, they are the new series.
func (s *Survey) leaveFarOffNumbers(ctx context.Context, t *table.Table, start watermark.Value) error {
	const examined = 100
	m, c, now := t.Mapping, ColumnOf(t.Mapping), time.Now()
	// A warehouse scatters its IDs, and a rowversion is shared with other tables.
	if m.Axis.Dated() || m.Axis.Type.Kind == schema.RowVersion || m.Source.Traits().Warehouse {
		return nil
	}
	if start.IsSet() && s.Rows > examined && !s.Newest.FarAbove(start, now) {
		return nil
	}
	var highest []watermark.Value
	query := m.Source.Page(m.Select([]string{c.Sortable() + " AS tidemark_mark"}, c.expr()+" IS NOT NULL")+"\nORDER BY "+c.expr()+" DESC", 0, examined)
	err := t.Source.Each(ctx, nil, query, func(row db.Row) error {
		if value, unreadable := m.Axis.Parse(row.Text(0)); unreadable == nil {
			highest = append(highest, value)
		}
		return nil
	})
	n := watermark.FarOff(highest, now)
	if n == 0 || err != nil {
		return err
	}
	// A row that came after the survey must not raise the watermark, since its transaction was not waited for.
	s.Newest = watermark.Min(s.Newest, highest[n])
	farOff := problem.Say("%s a %s far above all the others: up to %s, where the others end at %s.",
		problem.Count(int64(n), "row has", "rows have"), m.Watermark.Name, m.Axis.Text(highest[0]), m.Axis.Text(highest[n]))
	if start.After(highest[n]) && start.FarAbove(highest[n], now) {
		s.Hazards.Add(problem.Skip, "%s The watermark is there too, so runs skip new rows below it. %s moves it back.", farOff, problem.Reset.For(m.Config.Name))
	} else {
		s.Hazards.Add(problem.Skip, "%s Such rows are loaded, but the watermark does not follow them.", farOff)
	}
	return nil
}

// noteSourceBehind is for an empty window. The row that set the watermark should be in it.
func (s *Survey) noteSourceBehind(ctx context.Context, t *table.Table, start watermark.Value) error {
	whole := *t.Mapping
	whole.Where = "" // That row may only have left the filter.
	m, c := &whole, ColumnOf(&whole)
	if m.Axis.Dated() {
		// A person or a control table may well choose a time at which no row changed.
		origin, err := t.Log().Origin(ctx)
		if origin == nil || origin.Kind != plan.Load || t.Start.ControlMoved {
			return err
		}
	}
	var newest string
	var inWindow bool
	result := db.Result{
		db.TextOf(sqlgen.Nest(c.greatest(c.reachable())), &newest),
		db.BoolOf(sqlgen.Flag("EXISTS "+sqlgen.Nest(m.Select([]string{"1"}, s.Window.bounded(m), c.reachable()))), &inWindow),
	}
	row, err := t.Source.First(ctx, s.Window.Values, sqlgen.Select(result.Columns(), ""))
	if result.Read(row); newest != "" && !inWindow {
		s.Hazards.Add(problem.Skip, "The source ends at %s, before the watermark %s, so runs read nothing. It was restored, its IDs were restarted, or its newest rows were deleted. "+
			"Find and mend the differences with %s, and then reset the watermark to where the source ends.", newest, m.Axis.Text(start), problem.Repair.For(m.Config.Name))
	}
	return err
}
