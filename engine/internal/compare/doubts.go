package compare

import (
	"tidemark/engine/internal/mapping"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
)

// Doubt is something about labelled rows that may be wrong, and so is a warning and stops nothing.
type Doubt struct {
	Warning problem.Advice
	// Among holds if a table of labelled rows gives cause for it.
	Among func(rows string) string
}

func anyRow(conditions ...string) func(string) string {
	return func(rows string) string {
		return "EXISTS " + sqlgen.Nest(sqlgen.SelectOne("1", rows+" AS s", conditions...))
	}
}

// Doubts lists those that the types and the columns of a comparison make possible.
func Doubts(c Comparison) (doubts []Doubt) {
	doubt := func(among func(string) string, format string, args ...any) {
		doubts = append(doubts, Doubt{problem.Say(format, args...), among})
	}
	for _, f := range c.Fields {
		switch to := f.Target.Type; {
		case !f.Lossy || f.Type.Kind != schema.Text || to.Family == schema.SQLite:
		case to.Kind.Dated():
			doubt(anyRow(sqlgen.IsChange, guessedDate(c.Staged(f))),
				"%s holds text such as 01/02/2026, whose date the target has to guess. Convert it with an `expr` that names its format.", f.Name)
		case f.Key && to.Kind.Numeric():
			doubt(anyRow(sqlgen.IsChange, c.exactText(c.Staged(f), f)+" <> "+c.Target.AsText(c.Converted(f), to)),
				"The key %s loses its spelling in the target, as 007 does in 7, so two keys can become one row. %s finds those; if there are none, convert it with an `expr`.",
				f.Name, problem.Verify.For(c.Config.Name))
		}
	}
	if !c.joins() || !c.TargetFilled {
		return doubts
	}
	for _, f := range c.FieldsThat(mapping.Field.Fixed) {
		doubt(c.anyJoined(c.matched(), c.differs(f)),
			"%s has changed in the source, but is an identity column in the target, which no load can update. %s lists the rows.", f.Name, problem.Verify.For(c.Config.Name))
	}
	// Looking for another spelling reads all the target's keys, so a large table leaves it to verify.
	const mostKeys = 1_000_000
	if c.SplitsKeys() && c.TargetTable.Rows <= mostKeys {
		doubt(c.respeltKey, "A new key differs from one in the target only in letter case, which the source ignores. If it was respelt, the target now has both, and %s removes the old one.",
			problem.RepairExtra.For(c.Config.Name))
	}
	return doubts
}

// guessedDate holds for text that starts with a day and a month in either order, or depends on the clock.
func guessedDate(text string) string {
	slashed := "REPLACE(REPLACE(LTRIM(" + text + "), '-', '/'), '.', '/')"
	patterns := sqlgen.Each([]string{"_/_/%", "_/__/%", "__/_/%", "__/__/%"}, func(p string) string { return slashed + " LIKE '" + p + "'" })
	return sqlgen.Or(append(patterns, "LOWER("+text+") IN ('now', 'today', 'tomorrow', 'yesterday')")...)
}

func (c Comparison) anyJoined(conditions ...string) func(string) string {
	return func(rows string) string {
		return "EXISTS " + sqlgen.Nest(sqlgen.SelectOne("1", rows+" AS s\n"+c.lookup(), conditions...))
	}
}

func (c Comparison) respeltKey(rows string) string {
	folded := func(column func(mapping.Field) string) []string {
		return sqlgen.Each(c.Keys(), func(f mapping.Field) string { return f.Folded(column(f)) })
	}
	isNew := sqlgen.ActionIs(sqlgen.Insert)
	both := sqlgen.Select(folded(c.Converted), rows+" AS s", isNew) + "\nINTERSECT\n" + sqlgen.Select(folded(c.Stored), c.TargetName()+" AS t", c.Live())
	return "CASE WHEN " + anyRow(isNew)(rows) + " THEN " + sqlgen.Flag("EXISTS "+sqlgen.Nest(both)) + " END = 1"
}

// Undone warns when rows that were just written differ in the target, as they can after a trigger.
// inRange picks the rows that were written, or is empty.
func Undone(c Comparison, inRange string) Doubt {
	return Doubt{
		problem.Say("A trigger or a policy of %s dropped or changed rows that this run wrote, so its counts may be too high. %s lists them.",
			c.TargetTable.Name, problem.Verify.For(c.Config.Name)),
		c.anyJoined(sqlgen.IsChange, inRange, c.action()+" <> 'unchanged'"),
	}
}

// OrKept extends a doubt to the extra keys, in a table, that are still live in the target.
func (d Doubt) OrKept(m *mapping.Mapping, extraKeys string) Doubt {
	same := sqlgen.Each(m.Keys(), func(f mapping.Field) string { return m.Stored(f) + " = " + m.Staged(f) })
	kept := sqlgen.Exists(extraKeys+" AS s JOIN "+m.TargetName()+" AS t ON "+sqlgen.And(same...), m.Live(), sqlgen.If(m.SetsAside, sqlgen.IsChange))
	return Doubt{d.Warning, func(rows string) string { return sqlgen.Or(d.Among(rows), kept) }}
}
