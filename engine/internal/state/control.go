package state

import (
	"context"
	"time"

	"tidemark/engine/human"
	"tidemark/engine/internal/config"
	"tidemark/engine/internal/conn"
	"tidemark/engine/internal/db"
	"tidemark/engine/internal/mapping"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
	"tidemark/engine/internal/watermark"
)

// Control is an adopted control table: a hand-made table with one watermark for each loaded table.
type Control struct {
	Table           schema.Table
	Name, Watermark schema.Column

	dialect sqlgen.Dialect
}

func adopt(d sqlgen.Dialect, configured config.Control, table schema.Table) (*Control, error) {
	if !table.Exists {
		return nil, problem.Misuse("the control table %s does not exist, or this login cannot see it", table.Name).In("control").
			Advise("Correct `control.table`, or leave `control` out to let Tidemark keep the watermarks itself.")
	}
	var columns [2]schema.Column
	for i, name := range []string{configured.NameColumn, configured.WatermarkColumn} {
		var found bool
		if columns[i], found = table.Column(name); !found {
			return nil, problem.Misuse("the control table %s has no column %s", table.Name, name).In("control").
				Advise("%s", human.Suggest(name, table.ColumnNames(), "Correct the name under `control`."))
		}
	}
	return &Control{Table: table, Name: columns[0], Watermark: columns[1], dialect: d}, nil
}

func (c *Control) in(d sqlgen.Dialect) *Control {
	moved := *c
	moved.dialect, moved.Table, moved.Watermark.Type = d, sqlgen.TableIn(d, c.Table), sqlgen.Mapped(d, c.Watermark.Type)
	return &moved
}

func (c *Control) table() string { return c.Table.Name.Quoted(c.dialect.Quote) }

func (c *Control) ownRow() string {
	return c.dialect.Quote(c.Name.Name) + " = " + sqlgen.TableName.SQL()
}

// Value is an expression for the table's watermark in the control table, as text or NULL.
func (c *Control) Value() string {
	d := c.dialect
	value := d.AsText("MAX("+d.Quote(c.Watermark.Name)+")", c.Watermark.Type)
	return sqlgen.Subquery(sqlgen.SelectOne(d.Exact(value, sqlgen.Varchar(d, 0)), c.table(), c.ownRow()))
}

// lock writes the table's row as it is.
func (c *Control) lock() string {
	column := c.dialect.Quote(c.Watermark.Name)
	return update(c.table(), []setting{{column, column}}, "", c.ownRow())
}

// advance writes the next watermark, provided that the control table still holds what we left there.
func (c *Control) advance(written string) []string {
	d := c.dialect
	next := setting{d.Quote(c.Watermark.Name), d.Bound(sqlgen.ControlNext.SQL(), c.Watermark.Type)}
	return []string{
		sqlgen.StopIf(d, "control_moved", sqlgen.Stale, "someone moved the watermark in the control table during the run", differs(c.Value(), written)),
		update(c.table(), []setting{next}, "", c.ownRow()),
		insert(c.table(), []setting{bind(d.Quote(c.Name.Name), sqlgen.TableName), next}, "NOT "+sqlgen.Exists(c.table(), c.ownRow())),
	}
}

// ControlRow is a row of a control table.
type ControlRow struct{ Name, Watermark string }

// Rows lists the control table, by name.
func (c *Control) Rows(ctx context.Context, target *conn.Reader) (rows []ControlRow, err error) {
	var r ControlRow
	name := c.dialect.Quote(c.Name.Name)
	result := db.Result{db.TextOf(name, &r.Name), db.TextOf(c.dialect.Quote(c.Watermark.Name), &r.Watermark)}
	err = target.Each(ctx, nil, sqlgen.Select(result.Columns(), c.table())+"\nORDER BY "+name, func(row db.Row) error {
		result.Read(row)
		rows = append(rows, r)
		return nil
	})
	return rows, err
}

// holds fails if the control table's column is of the wrong sort for a table's watermark.
func (c *Control) holds(m *mapping.Mapping) error {
	if t := c.Watermark.Type; !t.TextDate && t.Kind != schema.Text && t.Kind.Dated() != m.Axis.Dated() {
		return problem.Misuse("%s.%s is of type %s, and cannot hold a watermark of type %s", c.Table.Name, c.Watermark.Name, t.Native, m.Axis.Type.Native).
			In("control").Advise("Load %s from a profile without `control`.", m.Config.Name)
	}
	return nil
}

// parse reads the control table's text. The value that it holds before the first load is none.
func (c *Control) parse(m *mapping.Mapping, text string, clock time.Time) (watermark.Value, error) {
	value, err := m.Axis.Parse(text)
	if err == nil && value.Compare(m.Axis.Origin()) == 0 {
		return watermark.Value{}, nil
	}
	if err == nil && m.Axis.Dated() && value.IsSet() {
		// The control column may have a zone where the watermark column has none.
		var typed watermark.Typed
		typed, err = m.Axis.Read(text, watermark.Value{}, clock)
		value = typed.Value
	}
	if err != nil {
		return value, problem.Failure("the watermark of %s in %s cannot be read: %v", m.Config.Name, c.Table.Name, err).Advise("Correct it there.")
	}
	return value, nil
}

// spell binds a watermark for the control table's column.
func (c *Control) spell(m *mapping.Mapping, v watermark.Value) sqlgen.Value {
	axis := m.Axis
	if t := c.Watermark.Type; t.Kind.Dated() && !t.TextDate && (t.Kind != schema.TimestampTZ || axis.Type.Kind == t.Kind) {
		axis.Type = t
	}
	if !v.IsSet() {
		v = axis.Origin()
	}
	if axis.Type.Native != m.Axis.Type.Native {
		v = axis.Floor(v) // If it were rounded up, a hand-written script would skip the rows in between.
	}
	if axis.Dated() {
		return sqlgen.Text(axis.Text(v)) // The control column may hold text.
	}
	return m.WatermarkValue(axis.Text(v))
}
