package capture

import (
	"cmp"
	"strings"

	"tidemark/engine/internal/compare"
	"tidemark/engine/internal/mapping"
	"tidemark/engine/internal/sqlgen"
	"tidemark/engine/internal/table"
	"tidemark/engine/internal/watermark"
)

// Window selects the rows whose watermark column lies between two bounds. Its SQL has parameters for them.
type Window struct {
	// Lower keeps rows at or after the parameter Lower.
	Lower bool
	// Upper is the operator, < or <=, that tests rows against the parameter Upper, or empty.
	Upper string
	// Undated keeps the rows that have no watermark too.
	Undated bool

	// From and To are the bounds. Values binds them, and the source's clock.
	From, To watermark.Value
	Values   sqlgen.Bindings
}

// Between is the window from one value to another. A bound that is none, or that lies beyond what
// the column can hold, is left open.
func Between(t *table.Table, from watermark.Value, upper string, to watermark.Value) Window {
	m := t.Mapping
	lowest, highest := ColumnOf(m).scale().Extremes()
	w := Window{From: m.Axis.Within(from, lowest, highest), To: m.Axis.Within(to, lowest, highest)}
	w.Lower, w.Upper = w.From.IsSet(), sqlgen.If(w.To.IsSet(), upper)
	bind := func(v watermark.Value) sqlgen.Value { return m.WatermarkValue(m.Axis.Text(v)) }
	w.Values = sqlgen.Bindings{sqlgen.Lower: bind(w.From), sqlgen.Upper: bind(w.To)}
	if m.Axis.Dated() {
		now := m.Axis.Now(t.Clock)
		w.Values[sqlgen.Present], w.Values[sqlgen.Future] = bind(now), bind(now.Add(watermark.ClockSkew))
	}
	return w
}

// Since is what a load reads if it starts at a watermark: the rows from the look-back on, and
// those that have no watermark.
func Since(t *table.Table, start watermark.Value) Window {
	m, axis := t.Mapping, t.Mapping.Axis
	axis.Zone = cmp.Or(axis.Zone, t.Clock.Location())
	w := Between(t, axis.Back(start, m.Lookback), "", watermark.Value{})
	w.Undated = m.Watermark.Nullable || axis.Type.TextDate
	return w
}

// Extract reads the window's rows.
func (w Window) Extract() compare.Extract {
	return compare.Extract{Rows: w, UndatedLast: w.Lower && w.Undated}
}

// Classify reads the selected rows wherever they lie, and notes of each whether it is in the window.
func (w Window) Classify(m *mapping.Mapping, rows compare.Selection) compare.Extract {
	return compare.Extract{Rows: rows, InWindow: cmp.Or(w.Condition(m), "1 = 1")}
}

// Condition holds for the window's rows. It is empty if that is every row.
func (w Window) Condition(m *mapping.Mapping) string {
	bounded := w.bounded(m)
	return sqlgen.Or(bounded, sqlgen.If(bounded != "" && w.Undated, ColumnOf(m).Undated()))
}

func (w Window) bounded(m *mapping.Mapping) string {
	lower := sqlgen.If(w.Lower, ColumnOf(m).is(">=", sqlgen.Lower))
	// Behind a view or a query, such a planner would rather scan in the order of a join or of the key.
	if guessing, ok := m.Source.(sqlgen.Guessing); ok && w.Lower && m.SourceTable.View && m.Watermark.Column != "" {
		lower = guessing.Selective(lower)
	}
	return sqlgen.And(lower, w.belowUpper(m))
}

func (w Window) belowUpper(m *mapping.Mapping) string {
	return sqlgen.If(w.Upper != "", ColumnOf(m).is(w.Upper, sqlgen.Upper))
}

// Query implements compare.Selection. Where a key can repeat, it makes sure that no row which is
// read can replace a newer one of its key.
func (w Window) Query(m *mapping.Mapping, columns []mapping.Field) string {
	switch {
	case !m.UniqueKey && w.Upper != "":
		return m.Read(columns, w.bounded(m)) + "\nUNION ALL\n" + w.newerVersions(m, columns)
	case !m.UniqueKey && w.Lower && w.Undated:
		return m.Read(columns, w.bounded(m)) + "\nUNION ALL\n" + onlyUndated(m, columns)
	default:
		return m.Read(columns, w.Condition(m))
	}
}

// newerVersions reads the later rows of the window's keys, so that a backfill of an old range
// cannot bring an old version back.
func (w Window) newerVersions(m *mapping.Mapping, columns []mapping.Field) string {
	after := strings.NewReplacer("<=", ">", "<", ">=").Replace(w.Upper)
	keys := "SELECT DISTINCT" + strings.TrimPrefix(m.Read(m.Keys(), w.bounded(m)), "SELECT")
	newer := m.Read(columns, ColumnOf(m).is(after, sqlgen.Upper))
	return sqlgen.SelectOne("a.*", sqlgen.Nest(newer)+" AS a\nJOIN "+sqlgen.Nest(keys)+" AS b ON "+pairedKeys(m))
}

// onlyUndated reads the undated rows of the keys that have no dated one. A dated row counts as
// newer, even if it lies before the window.
func onlyUndated(m *mapping.Mapping, columns []mapping.Field) string {
	keys, undated := m.Keys(), ColumnOf(m).Undated()
	pairs := sqlgen.Nest(m.Read(columns, undated)) + " AS a\nLEFT JOIN " + sqlgen.Nest(m.Read(keys, "NOT ("+undated+")")) + " AS b ON " + pairedKeys(m)
	return sqlgen.SelectOne("a.*", pairs, "b."+m.Source.Quote(keys[0].Name)+" IS NULL")
}

func pairedKeys(m *mapping.Mapping) string {
	return sqlgen.And(sqlgen.Each(m.Keys(), func(f mapping.Field) string {
		name := m.Source.Quote(f.Name)
		return "a." + name + " = b." + name
	})...)
}

// Newest finds the value to which a load of the window may move the watermark.
func (w Window) Newest(m *mapping.Mapping) string {
	c := ColumnOf(m)
	return c.greatest(w.bounded(m), c.reachable())
}

// CountUpTo counts the window's rows, but stops at limit.
func (w Window) CountUpTo(m *mapping.Mapping, limit int) string {
	rows := m.Source.Page(m.Select([]string{"1 AS n"}, w.Condition(m)), 0, limit)
	return m.Source.Recompile(sqlgen.SelectOne("COUNT(*)", sqlgen.Nest(rows)+" AS a"))
}

// CountDated counts the window's dated rows. lower is the operator for the lower bound, > or >=.
func (w Window) CountDated(m *mapping.Mapping, lower string) string {
	c := ColumnOf(m)
	return m.Source.Recompile(m.Select([]string{m.Source.Count("*")},
		sqlgen.If(w.Lower, c.is(lower, sqlgen.Lower)), w.belowUpper(m), "NOT ("+c.Undated()+")"))
}
