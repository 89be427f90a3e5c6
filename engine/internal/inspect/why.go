package inspect

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"tidemark/engine/human"
	"tidemark/engine/internal/capture"
	"tidemark/engine/internal/compare"
	"tidemark/engine/internal/db"
	"tidemark/engine/internal/journal"
	"tidemark/engine/internal/mapping"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/schema"
	"tidemark/engine/internal/sqlgen"
	"tidemark/engine/internal/table"
)

// The reasons for which a row is, or is not, in the target.
const (
	InStep   = "in step"
	Pending  = "pending"
	Behind   = "behind the watermark"
	Filtered = "filtered out"
	Deleted  = "deleted"
	NotFound = "not found"
	// Unfaithful rows differ in a way that no run mends. A key can also be Repeated in the target.
	Unfaithful = "cannot be loaded"
	SetAside   = "set aside"
)

// Answer explains one key. Source and Target are nil where the row is absent.
type Answer struct {
	Reason, Detail string
	Hint           problem.Advice
	Headings       []Heading
	Source, Target db.Row
	Changed        []bool
	Versions       []Version
	// Timeline is the journal's entries for the key, from the newest.
	Timeline []journal.Entry
}

// Why finds a key on both sides, and says what a run would make of it.
func Why(ctx context.Context, t *table.Table, key []string) (Answer, error) {
	name, columns := t.Config.Name, t.Config.Key
	if t.Config.Replaces() {
		return Answer{}, problem.Misuse("%s has `mode: replace`, and so no key to look up", name).Advise("%s lists the rows that differ.", problem.Verify.For(name))
	}
	if len(key) != len(columns) {
		return Answer{}, problem.Misuse("the key of %s has %s, not %d", name, problem.Count(int64(len(columns)), "value", "values"), len(key)).
			Advise("Give one for each of %s.", strings.Join(columns, ", "))
	}
	w := capture.Since(t, t.Start.Watermark)
	for i, value := range key {
		w.Values[sqlgen.KeyParam(i)] = sqlgen.Text(value)
	}
	answer, err := compareKey(ctx, t, w)
	if err == nil && answer.Reason == "" {
		answer, err = explainAbsence(ctx, t, w.Values)
	}
	if err == nil {
		err = answer.noteCopies(ctx, t, w.Values)
	}
	if err == nil {
		answer.Versions, err = versionsOf(ctx, t, w.Values)
	}
	if err == nil {
		answer.Timeline, err = timelineOf(ctx, t, w.Values)
	}
	if answer.noteReject(t, key); answer.Reason == SetAside && err == nil {
		// The comparison has NULL for a value that it could not read.
		answer.Source, err = t.Source.First(ctx, w.Values, unfilteredRow(t.Mapping))
	}
	if answer.Reason == NotFound && answer.Timeline != nil {
		answer.Reason, answer.Hint = Deleted, problem.Advice{}
		answer.Detail = fmt.Sprintf("Neither side has this key now. Run %d was the last to change it.", answer.Timeline[0].Run.ID)
	}
	if answer.Reason == NotFound && answer.Versions != nil {
		answer.Reason, answer.Detail, answer.Hint = Deleted, "The source no longer has this key, and its last version is closed.", problem.Advice{}
	}
	if db.Is(err, db.Failure) {
		err = problem.Misuse("%s is not a key of %s: %v", strings.Join(key, ", "), name, err).Advise("The key is %s.", strings.Join(columns, ", "))
	}
	answer.Headings = headings(t.Mapping)
	if answer.Changed == nil {
		answer.Changed = make([]bool, len(answer.Headings))
	}
	return answer, err
}

func timelineOf(ctx context.Context, t *table.Table, key sqlgen.Bindings) ([]journal.Entry, error) {
	if t.Store.Journal == nil {
		return nil, nil
	}
	reader, err := journal.Open(t)
	if err != nil {
		return nil, err
	}
	return reader.Timeline(ctx, key, func(f mapping.Field) string {
		return equalsKey(t.Mapping.Target, t.Mapping.Staged(f), f.Type, f.KeyPosition)
	})
}

// noteReject overrules the answer for a row that is set aside. Its key is as it was typed, or as the source spells it.
func (a *Answer) noteReject(t *table.Table, typed []string) {
	for _, row := range t.Rejects {
		texts := sqlgen.Each(row.Key, db.Text)
		if slices.Equal(texts, typed) || a.Source != nil && slices.Equal(texts, sqlgen.Each(a.Source[:len(typed)], db.Text)) {
			a.Reason, a.Detail = SetAside, fmt.Sprintf("Run %d set this row aside: %s.", row.Run, row.Reason)
			a.Hint = problem.Say("Once that is mended, %s loads it, whatever its watermark.", problem.Run.For(t.Config.Name))
		}
	}
}

// noteCopies overrules the answer if the target has the key more than once, in any spelling that the source takes for it.
func (a *Answer) noteCopies(ctx context.Context, t *table.Table, key sqlgen.Bindings) error {
	m := t.Mapping
	if !m.TargetTable.Exists || m.TargetKeyed() && !m.SplitsKeys() {
		return nil
	}
	same := sqlgen.Each(m.Keys(), func(f mapping.Field) string {
		return f.Folded(m.Stored(f)) + " = " + f.Folded(m.Target.Bound(sqlgen.KeyParam(f.KeyPosition).SQL(), f.Target.Type))
	})
	copies, err := t.Conn.Count(ctx, key, sqlgen.SelectOne(m.Target.Count("*"), m.TargetName()+" AS t", append(same, m.Live())...))
	if copies > 1 {
		a.Reason, a.Detail, a.Hint = Repeated, fmt.Sprintf("The target has %d rows with this key.", copies), problem.FaultHint(sqlgen.TargetDuplicate)
		if m.SplitsKeys() {
			a.Detail += " It tells apart spellings that the source takes for one."
			a.Hint = problem.Say("%s removes those that the source no longer has.", problem.RepairExtra.For(m.Config.Name))
		}
	}
	return err
}

// oneKey selects the source's rows whose key is given by KeyParam 0, 1 and so on.
type oneKey struct{}

func (oneKey) Query(m *mapping.Mapping, columns []mapping.Field) string {
	return m.Read(columns, sourceKeyIs(m))
}

func sourceKeyIs(m *mapping.Mapping) string {
	return sqlgen.And(sqlgen.Each(m.Keys(), func(f mapping.Field) string { return equalsKey(m.Source, f.Expr, f.Origin, f.KeyPosition) })...)
}

func targetKeyIs(m *mapping.Mapping) string {
	return sqlgen.And(sqlgen.Each(m.Keys(), func(f mapping.Field) string { return equalsKey(m.Target, m.Stored(f), f.Target.Type, f.KeyPosition) })...)
}

func equalsKey(d sqlgen.Source, expr string, t schema.Type, position int) string {
	return capture.KeyEquals(d, expr, t, sqlgen.KeyParam(position).SQL())
}

// compareKey gives no reason if a run would never read the key.
func compareKey(ctx context.Context, t *table.Table, w capture.Window) (answer Answer, err error) {
	x := w.Classify(t.Mapping, oneKey{})
	x.Seek, x.Audit = t.Mapping.Seeks(1), true
	delta, err := compare.Open(ctx, t, x, w.Values)
	if err != nil {
		return answer, err
	}
	defer delta.Close(ctx)
	anyAction := compare.Filter{Actions: []string{sqlgen.Insert, sqlgen.Update, sqlgen.Delete, sqlgen.Unchanged, compare.Unfaithful}}
	err = delta.Rows(ctx, anyAction, 0, 1, func(row compare.Row) error {
		answer = explainRow(t.Mapping, row, w)
		return nil
	})
	return answer, err
}

func explainRow(m *mapping.Mapping, row compare.Row, w capture.Window) Answer {
	a := Answer{Source: row.New, Target: row.Old, Changed: row.Changed}
	switch unchanged := row.Action == sqlgen.Unchanged; {
	case unchanged && row.Deleted:
		a.Reason, a.Detail = Deleted, fmt.Sprintf("The source row is soft-deleted (%s), and the target has followed.", m.Config.Deletes.When)
	case unchanged:
		a.Reason, a.Detail = InStep, "The target holds the same values as the source."
	case row.Action == compare.Unfaithful:
		a.Reason, a.Detail = Unfaithful, "The target holds another value, and no run would write it: the target's column cannot hold the source's, or is an identity column."
		a.Hint = problem.Say("Change that column of the target, and then use %s.", problem.Repair.For(m.Config.Name))
	case row.Pending:
		a.Reason, a.Detail = Pending, fmt.Sprintf("The next run will %s this row.", row.Action)
		a.Hint = problem.Say("Load it with %s.", problem.Run.For(m.Config.Name))
	default:
		a.Reason = Behind
		a.Detail = fmt.Sprintf("A run would %s this row, but its %s is before %s, where runs start reading. "+
			"It changed without a new %[2]s, was committed late or was skipped by a reset; or the target was edited.",
			row.Action, m.Watermark.Name, m.Axis.Text(w.From))
		a.Hint = problem.Say("Mend it with %s, or with a backfill.", problem.Repair.For(m.Config.Name))
	}
	return a
}

// explainAbsence covers a key that no run reads.
func explainAbsence(ctx context.Context, t *table.Table, key sqlgen.Bindings) (a Answer, err error) {
	m := t.Mapping
	if m.Where != "" {
		a.Source, err = t.Source.First(ctx, key, unfilteredRow(m))
	}
	var target db.Row
	if err == nil && m.TargetTable.Exists {
		// The last column says whether the row is live.
		columns := append(sqlgen.Each(m.KeysFirst(), m.Stored), sqlgen.Flag(sqlgen.And("1 = 1", m.Live())))
		target, err = t.Conn.First(ctx, key, m.Target.Page(sqlgen.Select(columns, m.TargetName()+" AS t", targetKeyIs(m), m.IsCurrent()), 0, 1))
	}
	if live := len(target) - 1; target != nil {
		a.Target = target[:live]
		if target.Bool(live) {
			a.Hint = followingHint(t)
		}
	}
	switch {
	case a.Source != nil:
		a.Reason, a.Detail = Filtered, "The source row does not meet `where`: "+m.Config.Where
	case a.Target != nil:
		a.Reason, a.Detail = Deleted, "The target has this key, but the source no longer does."
	default:
		a.Reason, a.Detail, a.Hint = NotFound, "Neither the source nor the target has this key.", problem.Say("Check its spelling, and the profile.")
	}
	return a, err
}

// followingHint says what will become of a row that has left the source.
func followingHint(t *table.Table) problem.Advice {
	switch name := t.Config.Name; {
	case capture.DeletesDue(t):
		return problem.Say("The next load deletes it: %s.", problem.Run.For(name))
	case t.Config.FollowsMissing():
		wait := (t.Config.Deletes.Every - t.Stored.DeleteCheck.Age).Round(time.Second)
		return problem.Say("Loads look for such rows again in %s. %s makes the target follow now.", human.Duration(wait), problem.RepairExtra.For(name))
	case t.Config.Incremental():
		return problem.Say("A watermark cannot see that. %s makes the target follow, and `deletes.missing` makes every load do so.", problem.RepairExtra.For(name))
	default:
		return problem.Say("`deletes.missing` is off. %s makes the target follow.", problem.RepairExtra.For(name))
	}
}

// unfilteredRow reads the key's newest row in the source, whether or not it meets `where`.
func unfilteredRow(m *mapping.Mapping) string {
	columns, c := sqlgen.Each(m.KeysFirst(), func(f mapping.Field) string { return f.Expr }), capture.ColumnOf(m)
	order := sqlgen.If(m.HasWatermark(), "\nORDER BY "+sqlgen.Flag(c.Undated())+", "+c.Sortable()+" DESC")
	return m.Source.Page(sqlgen.Select(columns, m.SourceName(), sourceKeyIs(m))+order, 0, 1)
}
