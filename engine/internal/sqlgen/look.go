package sqlgen

import (
	"fmt"
	"strings"
)

// This file holds the queries that show a Comparison and write nothing.

// RowFilter picks rows of the delta.
type RowFilter struct {
	// Actions lists the wanted actions; empty means any change.
	Actions []string
	// Key keeps the rows that have the LIKE pattern in Probe in a key column.
	Key bool
	// Behind keeps the rows that lie outside the window. It needs Extract.Everything.
	Behind bool
}

// ContainsPattern is the LIKE pattern for RowFilter.Key.
func ContainsPattern(text string) string {
	return "%" + strings.NewReplacer("!", "!!", "%", "!%", "_", "!_", "[", "![").Replace(text) + "%"
}

func (c Comparison) passes(f RowFilter) string {
	action := Or(Each(f.Actions, ActionIs)...)
	key := Or(Each(c.Keys(), func(f Field) string {
		text := c.Target.Exact(c.Target.AsText(c.staged(f), f.Type), Varchar(c.Target, 0))
		return "LOWER(" + text + ") LIKE LOWER(" + Probe.SQL() + ") ESCAPE '!'"
	})...)
	return And(If(action == "", IsChange), action, If(f.Key, key), If(f.Behind, "s."+pendingColumn+" = 0"))
}

// The columns of Tally. The count of each of Faults follows them.
const (
	TallyAction = iota
	TallyKeys
	TallyVersions
	TallyMatching
	TallyDeleted
	TallyMatched
	TallyOldest
	TallyNewest
	TallyOldestNumber
	TallyNewestNumber
	TallyFaults
)

// Tally counts the delta, in one row for each action.
func (c Comparison) Tally(f RowFilter) string {
	deleted := CountIf(c.Target, c.deletedAtSource())
	columns := []string{"s." + ActionColumn, c.Target.Count("*"), Sum("s." + versionsColumn), CountIf(c.Target, c.passes(f)), deleted, Sum("s.tidemark_matched")}
	if c.Marked {
		oldest, newest := "MIN(s."+markColumn+")", "MAX(s."+markColumn+")"
		number := c.Target.Scale(c.Mark.Type).Number
		columns = append(columns, oldest, newest, number(oldest), number(newest))
	} else {
		columns = append(columns, "NULL", "NULL", "NULL", "NULL")
	}
	for _, fault := range c.Faults() {
		columns = append(columns, CountIf(c.Target, fault.condition))
	}
	matched := "0"
	if !c.Absent {
		matched = Flag(And(c.matched(), c.liveTarget()))
	}
	return Select(columns, Nest(c.delta(matched+" AS tidemark_matched"))+" AS s") + "\nGROUP BY s." + ActionColumn
}

// Histogram counts the changes by bucket, where bucket 0 starts at the number origin.
func (c Comparison) Histogram(origin, width float64) string {
	number := c.Target.Scale(c.Mark.Type).Number("s." + markColumn)
	bucket := fmt.Sprintf("FLOOR((%s - (%.17e)) / %.17e) AS bucket", number, origin, width)
	buckets := SelectOne(bucket, Nest(c.delta())+" AS s", IsChange, "s."+markColumn+" IS NOT NULL")
	return Select([]string{"bucket", c.Target.Count("*")}, Nest(buckets)+" AS b") + "\nGROUP BY bucket"
}

// The columns of Rows. The new values follow them, and then the old ones, both KeysFirst.
const (
	RowAction = iota
	// RowChanged has a 1 or a 0 for each value.
	RowChanged
	RowPending
	RowDeleted
	RowValues
)

// Rows lists rows of the delta, by watermark if they are Marked and then by key.
func (c Comparison) Rows(f RowFilter) string {
	fields := c.KeysFirst()
	var more, old, changed []string
	for i, field := range fields {
		name, value, differs := fmt.Sprint("tidemark_old_", i), "NULL", "'0'"
		if !c.Absent {
			value = c.stored(field)
			if field.updatable() {
				differs = "CASE WHEN " + c.differs(field) + " THEN '1' ELSE '0' END"
			}
		}
		more, old, changed = append(more, value+" AS "+name), append(old, "s."+name), append(changed, differs)
	}
	more = append(more, c.Target.Concat(changed...)+" AS tidemark_changed")

	pending := "1"
	if c.Everything {
		pending = "s." + pendingColumn
	}
	columns := []string{"s." + ActionColumn, "s.tidemark_changed", pending, Flag(c.deletedAtSource())}
	columns = append(append(columns, Each(fields, c.staged)...), old...)
	// Sorted by the bare column, a window with undated rows is read by walking the whole index.
	undatedLast := If(c.Marked && c.Lower && c.Undated, Flag("s."+markColumn+" IS NULL"))
	order := NonEmpty(append([]string{undatedLast, If(c.Marked, "s."+markColumn)}, Each(c.Keys(), c.staged)...))
	return Select(columns, Nest(c.delta(more...))+" AS s", c.passes(f)) + "\nORDER BY " + strings.Join(order, ", ")
}

// Delta is the comparison that a run stages.
func (c Comparison) Delta() string { return c.delta() }

// CountExtra counts the target's keys that are nowhere in the feed.
func (c Comparison) CountExtra() string {
	return SelectOne(c.Target.Count("*"), Nest(c.extraKeys())+" AS s")
}

// Extra lists the target's keys that are nowhere in the feed.
func (c Comparison) Extra() string {
	return SelectOne("*", Nest(c.extraKeys())+" AS s") + "\nORDER BY " + strings.Join(Each(c.Keys(), c.staged), ", ")
}

// InlineFeed is a feed of so many rows of parameters, numbered by CellParam row after row. It
// serves a login that may not create even a temporary table.
func (j *Job) InlineFeed(x Extract, rows int) string {
	fields := j.Noted(x)
	tuples := make([]string, rows)
	for r := range tuples {
		values := make([]string, len(fields))
		for i, f := range fields {
			values[i] = j.Target.Bound(CellParam(r*len(fields)+i).SQL(), f.Type)
		}
		tuples[r] = "(" + strings.Join(values, ", ") + ")"
	}
	names := strings.Join(Each(fields, j.quoted), ", ")
	return "(SELECT * FROM (VALUES " + strings.Join(tuples, ", ") + ") AS v (" + names + "))"
}

// ByKey is an extract's query with the rows of each key together.
func (j *Job) ByKey(x Extract) string {
	keys := Each(j.Keys(), func(f Field) string { return j.Source.Quote(f.Name) })
	return SelectOne("*", Nest(j.Query(x))+" AS a") + "\nORDER BY " + strings.Join(keys, ", ")
}
