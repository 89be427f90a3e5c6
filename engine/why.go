package engine

import (
	"context"
	"fmt"
	"strings"

	"tidemark/engine/internal/db"
	"tidemark/engine/internal/sqlgen"
)

// Reason says why a row is, or is not, in the target.
type Reason string

// The reasons.
const (
	ReasonInStep   Reason = "in step"
	ReasonPending  Reason = "pending"
	ReasonBehind   Reason = "behind the watermark"
	ReasonFiltered Reason = "filtered out"
	ReasonDeleted  Reason = "deleted"
	ReasonUnknown  Reason = "not found"
)

// Answer explains one key. Source and Target are nil where the row is absent.
type Answer struct {
	Reason         Reason
	Detail, Hint   string
	Headings       []Heading
	Source, Target []Cell
	Changed        []bool
}

// Why finds a key on both sides and says what a run would make of it. It takes one value for each
// key column, in the order of the table's Key.
func (e *Engine) Why(ctx context.Context, table string, key []string) (Answer, error) {
	return look(ctx, e, table, func(s *session) (Answer, error) {
		if len(key) != len(s.table.Key) {
			return Answer{}, misuse("the key of %s has %s, not %d", s.table.Name, counted(int64(len(s.table.Key)), "value", "values"), len(key)).
				hint("Give one for each of %s.", strings.Join(s.table.Key, ", "))
		}
		w := s.since(s.watermark)
		for i, value := range key {
			w.values[sqlgen.KeyParam(i)] = sqlgen.Text(value)
		}
		answer, err := s.why(ctx, w)
		if db.Is(err, db.Failure) {
			err = misuse("%s is not a key of %s: %v", strings.Join(key, ", "), s.table.Name, err).hint("The key is %s.", strings.Join(s.table.Key, ", "))
		}
		answer.Headings = s.headings()
		if answer.Changed == nil {
			answer.Changed = make([]bool, len(answer.Headings))
		}
		return answer, err
	})
}

func (s *session) why(ctx context.Context, w window) (Answer, error) {
	f, err := s.openFeed(ctx, sqlgen.Extract{Window: w.Window, Everything: true, OneKey: true}, w.values, s.seeks(1))
	if err != nil {
		return Answer{}, err
	}
	defer f.close(ctx)
	var answer Answer
	anyAction := sqlgen.RowFilter{Actions: []string{sqlgen.Insert, sqlgen.Update, sqlgen.Delete, sqlgen.Unchanged}}
	err = f.rows(ctx, anyAction, 0, 1, func(row db.Row) error {
		answer = s.explainRow(rowOf(row), row.Bool(sqlgen.RowPending), row.Bool(sqlgen.RowDeleted), w)
		return nil
	})
	if err != nil || answer.Reason != "" {
		return answer, err
	}
	return s.explainAbsence(ctx, w)
}

func (s *session) explainRow(row Row, inWindow, deleted bool, w window) Answer {
	a := Answer{Source: row.New, Target: row.Old, Changed: row.Changed}
	switch unchanged := row.Change == sqlgen.Unchanged; {
	case unchanged && deleted:
		a.Reason, a.Detail = ReasonDeleted, fmt.Sprintf("The source row is soft-deleted (%s), and the target has followed.", s.table.Deletes.When)
	case unchanged:
		a.Reason, a.Detail = ReasonInStep, "The target holds the same values as the source."
	case inWindow:
		a.Reason, a.Detail = ReasonPending, fmt.Sprintf("The next run will %s this row.", row.Change)
		a.Hint = "Load it with `tidemark run " + s.table.Name + "`."
	default:
		a.Reason = ReasonBehind
		a.Detail = fmt.Sprintf("A run would %s this row, but its %s is before %s, where runs start reading. "+
			"It changed without a new %[2]s, was committed late or was skipped by a reset; or the target was edited.",
			row.Change, s.job.Mark.Name, s.show(w.from))
		a.Hint = "Mend it with `tidemark verify " + s.table.Name + " --repair`, or with a backfill."
	}
	return a
}

// explainAbsence covers a key that no run reads.
func (s *session) explainAbsence(ctx context.Context, w window) (a Answer, err error) {
	var source, target db.Row
	if s.job.Where != "" {
		source, err = s.source.first(ctx, w.values, s.job.FilteredRow())
	}
	if err == nil && s.targetTable.Exists {
		target, err = s.target.first(ctx, w.values, s.job.TargetRow())
	}
	if target != nil {
		a.Target = cellsOf(target[:len(target)-1])
		if target.Bool(len(target) - 1) {
			a.Hint = "A watermark cannot see that. `tidemark verify " + s.table.Name + " --repair --delete-extra` makes the target follow."
		}
	}
	switch {
	case source != nil:
		a.Reason, a.Source, a.Detail = ReasonFiltered, cellsOf(source), "The source row does not meet `where`: "+s.table.Where
	case target != nil:
		a.Reason, a.Detail = ReasonDeleted, "The target has this key, but the source no longer does."
	default:
		a.Reason, a.Detail, a.Hint = ReasonUnknown, "Neither the source nor the target has this key.", "Check its spelling, and the profile."
	}
	return a, err
}
