package sqlgen

import (
	"fmt"
	"strings"

	"tidemark/engine/internal/schema"
)

// This file holds the questions that are put to the source, or to the target, alone.

// Survey gives one row: the count of the window's rows, of the undated ones and of those dated
// after Future; its greatest stored value; and the greatest that is settled. With an index these
// are five short questions, and without one a single pass.
func (j *Job) Survey(w Window, indexed bool) string {
	d, future := j.Source, "1 = 0"
	if j.Mark.Origin.Kind.Dated() {
		future = j.markIs(">", Future)
	}
	count, greatest := []string{d.Count("*")}, "MAX("+j.storedMark()+")"
	if !indexed {
		newest := greatest
		if j.settled() != "" {
			newest = "MAX(CASE WHEN " + j.settled() + " THEN " + j.storedMark() + " END)"
		}
		return j.ask(append(count, CountIf(d, j.undated()), CountIf(d, future), greatest, newest), j.within(w))
	}
	// The index alone answers each count, which it could not for an OR of two. The future rows are
	// not tested against the lower bound: of two bounds on one side, a server may seek by the wider.
	rows, undated := Nest(j.ask(count, j.bounded(w))), "0"
	if w.Undated {
		undated = Nest(j.ask(count, j.undated()))
		rows += If(j.bounded(w) != "", " + "+undated)
	}
	later := Nest(j.ask(count, future, j.bounded(Window{Upper: w.Upper})))
	return Select([]string{rows, undated, later, Nest(j.greatest(j.bounded(w))), Nest(j.Newest(w))}, "")
}

// Newest finds the value to which a load may move the watermark.
func (j *Job) Newest(w Window) string { return j.greatest(j.bounded(w), j.settled()) }

// greatest converts outside the aggregate, which an index can then answer.
func (j *Job) greatest(conditions ...string) string {
	value := "MAX(" + j.Mark.Expr + ")"
	if !j.Mark.Origin.TextDate {
		value = j.scale().Sortable(value)
	}
	return j.ask([]string{value}, conditions...)
}

func (j *Job) settled() string {
	if j.Mark.Origin.Kind.Dated() {
		return j.markIs("<=", Present)
	}
	return j.scale().Settled(j.Mark.Expr)
}

// storedMark is the watermark column in the order of its index.
func (j *Job) storedMark() string {
	if j.Mark.Origin.TextDate {
		return j.Mark.Expr
	}
	return j.scale().Sortable(j.Mark.Expr)
}

// NewestSpelled finds the latest instant, not in the future, among the rows at or after Probe that
// have another Spelling. Only such a row can be later than the greatest text.
func (j *Job) NewestSpelled() string {
	return j.ask([]string{"MAX(" + j.scale().Sortable(j.Mark.Expr) + ")"}, j.spelledOtherwise(), j.markIs(">=", Probe), j.markIs("<=", Present))
}

// SpelledOtherwise finds a dated row of the window that has another Spelling.
func (j *Job) SpelledOtherwise(w Window) string {
	return j.first(j.Mark.Expr, j.bounded(w), j.spelledOtherwise())
}

// Only SQLite spells dates, and its GLOB is quicker than LIKE and tells t from T.
func (j *Job) spelledOtherwise() string { return j.Mark.Expr + " NOT GLOB " + Spelling.SQL() }

// Unreadable finds a spelled watermark that is no date.
func (j *Job) Unreadable() string {
	return j.first(j.Mark.Expr, j.Mark.Expr+" IS NOT NULL",
		Or(j.undated(), j.scale().Sortable(j.Mark.Expr)+" IS NULL"))
}

func (j *Job) first(column string, conditions ...string) string {
	return j.Source.Page(j.ask([]string{column}, conditions...), 0, 1)
}

// Sample reads one value of an expression that is not NULL, to learn its type from.
func Sample(d Source, table schema.Name, expr string) string {
	return d.Page(SelectOne(expr, table.Quoted(d.Quote), expr+" IS NOT NULL"), 0, 1)
}

// CountUpTo counts the window's rows, but stops at limit.
func (j *Job) CountUpTo(w Window, limit int) string {
	return SelectOne("COUNT(*)", Nest(j.Source.Page(j.ask([]string{"1 AS n"}, j.within(w)), 0, limit))+" AS a")
}

// CountBetween counts the dated rows of a window.
func (j *Job) CountBetween(lowerOperator string, w Window) string {
	return j.ask([]string{j.Source.Count("*")},
		If(w.Lower, j.markIs(lowerOperator, Lower)), j.bounded(Window{Upper: w.Upper}), "NOT ("+j.undated()+")")
}

// NextCut walks the index from RangeFrom to the end of a range of so many rows.
func (j *Job) NextCut(w Window, first bool, rows int) string {
	after := j.Mark.Expr + " >" + If(first, "=") + " " + j.bound(RangeFrom)
	query := j.ask([]string{j.storedMark()}, after, If(w.Upper != "", j.Mark.Expr+" <= "+j.bound(RangeTo)))
	return j.Source.Page(query+"\nORDER BY "+j.Mark.Expr, rows-1, 1)
}

// Cuts lists every rows-th watermark of the window, in one pass.
func (j *Job) Cuts(w Window, rows int) string {
	mark := j.scale().Sortable(j.Mark.Expr)
	numbered := j.ask([]string{mark + " AS mark", "ROW_NUMBER() OVER (ORDER BY " + mark + ") AS n"}, j.bounded(w), mark+" IS NOT NULL")
	return SelectOne("mark", Nest(numbered)+" AS a", fmt.Sprintf("n %% %d = 0", rows)) + "\nORDER BY n"
}

// CountNullKeys counts the source's rows that have NULL in a key column.
func (j *Job) CountNullKeys() string {
	return j.ask([]string{j.Source.Count("*")}, Or(Each(j.Keys(), func(f Field) string { return f.Expr + " IS NULL" })...))
}

// CountRepeatedKeys counts the keys that the source has more than once.
func (j *Job) CountRepeatedKeys() string {
	keys := Each(j.Keys(), func(f Field) string { return j.Source.Quote(f.Name) })
	return countRepeated(j.Source, keys, Nest(j.read(j.Keys()))+" AS a")
}

// CountRepeatedTargetKeys counts the keys that the target has more than once.
func (j *Job) CountRepeatedTargetKeys() string {
	return countRepeated(j.Target, Each(j.Keys(), j.quoted), j.TargetName())
}

func countRepeated(d Syntax, keys []string, from string) string {
	groups := SelectOne("1 AS n", from) + "\nGROUP BY " + strings.Join(keys, ", ") + " HAVING COUNT(*) > 1"
	return SelectOne(d.Count("*"), Nest(groups)+" AS g")
}

// LargestTie finds the watermark that most rows share, and their count.
func (j *Job) LargestTie() string {
	marks := Nest(j.ask([]string{j.storedMark() + " AS mark"}, j.Mark.Expr+" IS NOT NULL")) + " AS a"
	return j.Source.Page(Select([]string{"mark", j.Source.Count("*") + " AS n"}, marks)+"\nGROUP BY mark\nORDER BY n DESC", 0, 1)
}

// FilteredRow reads the newest row with the given key, whether or not it passes the filter.
func (j *Job) FilteredRow() string {
	columns := Each(j.KeysFirst(), func(f Field) string { return f.Expr })
	key := keyEquals(j.Source, j.Keys(), func(f Field) (string, schema.Type) { return f.Expr, f.Origin })
	order := "\nORDER BY " + Flag(j.undated()) + ", " + j.scale().Sortable(j.Mark.Expr) + " DESC"
	return j.Source.Page(Select(columns, j.SourceName(), key)+order, 0, 1)
}

// TargetRow reads the target's row with the given key, and then whether it is not marked as deleted.
func (j *Job) TargetRow() string {
	key := keyEquals(j.Target, j.Keys(), func(f Field) (string, schema.Type) { return j.stored(f), f.Target.Type })
	columns := append(Each(j.KeysFirst(), j.stored), Flag(And("1 = 1", j.liveTarget())))
	return j.Target.Page(Select(columns, j.TargetName()+" AS t", key), 0, 1)
}

// CountTarget counts the target's rows.
func (j *Job) CountTarget() string { return SelectOne(j.Target.Count("*"), j.TargetName()) }

// CountLiveTarget counts the target's rows that are not marked as deleted.
func (j *Job) CountLiveTarget() string {
	return SelectOne(j.Target.Count("*"), j.TargetName()+" AS t", j.liveTarget())
}
