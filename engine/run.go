package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"tidemark/engine/internal/db"
	"tidemark/engine/internal/sqlgen"
)

// Event reports progress.
type Event struct {
	// Step counts from 1 to Steps.
	Step, Steps int
	Title       string
	// Range counts from 1 to Ranges, and is 0 outside the repeated steps.
	Range, Ranges int
	// Rows have been read so far, of Total.
	Rows, Total int64
	Elapsed     time.Duration
	// Retry, when set, says what failed and when the next attempt starts.
	Retry string
}

// Run executes a plan. It fails with ErrStale if the table's state has changed since the plan was
// made. After a transient error it waits, plans what is left and goes on, but never with DDL that
// the first plan did not show. The result is filled in on failure too.
//
// progress may be nil. It is called from one goroutine at a time.
func (e *Engine) Run(ctx context.Context, p *Plan, progress func(Event)) (Run, error) {
	r := e.newRunner(p.Kind, progress)
	if p.work.engine != e {
		return r.finish(misuse("this plan is only for reading: it was made for another dialect or profile").hint("Plan again without a dialect."))
	}
	r.shown = p
	return r.finish(r.run(ctx, p, p.work.again))
}

// Load plans a load or a backfill and runs it, planning again if a rival run got in between.
func (e *Engine) Load(ctx context.Context, table string, o LoadOptions, progress func(Event)) (Run, error) {
	r := e.newRunner(o.kind(), progress)
	o.Dialect = ""
	if t, err := e.table(table); err == nil {
		defer e.turns.take(ctx, t)()
	}
	err := r.run(ctx, nil, func(ctx context.Context) (*Plan, error) { return e.planLoad(ctx, table, o, false) })
	if isRefusal(err) && r.last == nil {
		r.logRefusal(ctx, table, o, e.describe(err))
	}
	return r.finish(err)
}

// runner carries a run through its attempts.
type runner struct {
	engine   *Engine
	progress func(Event)
	started  time.Time
	// shown is the plan that the caller saw, if there is one.
	shown *Plan
	// last is the latest attempt, and lastErr what ended it.
	last    *attempt
	lastErr *Error
	// result holds the counts of the attempts before the last.
	result              Run
	retries, lockWaits  int
	rivals, appendClash int
}

func (e *Engine) newRunner(kind Kind, progress func(Event)) *runner {
	return &runner{engine: e, progress: progress, started: time.Now(), result: Run{Kind: kind}}
}

func (r *runner) report(event Event) {
	if r.progress != nil {
		event.Elapsed = time.Since(r.started)
		r.progress(event)
	}
}

// run starts with p, if that is not nil.
func (r *runner) run(ctx context.Context, p *Plan, plan func(context.Context) (*Plan, error)) error {
	if r.engine.profile.ReadOnly {
		return misuse("the profile %s is read-only", r.engine.profile.Name).hint("Use another profile, or take `read_only` off this one.")
	}
	for ; ; p = nil {
		err := r.try(ctx, p, plan)
		if err == nil {
			return nil
		}
		wait, again := r.patience(err)
		if !again || ctx.Err() != nil {
			return err
		}
		if wait > 0 {
			r.report(Event{Title: "Wait to retry", Retry: fmt.Sprintf("%s; retrying in %s", r.engine.describe(err).Message, wait)})
		}
		if err := pause(ctx, wait); err != nil {
			return err
		}
	}
}

func (r *runner) try(ctx context.Context, p *Plan, plan func(context.Context) (*Plan, error)) (err error) {
	if r.last != nil && r.last.logged {
		// Nothing may be retried before the outcome of the last attempt is known.
		if r.last.settle(ctx, r.lastErr) != nil {
			return r.lastErr
		}
		if r.last.run.Status == OK {
			return nil
		}
	}
	if p == nil {
		if p, err = plan(ctx); err != nil {
			return err
		}
		if r.shown != nil && !r.shown.covers(p) {
			return fromGuard(sqlgen.Stale, "the table changed while the run was being retried")
		}
	}
	if r.last == nil {
		r.result.Before = p.Before
	} else {
		r.result.add(r.last.run)
	}
	for _, warning := range p.Warnings() {
		if !slices.Contains(r.result.Warnings, warning) {
			r.result.Warnings = append(r.result.Warnings, warning)
		}
	}
	r.last = newAttempt(p, r.report)
	if err = r.last.execute(ctx); err == nil {
		return nil
	}
	r.lastErr = r.engine.describe(err)
	if r.last.settle(ctx, r.lastErr) == nil && r.last.run.Status == OK {
		return nil
	}
	return r.lastErr
}

// covers reports whether a new plan does no more than the one that was shown.
func (p *Plan) covers(retry *Plan) bool {
	if p.Kind == KindReset {
		return p.Before == retry.Before
	}
	shown := p.work.definitions()
	return !slices.ContainsFunc(retry.work.definitions(), func(ddl string) bool { return !slices.Contains(shown, ddl) })
}

func (w work) definitions() (statements []string) {
	for _, step := range w.steps() {
		if step.Role == sqlgen.Defines {
			statements = append(statements, step.Statements...)
		}
	}
	return statements
}

// patience says whether an error is worth another attempt, and after how long.
func (r *runner) patience(err error) (time.Duration, bool) {
	const mostRivals = 5
	tried := r.last != nil
	switch {
	case errors.Is(err, ErrStale):
		r.rivals++
		return 0, r.shown == nil && r.rivals < mostRivals
	case db.Is(err, db.Duplicate):
		// A row changed between two ranges of a first load; the next plan merges it.
		r.appendClash++
		return 0, tried && r.last.failedRole == sqlgen.Appends && r.last.run.Read > 0 && r.appendClash == 1
	case db.Is(err, db.LockTimeout):
		if r.lockWaits++; r.lockWaits > 1 {
			return 0, false
		}
	case db.Is(err, db.Transient), tried && db.Is(err, db.Unreachable):
	case errors.Is(err, ErrBusy) && r.retries > 0 && r.retries < 3:
		// The server may not have noticed yet that our own last connection is gone.
	default:
		return 0, false
	}
	if r.retries == len(r.engine.pauses) {
		return 0, false
	}
	wait := r.engine.pauses[r.retries]
	r.retries++
	if server, ok := errors.AsType[*db.Error](err); ok {
		wait = max(wait, server.RetryAfter)
	}
	return wait, true
}

func (r *runner) finish(err error) (Run, error) {
	result := r.result
	if r.last != nil {
		result = r.last.run
		result.add(r.result)
		result.Before, result.Warnings, result.Timings = r.result.Before, r.result.Warnings, r.last.timings
		result.noteSuperseded()
	}
	result.Started, result.Duration, result.Status = r.started, time.Since(r.started), OK
	if err == nil {
		return result, nil
	}
	described := r.engine.describe(err)
	if errors.Is(err, ErrStale) && r.shown == nil {
		described = busy("other runs of this table kept getting in first")
	}
	if r.last != nil && r.last.logged {
		described.Hint += " The end of this run could not be logged; `tidemark history` shows what it committed."
	}
	result.Status, result.Error = outcomeOf(described), described.Message
	return result, described
}

func outcomeOf(err error) Outcome {
	switch {
	case errors.Is(err, context.Canceled):
		return Cancelled
	case errors.Is(err, ErrBusy):
		return Busy
	default:
		return Failed
	}
}

// logRefusal puts a load that could not be planned in the history of a table that has one, since
// that is where its failure will be looked for. The refusal is reported whether or not this works.
func (r *runner) logRefusal(ctx context.Context, table string, o LoadOptions, refusal *Error) {
	p, _ := visit(ctx, r.engine, table, (*session).inspectTarget, func(s *session) (*Plan, error) {
		if !s.state.known {
			return nil, nil
		}
		s.ledger.Control, s.hazards = nil, nil
		p := s.draft(o.kind(), o.Reason, nil)
		p.Before = Watermark(s.state.watermark)
		p.work.values = p.work.values.With(sqlgen.Bindings{
			sqlgen.WatermarkBefore: sqlgen.Optional(s.state.watermark), sqlgen.WatermarkColumn: sqlgen.Optional(s.state.column),
			sqlgen.Status: sqlgen.Text(string(Failed)), sqlgen.Failure: sqlgen.Text(refusal.Message),
		})
		return s.finish(p, s.frame().Refusal(), nil), nil
	})
	if p != nil {
		r.last, r.result.Before = newAttempt(p, func(Event) {}), p.Before
		if r.last.execute(ctx) != nil {
			_ = r.last.settle(ctx, refusal)
		}
	}
}
