package engine

import (
	"cmp"
	"context"

	"tidemark/engine/internal/sqlgen"
	mark "tidemark/engine/internal/watermark"
)

// window is a stretch of the watermark column, with its bounds bound.
type window struct {
	sqlgen.Window
	from, to mark.Value
	values   sqlgen.Bindings
}

// between is the window from one value to another. A bound that is none, or that lies beyond
// what the column can hold, is left open.
func (s *session) between(from mark.Value, upper string, to mark.Value) window {
	lowest, highest := s.job.Source.Scale(s.job.Mark.Origin).Extremes()
	w := window{from: s.axis.Within(from, lowest, highest), to: s.axis.Within(to, lowest, highest)}
	if w.Lower = w.from.IsSet(); w.to.IsSet() {
		w.Upper = upper
	}
	w.values = sqlgen.Bindings{sqlgen.Lower: s.bind(w.from), sqlgen.Upper: s.bind(w.to)}
	if s.axis.Dated() {
		w.values[sqlgen.Present], w.values[sqlgen.Future] = s.bind(s.now()), s.bind(s.now().Add(clockSkew))
	}
	return w
}

func (s *session) bind(v mark.Value) sqlgen.Value { return s.markValue(s.axis.Text(v)) }

// since is what a load reads if it starts at a watermark.
func (s *session) since(watermark mark.Value) window {
	axis := s.axis
	axis.Zone = cmp.Or(axis.Zone, s.clock.Location())
	w := s.between(axis.Back(watermark, s.lookback), "", mark.Value{})
	w.Undated = s.job.Mark.Nullable || s.axis.Type.TextDate
	return w
}

// survey is what one pass over a window found.
type survey struct {
	rows, undated, future int64
	// greatest is the window's last value in the order of its index, as stored.
	greatest string
	// newest is the highest value that is not in the future.
	newest mark.Value
}

// survey also narrows the window to dated rows where it has no others and that saves a join.
func (s *session) survey(ctx context.Context, w *window) (survey, error) {
	row, err := s.source.first(ctx, w.values, s.job.Source.Recompile(s.job.Survey(w.Window, s.markIndexed())))
	if err != nil {
		return survey{}, err
	}
	found := survey{rows: row.Int(0), undated: row.Int(1), future: row.Int(2), greatest: row.Text(3)}
	if found.newest, err = s.newest(ctx, *w, found, row.Text(4)); err != nil {
		return found, err
	}
	if !s.job.UniqueKey && found.undated == 0 {
		w.Undated = false
	}
	if found.undated > 0 {
		s.warn(HazardData, "%s no %s (NULL), and so must be read on every run.", counted(found.undated, "row has", "rows have"), s.job.Mark.Name)
	}
	if found.future > 0 {
		s.warn(HazardData, "%s dated in the future, up to %s. Such rows are loaded, but the watermark does not follow them.",
			counted(found.future, "row is", "rows are"), found.greatest)
	}
	return found, nil
}

func (s *session) newest(ctx context.Context, w window, found survey, stored string) (mark.Value, error) {
	value, err := s.axis.Parse(stored)
	if s.axis.Type.TextDate && value.IsSet() {
		row, err := s.source.first(ctx, w.values.With(spelledAs(stored)).With(sqlgen.Bindings{sqlgen.Probe: s.bind(value)}), s.job.NewestSpelled())
		if err != nil {
			return value, err
		}
		latest, _ := s.axis.Parse(row.Text(0))
		return mark.Max(value, latest), nil
	}
	if !value.IsSet() && s.axis.Type.TextDate && !s.watermark.IsSet() && found.rows > found.undated {
		_, err = s.axis.Parse(found.greatest)
	}
	// A typed date that cannot be read is infinity or before the year 1, and moves nothing.
	if err != nil && (s.axis.Type.TextDate || !s.axis.Dated()) {
		return value, failure("the watermark column %s cannot be used: %v", s.job.Mark.Name, err).
			hint("Correct such values, or convert the column with an `expr` under `columns`.")
	}
	return value, nil
}

func spelledAs(date string) sqlgen.Bindings {
	return sqlgen.Bindings{sqlgen.Spelling: sqlgen.Text(mark.Pattern(date))}
}

// markIndexed reports whether a window can be read without a scan.
func (s *session) markIndexed() bool {
	return s.job.Mark.Column != "" && s.job.SourceTable.IndexedOn(s.job.Mark.Column)
}

// seeks reports whether so many rows are better looked up in the target than joined to all of it.
func (s *session) seeks(rows int64) bool {
	const fewerBy = 5
	return s.targetTable.UniqueOn(s.job.KeyNames()) && rows*fewerBy <= s.targetTable.Rows
}
