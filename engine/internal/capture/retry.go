package capture

import (
	"slices"

	"tidemark/engine/internal/mapping"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
	"tidemark/engine/internal/state"
	"tidemark/engine/internal/table"
)

// Retried holds for the source's rows that were set aside, and that the window no longer reaches. It is empty if there can be none.
func (w Window) Retried(t *table.Table) string {
	m, inWindow := t.Mapping, w.Condition(t.Mapping)
	var keys []string
	for _, row := range t.Rejects {
		// After a change of `key`, the plan asks for a backfill.
		if slices.Equal(row.Columns, m.KeyNames()) {
			keys = append(keys, "("+hasKey(m, row)+")")
		}
	}
	if keys == nil || inWindow == "" {
		return ""
	}
	return sqlgen.And("("+sqlgen.Chain(keys, "\n    OR ")+")", sqlgen.Flag(inWindow)+" = 0")
}

func hasKey(m *mapping.Mapping, row state.BadRow) string {
	return sqlgen.And(sqlgen.Each(m.Keys(), func(f mapping.Field) string {
		if row.Key[f.KeyPosition] == nil {
			return f.Expr + " IS NULL"
		}
		return KeyEquals(m.Source, f.Expr, f.Origin, m.Source.Literal(row.Key.Text(f.KeyPosition)))
	})...)
}

// KeyEquals compares a key column with a value that is text. A column without a type may hold that text, or the number that it spells.
func KeyEquals(d sqlgen.Source, column string, t schema.Type, value string) string {
	return sqlgen.Or(column+" = "+d.Bound(value, t), sqlgen.If(t.Kind == schema.Any, column+" = "+value))
}
