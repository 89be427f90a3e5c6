package compare

import (
	"fmt"
	"slices"

	"tidemark/engine/internal/mapping"
	"tidemark/engine/internal/sqlgen"
)

// A table without a key cannot be joined to its target. Instead the rows of both are put together,
// and those that are alike are counted off against each other.

// side is the source's or the target's rows.
type side struct {
	from, condition string
	// value is a field as the target holds it, or would.
	value func(mapping.Field) string
	// names and columns are what the side's rows carry, if they are the ones that are wanted.
	names, columns []string
}

func sourceSide(c Comparison) side {
	carried := c.Extract.Columns(c.Mapping)
	return side{from: c.From + " AS s", value: c.Converted, names: sqlgen.Each(carried, c.Quoted), columns: sqlgen.Each(carried, c.Staged)}
}

func targetSide(c Comparison) side {
	return side{from: c.TargetName() + " AS t", condition: c.inScope(), value: c.Stored, names: sqlgen.Each(c.Fields, c.Quoted), columns: sqlgen.Each(c.Fields, c.Stored)}
}

// The conditions on the rows of countedOff.
const (
	isOurs     = "s.tidemark_side = 1"
	hasPartner = "s.tidemark_rank > s.tidemark_surplus"
)

// countedOff is a table s of the rows of both sides. A row that isOurs hasPartner unless their side has too few like it.
func countedOff(m *mapping.Mapping, ours, theirs side) string {
	var same []string
	rows := func(s side, sign int, carried []string) string {
		columns := slices.Clone(carried)
		for i := range columns {
			columns[i] += " AS " + ours.names[i]
		}
		same = nil
		for _, f := range m.Fields {
			for _, expr := range m.Target.Grouping(s.value(f), f.Target.Type) {
				same = append(same, fmt.Sprint("tidemark_same_", len(same)))
				columns = append(columns, expr+" AS "+same[len(same)-1])
			}
		}
		return sqlgen.Select(append(columns, fmt.Sprint(sign, " AS tidemark_side")), s.from, s.condition)
	}
	both := rows(ours, 1, ours.columns) + "\nUNION ALL\n" + rows(theirs, -1, slices.Repeat([]string{"NULL"}, len(ours.columns)))
	alike := "PARTITION BY " + sqlgen.List(same)
	return sqlgen.Nest(sqlgen.Select([]string{
		"s.*", "ROW_NUMBER() OVER (" + alike + " ORDER BY tidemark_side DESC) AS tidemark_rank", "SUM(tidemark_side) OVER (" + alike + ") AS tidemark_surplus",
	}, sqlgen.Nest(both)+" AS s")) + " AS s"
}
