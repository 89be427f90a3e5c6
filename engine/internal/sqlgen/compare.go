package sqlgen

import (
	"fmt"
	"slices"
	"strings"
)

// Comparison sets extracted rows against the target. Runs, previews and verification all use it,
// so they cannot disagree about which rows are new, changed or identical.
type Comparison struct {
	*Job
	Extract
	// Feed is the extracted rows as a table in the target's database.
	Feed string
	// Seek says that the rows are few and the target is large and indexed.
	Seek bool
	// Absent says that the target does not exist.
	Absent bool
}

// delta gives one row for each key: its newest version, and what a run would do with it.
func (c Comparison) delta(more ...string) string {
	columns := Each(c.Fields, c.staged)
	columns = append(columns,
		If(c.Marked, "s."+markColumn),
		If(c.RemoveWhen != "", "s."+deletedColumn),
		If(c.Everything, "s."+pendingColumn),
		c.versions(),
		If(c.hasTwins(), c.twin()+" AS "+twinColumn),
		c.action()+" AS "+ActionColumn)
	from, newest := c.Feed+" AS s", ""
	if !c.TrustedKey() {
		from, newest = Nest(c.ranked())+" AS s", "s.tidemark_rank = 1"
	}
	if !c.Absent {
		from += "\n" + c.Target.Lookup(c.TargetName(), c.sameKey(), c.Seek)
	}
	return Select(append(columns, more...), from, newest)
}

// deltaFields are the columns of delta.
func (c Comparison) deltaFields() []Field {
	fields := slices.Clone(c.Fields)
	if c.Marked {
		fields = append(fields, c.sortableMark())
	}
	if c.RemoveWhen != "" {
		fields = append(fields, Field{Name: deletedColumn, Type: BigInt(c.Target)})
	}
	if c.Everything {
		fields = append(fields, Field{Name: pendingColumn, Type: BigInt(c.Target)})
	}
	fields = append(fields, Field{Name: versionsColumn, Type: BigInt(c.Target)})
	if c.hasTwins() {
		fields = append(fields, Field{Name: twinColumn, Type: Varchar(c.Target, 0)})
	}
	return append(fields, Field{Name: ActionColumn, Type: Varchar(c.Target, 10)})
}

func (c Comparison) versions() string {
	if c.TrustedKey() {
		return "1 AS " + versionsColumn
	}
	return "s." + versionsColumn
}

// ranked numbers the rows of each key from the newest. Ties fall to the greatest values, column by
// column, so that every run picks the same row.
func (c Comparison) ranked() string {
	perKey := "PARTITION BY " + strings.Join(Each(c.Keys(), c.converted), ", ")
	descending := func(expr, sortable string) string { return Flag(expr+" IS NULL") + ", " + sortable + " DESC" }
	order := []string{descending("s."+markColumn, "s."+markColumn)}
	if c.RemoveWhen != "" {
		order = append(order, "s."+deletedColumn)
	}
	for _, f := range c.fields(func(f Field) bool { return !f.Key }) {
		order = append(order, descending(c.staged(f), c.Target.Exact(c.staged(f), f.Type)))
	}
	columns := []string{
		"s.*",
		fmt.Sprintf("ROW_NUMBER() OVER (%s ORDER BY %s) AS tidemark_rank", perKey, List(order)),
		fmt.Sprintf("COUNT(*) OVER (%s) AS %s", perKey, versionsColumn),
	}
	if c.hasTwins() {
		columns = append(columns,
			fmt.Sprintf("MIN(%s) OVER (%s) AS tidemark_least", c.spelling(c.staged), perKey),
			fmt.Sprintf("MAX(%s) OVER (%s) AS tidemark_greatest", c.spelling(c.staged), perKey))
	}
	return Select(columns, c.Feed+" AS s")
}

// hasTwins reports whether the target could take two keys of the source for one.
func (c Comparison) hasTwins() bool { return !c.TrustedKey() && len(c.looseKeys()) > 0 }

func (c Comparison) looseKeys() []Field {
	return c.fields(func(f Field) bool { return f.Key && f.Target.Type.CaseInsensitive })
}

// spelling is the exact text of a key's loose columns. The quotes make trailing blanks count.
func (c Comparison) spelling(column func(Field) string) string {
	quote := c.Target.Literal(`"`)
	parts := []string{quote}
	for _, f := range c.looseKeys() {
		parts = append(parts, c.Target.Exact(c.Target.AsText(column(f), f.Type), Varchar(c.Target, 0)), c.Target.Literal(`", "`))
	}
	parts[len(parts)-1] = quote
	return c.Target.Concat(parts...)
}

// twin names two spellings that the target takes for one key: both among the extracted rows, or
// one in the target already. The latter is only a respelling if the source no longer has it, which
// cannot be asked of a remote source.
func (c Comparison) twin() string {
	both := func(a, b string) string { return c.Target.Concat(a, c.Target.Literal(" and "), b) }
	sql := "CASE WHEN s.tidemark_least <> s.tidemark_greatest THEN " + both("s.tidemark_least", "s.tidemark_greatest")
	if c.Absent || c.Everything || !slices.ContainsFunc(c.Keys(), Field.loosened) {
		return sql + " END"
	}
	stored := c.spelling(c.stored)
	outcome := both(stored, "s.tidemark_least")
	if !c.Remote {
		survives := Exists(Subquery(c.read(c.Keys()))+" AS s", c.sameKey(), c.spelling(c.staged)+" = "+stored)
		outcome = "CASE WHEN " + survives + " THEN " + outcome + " END"
	}
	return sql + "\n  WHEN " + And(c.matched(), stored+" <> s.tidemark_least") + "\n  THEN " + outcome + " END"
}

func (c Comparison) matched() string { return c.stored(c.Keys()[0]) + " IS NOT NULL" }

func (c Comparison) deletedAtSource() string {
	if f, ok := c.flagField(); ok {
		return c.staged(f) + " = " + c.Target.Bool(true)
	}
	if c.RemoveWhen != "" {
		return "s." + deletedColumn + " = 1"
	}
	return "1 = 0"
}

func (c Comparison) action() string {
	deleted := c.deletedAtSource()
	if c.Absent {
		if c.RemoveWhen == "" {
			return "'insert'"
		}
		return "CASE WHEN " + deleted + " THEN 'unchanged' ELSE 'insert' END"
	}
	var cases []string
	when := func(condition, action string) { cases = append(cases, "  WHEN "+condition+" THEN '"+action+"'") }
	if c.RemoveWhen != "" {
		when(And(deleted, c.matched()), Delete)
		when(deleted, Unchanged)
	}
	when(c.stored(c.Keys()[0])+" IS NULL", Insert)
	if f, ok := c.flagField(); ok {
		when(And(deleted, c.differs(f)), Delete)
	}
	if differences := c.differences(); len(differences) > 0 {
		when(strings.Join(differences, "\n    OR "), Update)
	}
	return "CASE\n" + strings.Join(cases, "\n") + "\n  ELSE 'unchanged'\nEND"
}

// differences are the conditions of which any one makes a matched row an update.
func (j *Job) differences() []string { return Each(j.fields(Field.updatable), j.differs) }

func (j *Job) differs(f Field) string {
	if f.Flag != "" {
		return j.storedFlag(f) + " <> " + j.converted(f)
	}
	return j.Target.Differs(j.stored(f), j.converted(f), f.Target.Type)
}

// storedFlag reads NULL as not deleted: that is what older rows hold when the column is added.
func (j *Job) storedFlag(f Field) string {
	return "COALESCE(" + j.stored(f) + ", " + j.flagValue(f, false) + ")"
}

func (j *Job) flagValue(f Field, deleted bool) string {
	return j.Target.Convert(j.Target.Bool(deleted), f.Type, f.Target.Type)
}

// liveTarget holds for the target's rows that are not marked as deleted.
func (j *Job) liveTarget() string {
	if f, ok := j.flagField(); ok {
		return j.storedFlag(f) + " = " + j.flagValue(f, false)
	}
	return ""
}

// extraKeys lists the target's keys that are nowhere in the feed.
func (c Comparison) extraKeys() string {
	keys := c.Keys()
	return Select(Each(keys, c.stored), c.TargetName()+" AS t", c.liveTarget()) +
		"\nEXCEPT\n" + Select(Each(keys, c.converted), c.Feed+" AS s")
}
