package sqlgen

import (
	"cmp"
	"slices"
	"strings"

	"tidemark/engine/internal/schema"
)

// Window is the shape of the condition on the watermark column. Its bounds are parameters.
type Window struct {
	// Lower keeps rows at or after the Lower parameter.
	Lower bool
	// Upper is the operator, < or <=, that tests rows against the Upper parameter, or empty.
	Upper string
	// Undated keeps the rows that have no watermark too.
	Undated bool
}

// Extract says which rows are read from the source, and what is noted about each.
type Extract struct {
	Window
	// Ranged reads one range of the window.
	Ranged bool
	// Everything reads all rows, and notes of each whether it is in the window.
	Everything bool
	// OneKey reads the rows whose key is given by KeyParam 0, 1 and so on.
	OneKey bool
	// Marked notes each row's watermark, even where it is not needed to find the newest.
	Marked bool
}

func (j *Job) scale() Scale { return j.Source.Scale(j.Mark.Origin) }

func (j *Job) bound(p Param) string { return j.Source.Bound(p.SQL(), j.Mark.Origin) }

func (j *Job) markIs(operator string, p Param) string {
	return j.scale().Compare(j.Mark.Expr, operator, j.bound(p))
}

// undatedCases lists the ways in which a row can lack a watermark. Each must be one that an index
// can serve and that can occur, or SQLite scans the table for the whole OR.
func (j *Job) undatedCases() []string {
	junk := j.scale().Junk(j.Mark.Expr)
	return NonEmpty([]string{If(j.Mark.Nullable || junk == "", j.Mark.Expr+" IS NULL"), junk})
}

func (j *Job) undated() string { return Or(j.undatedCases()...) }

func (j *Job) bounded(w Window) string {
	return And(If(w.Lower, j.markIs(">=", Lower)), If(w.Upper != "", j.markIs(w.Upper, Upper)))
}

// within is the window's condition; empty if it takes every row.
func (j *Job) within(w Window) string {
	bounded := j.bounded(w)
	return Or(bounded, If(bounded != "" && w.Undated, j.undated()))
}

// inRange holds for one range: after its start, up to its end. The first range also takes its
// start, unless no row can be there, and the undated rows. The text is the same for every range,
// and an index can serve it.
func inRange(column, from, to string, startIsEmpty bool, undated ...string) string {
	first := FirstRange.SQL() + " = 1"
	dated := And(column+" >= "+from, column+" <= "+to, Or(column+" > "+from, first))
	if startIsEmpty {
		dated = And(column+" > "+from, column+" <= "+to)
	}
	return Or(append([]string{dated}, Each(undated, func(condition string) string { return And(condition, first) })...)...)
}

// rangeOfSource cuts by the column's stored form, which for spelled dates is only roughly in order.
// Their first range therefore starts early, and the lower bound is tested apart.
func (j *Job) rangeOfSource(w Window) string {
	var undated []string
	if w.Undated {
		undated = j.undatedCases()
	}
	condition := inRange(j.Mark.Expr, j.bound(RangeFrom), j.bound(RangeTo), j.Mark.Origin.TextDate, undated...)
	if w.Lower && j.Mark.Origin.TextDate {
		return And(condition, Or(j.scale().Sortable(j.Mark.Expr)+" >= "+j.bound(Lower), j.undated()))
	}
	return condition
}

// Noted lists the columns that an extract yields: the fields, then its notes.
func (j *Job) Noted(x Extract) []Field {
	fields := slices.Clone(j.Fields)
	note := func(name, condition string) {
		fields = append(fields, Field{Name: name, Expr: Cast(Flag(condition), "bigint"), Origin: BigInt(j.Source), Type: BigInt(j.Target)})
	}
	if j.marks(x) {
		fields = append(fields, j.sortableMark())
	}
	if j.RemoveWhen != "" {
		note(deletedColumn, j.RemoveWhen)
	}
	if x.Everything {
		note(pendingColumn, cmp.Or(j.within(x.Window), "1 = 1"))
	}
	return fields
}

func (j *Job) marks(x Extract) bool { return x.Marked || !j.TrustedKey() }

func (j *Job) sortableMark() Field {
	mark := j.Mark
	mark.Name, mark.Expr, mark.Approximate = markColumn, j.scale().Sortable(mark.Expr), true
	return mark
}

// read selects fields from the source's rows that pass the table's filter and the conditions.
func (j *Job) read(fields []Field, conditions ...string) string {
	columns := Each(fields, func(f Field) string {
		name := j.Source.Quote(f.Name)
		return f.Expr + If(f.Expr != name, " AS "+name)
	})
	return j.ask(columns, conditions...)
}

func (j *Job) ask(columns []string, conditions ...string) string {
	return Select(columns, j.SourceName(), append([]string{j.Where}, conditions...)...)
}

// Query is the extract's SQL, in the source's dialect.
func (j *Job) Query(x Extract) string {
	fields := j.Noted(x)
	switch {
	case x.OneKey:
		return j.read(fields, keyEquals(j.Source, j.Keys(), func(f Field) (string, schema.Type) { return f.Expr, f.Origin }))
	case x.Everything:
		return j.read(fields)
	case x.Ranged:
		return j.read(fields, j.rangeOfSource(x.Window))
	case !j.UniqueKey && x.Upper != "":
		return j.withNewerVersions(fields, x.Window)
	case !j.UniqueKey && x.Lower && x.Undated:
		return j.withUndatedLoners(fields, x.Window)
	default:
		return j.read(fields, j.within(x.Window))
	}
}

// withNewerVersions adds the later rows of the window's keys, so that a backfill of an old range
// cannot bring an old version back.
func (j *Job) withNewerVersions(fields []Field, w Window) string {
	after := strings.NewReplacer("<=", ">", "<", ">=").Replace(w.Upper)
	keys := "SELECT DISTINCT" + strings.TrimPrefix(j.read(j.Keys(), j.bounded(w)), "SELECT")
	newer := Nest(j.read(fields, j.markIs(after, Upper))) + " AS a\nJOIN " + Nest(keys) + " AS b ON " + j.pairedKeys()
	return j.read(fields, j.bounded(w)) + "\nUNION ALL\n" + SelectOne("a.*", newer)
}

// withUndatedLoners reads an undated row only if its key has no dated one, which would be newer
// even if it lies before the window.
func (j *Job) withUndatedLoners(fields []Field, w Window) string {
	keys := j.Keys()
	dated := Nest(j.read(keys, "NOT ("+j.undated()+")"))
	pairs := Nest(j.read(fields, j.undated())) + " AS a\nLEFT JOIN " + dated + " AS b ON " + j.pairedKeys()
	return j.read(fields, j.bounded(w)) + "\nUNION ALL\n" + SelectOne("a.*", pairs, "b."+j.Source.Quote(keys[0].Name)+" IS NULL")
}

func (j *Job) pairedKeys() string {
	return And(Each(j.Keys(), func(f Field) string {
		name := j.Source.Quote(f.Name)
		return "a." + name + " = b." + name
	})...)
}

// keyEquals compares the key's columns with KeyParam 0, 1 and so on.
func keyEquals(d Dialect, keys []Field, column func(Field) (string, schema.Type)) string {
	conditions := make([]string, len(keys))
	for i, f := range keys {
		expr, t := column(f)
		value := KeyParam(f.KeyPosition).SQL()
		conditions[i] = Or(expr+" = "+d.Bound(value, t), If(t.Kind == schema.Any, expr+" = "+value))
	}
	return And(conditions...)
}
