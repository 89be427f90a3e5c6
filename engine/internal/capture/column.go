package capture

import (
	"tidemark/engine/internal/mapping"
	"tidemark/engine/internal/sqlgen"
	"tidemark/engine/internal/watermark"
)

// Column writes expressions on a source's watermark column.
type Column struct{ m *mapping.Mapping }

// ColumnOf is the watermark column of a mapping.
func ColumnOf(m *mapping.Mapping) Column { return Column{m} }

func (c Column) expr() string { return c.m.Watermark.Expr }

func (c Column) scale() sqlgen.Scale { return c.m.Source.Scale(c.m.Watermark.Origin) }

func (c Column) textDate() bool { return c.m.Watermark.Origin.TextDate }

func (c Column) bound(p sqlgen.Param) string { return c.m.Source.Bound(p.SQL(), c.m.Watermark.Origin) }

// is compares the column with a parameter, in a way that an index can serve.
func (c Column) is(operator string, p sqlgen.Param) string {
	return c.scale().Compare(c.expr(), operator, c.bound(p))
}

// Sortable is the column in a form that sorts from the oldest to the newest.
func (c Column) Sortable() string { return c.scale().Sortable(c.expr()) }

// AsIndexed is the column in the order of its index. For text dates that is the order of the text.
func (c Column) AsIndexed() string {
	if c.textDate() {
		return c.expr()
	}
	return c.Sortable()
}

// Undated holds for the rows that have no watermark.
func (c Column) Undated() string { return sqlgen.Or(c.undatedCases()...) }

// undatedCases lists the ways in which a row can lack a watermark. Each must be one that an index
// can serve and that can occur, or SQLite scans the table for the whole OR.
func (c Column) undatedCases() []string {
	junk := c.scale().Junk(c.expr())
	return sqlgen.NonEmpty([]string{sqlgen.If(c.m.Watermark.Nullable || junk == "", c.expr()+" IS NULL"), junk})
}

func (c Column) readable() string { return c.scale().Readable(c.expr()) }

// Unreadable holds for the text that is no date.
func (c Column) Unreadable() string {
	return sqlgen.And(c.expr()+" IS NOT NULL", sqlgen.Or(c.scale().Junk(c.expr()), "NOT ("+c.readable()+")"))
}

// reachable is the condition for the values that the watermark may take. A date must not be in the
// future, and a rowversion must be older than every open transaction. It is empty for other types.
func (c Column) reachable() string {
	if c.m.Watermark.Origin.Kind.Dated() {
		return sqlgen.And(c.is("<=", sqlgen.Present), c.readable())
	}
	return c.scale().BeforeOpenTransactions(c.expr())
}

// greatest finds the last value among the rows that meet the conditions. It converts outside the
// aggregate, which an index can then answer.
func (c Column) greatest(conditions ...string) string {
	value := "MAX(" + c.expr() + ")"
	if !c.textDate() {
		value = c.scale().Sortable(value)
	}
	return c.m.Select([]string{value}, conditions...)
}

// SpeltUnlike holds for the text dates that are not spelt as the example is. Only SQLite has text
// dates, and its GLOB is quicker than LIKE and tells t from T.
func (c Column) SpeltUnlike(example string) (condition string, values sqlgen.Bindings) {
	return c.expr() + " NOT GLOB " + sqlgen.Spelling.SQL(), sqlgen.Bindings{sqlgen.Spelling: sqlgen.Text(watermark.Pattern(example))}
}

// First reads the column of one row that meets the conditions.
func (c Column) First(conditions ...string) string {
	return c.m.Source.Page(c.m.Select([]string{c.expr()}, conditions...), 0, 1)
}
