package engine

import (
	"cmp"
	"context"
	"fmt"

	"tidemark/engine/internal/db"
	"tidemark/engine/internal/sqlgen"
	mark "tidemark/engine/internal/watermark"
)

// ResetOptions say where the watermark goes. Set exactly one of To, ToRun, Full and Undo.
type ResetOptions struct {
	// To is a value as LoadOptions.From takes it.
	To string
	// ToRun takes the watermark from before that run.
	ToRun int64
	// Full clears the watermark, so that the next load reads every row.
	Full bool
	// Undo takes back the latest reset, unless a load has followed it.
	Undo   bool
	Reason string
}

// PlanReset plans a move of the watermark. The plan never touches the target.
func (e *Engine) PlanReset(ctx context.Context, table string, o ResetOptions) (*Plan, error) {
	chosen := 0
	for _, set := range []bool{o.To != "", o.ToRun != 0, o.Full, o.Undo} {
		if set {
			chosen++
		}
	}
	if chosen != 1 {
		return nil, misuse("a reset needs exactly one destination").hint("Give one of --to, --to-run, --full and --undo.")
	}
	return look(ctx, e, table, func(s *session) (*Plan, error) {
		to, reason, err := s.destination(ctx, o)
		if err != nil {
			return nil, err
		}
		// What a load would say about columns has no bearing on a reset.
		s.hazards = nil
		p := s.draft(KindReset, cmp.Or(o.Reason, reason), func(ctx context.Context) (*Plan, error) { return e.PlanReset(ctx, table, o) })
		p.After, p.From = s.show(to), s.show(s.since(to).from)
		if err := s.weighReset(ctx, p, to); err != nil {
			return nil, err
		}
		p.work.values = p.work.values.With(s.commit(advance{}, to, mark.Value{}))
		return s.finish(p, s.frame().Reset(), nil), nil
	})
}

// destination also gives the reason to log if the user gave none.
func (s *session) destination(ctx context.Context, o ResetOptions) (to mark.Value, reason string, err error) {
	switch {
	case o.Full:
		return mark.Value{}, "", nil
	case o.To != "":
		typed, err := s.typed("to", o.To)
		if err != nil {
			return to, "", err
		}
		// The column may have fewer digits than were typed.
		to, err = s.axis.Parse(s.axis.Text(typed.Value))
		return to, "", err
	case o.Undo && s.controlMoved:
		to, err = s.axis.Parse(s.state.watermark)
		return to, "undo of the move in the control table", err
	}
	run, err := s.earlierRun(ctx, o)
	if err != nil {
		return to, "", err
	}
	id, before := run.Int(sqlgen.RunNumber), run.Text(sqlgen.RunBefore)
	if column := run.Text(sqlgen.RunWatermarkColumn); before != "" && column != s.markIdentity() {
		return to, "", misuse("the watermark of run %d belongs to %s, and the table now uses %s", id, column, s.markIdentity()).hint("Use --to or --full.")
	}
	if reason = fmt.Sprint("back to before run ", id); o.Undo {
		reason = fmt.Sprint("undo of reset ", id)
	}
	to, err = s.axis.Parse(before)
	return to, reason, err
}

func (s *session) earlierRun(ctx context.Context, o ResetOptions) (run db.Row, err error) {
	query := s.ledger.ReadRunNumbered()
	if o.Undo {
		query = s.ledger.ReadLatestMove()
	}
	if s.ledger.Exists() {
		run, err = s.target.first(ctx, s.owner().With(sqlgen.Bindings{sqlgen.RunID: sqlgen.Number(o.ToRun)}), query)
	}
	switch {
	case err != nil:
		return nil, err
	case run == nil && !o.Undo:
		return nil, misuse("%s has no run %d", s.table.Name, o.ToRun).hint("`tidemark history %s` lists its runs.", s.table.Name)
	case run == nil:
		return nil, misuse("%s has no reset to undo", s.table.Name).hint("`tidemark history %s` lists its runs.", s.table.Name)
	case o.Undo && Kind(run.Text(sqlgen.RunKind)) != KindReset:
		return nil, misuse("there is no reset to undo: the last thing to move the watermark of %s was load %d", s.table.Name, run.Int(sqlgen.RunNumber)).
			hint("Move the watermark with --to or --to-run instead.")
	default:
		return run, nil
	}
}

// weighReset counts the rows between the old window's start and the new one's.
func (s *session) weighReset(ctx context.Context, p *Plan, to mark.Value) (err error) {
	old, next := s.since(s.watermark).from, s.since(to).from
	count := func(from, to mark.Value, lower string) (int64, error) {
		w := s.between(from, "<", to)
		return s.source.count(ctx, w.values, s.job.Source.Recompile(s.job.CountBetween(lower, w.Window)))
	}
	switch {
	case s.watermark.After(to):
		if old.IsSet() {
			p.Reread, err = count(next, old, ">=")
		}
		s.warn(HazardRewind, "The watermark moves back to %s, so the next run reads %s again.", p.After.orNone(), counted(p.Reread, "row", "rows"))
	case to.After(s.watermark):
		if next.After(s.watermark) {
			p.Skipped, err = count(s.watermark, next, ">")
		}
		skipped := counted(p.Skipped, "row", "rows") + " that no run has read"
		if p.Skipped == 0 {
			skipped = "none of the rows that the source has now"
		}
		s.warn(HazardSkip, "The watermark moves forward and skips %s.", skipped)
	}
	if s.inFuture(to) {
		s.warn(HazardSkip, "%s is in the future, so rows that change before then will be skipped too.", p.After)
	}
	return err
}
