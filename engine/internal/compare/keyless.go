package compare

import (
	"fmt"

	"tidemark/engine/internal/mapping"
	"tidemark/engine/internal/sqlgen"
)

// A table without a key cannot be joined to its target. Instead the rows of both are put together,
// and those that are alike are counted off against each other.

// side is the source's or the target's rows.
type side struct {
	from, condition string
	// columns are what a row has, each of the type that it has there. column reads one.
	columns []mapping.Field
	column  func(mapping.Field) string
	// inTarget is a field as the target holds it, or would.
	inTarget func(mapping.Field) string
}

func sourceSide(c Comparison) side {
	return side{from: c.From + " AS s", columns: c.Extract.Columns(c.Mapping), column: c.Staged, inTarget: c.Converted}
}

func targetSide(c Comparison) side {
	return side{from: c.TargetName() + " AS t", condition: c.inScope(), columns: asStored(c.Mapping).Fields, column: c.Stored, inTarget: c.Stored}
}

// The conditions on the rows of countedOff.
const (
	isOurs     = "s.tidemark_side = 1"
	hasPartner = "s.tidemark_rank > s.tidemark_surplus"
)

// countedOff is a table s of the rows of both sides, of which only ours keep their columns. A row that
// isOurs hasPartner unless their side has too few like it.
func countedOff(m *mapping.Mapping, ours, theirs side) string {
	grouping := func(s side) (exprs []string) {
		for _, f := range m.Fields {
			exprs = append(exprs, m.Target.Grouping(s.inTarget(f), f.Target.Type)...)
		}
		return exprs
	}
	var same []string
	own := sqlgen.Each(ours.columns, func(f mapping.Field) string { return ours.column(f) + " AS " + m.Quoted(f) })
	for i, expr := range grouping(ours) {
		same = append(same, fmt.Sprint("tidemark_same_", i))
		own = append(own, expr+" AS "+same[i])
	}
	other := append(sqlgen.Each(ours.columns, func(f mapping.Field) string { return sqlgen.NullOf(f.Type) }), grouping(theirs)...)
	both := sqlgen.Select(append(own, "1 AS tidemark_side"), ours.from, ours.condition) +
		"\nUNION ALL\n" + sqlgen.Select(append(other, "-1"), theirs.from, theirs.condition)
	alike := "PARTITION BY " + sqlgen.List(same)
	return sqlgen.Nest(sqlgen.Select([]string{
		"s.*", "ROW_NUMBER() OVER (" + alike + " ORDER BY tidemark_side DESC) AS tidemark_rank", "SUM(tidemark_side) OVER (" + alike + ") AS tidemark_surplus",
	}, sqlgen.Nest(both)+" AS s")) + " AS s"
}
