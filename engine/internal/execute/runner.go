package execute

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"tidemark/engine/internal/bulk"
	"tidemark/engine/internal/db"
	"tidemark/engine/internal/load"
	"tidemark/engine/internal/plan"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/state"
	"tidemark/engine/internal/table"
)

// runner carries one run through its attempts.
type runner struct {
	*Executor
	call    Call
	started time.Time
	// shown is the plan that the caller has seen, if there is one.
	shown *load.Plan
	// last is the latest attempt, or nil before the first.
	last *attempt
	// earlier holds the run's kind, start and warnings, and the totals of the attempts before the last.
	earlier state.Run
	// lost is the error with which an attempt lost its connection, if one did.
	lost *problem.Error
}

func (e *Executor) newRunner(name string, kind plan.Kind, call Call) *runner {
	call.Command = cmp.Or(call.Command, state.NewCommand())
	return &runner{Executor: e, call: call, started: time.Now(), earlier: state.Run{Table: name, Kind: kind}}
}

func (r *runner) report(event Event) {
	if r.call.Progress != nil {
		event.Elapsed = time.Since(r.started)
		r.call.Progress(event)
	}
}

// run tries until the run has succeeded, or the policy gives up.
func (r *runner) run(ctx context.Context, planner load.Planner) error {
	if profile := r.Registry.Profile; profile.ReadOnly {
		return problem.ReadOnly(profile.Name)
	}
	policy := newRetryPolicy(r.FirstWait, r.shown == nil)
	try := func() (done struct{}, err error) {
		err = r.try(ctx, planner)
		if err != nil && (ctx.Err() != nil || !policy.shouldRetry(err, r.last.progress())) {
			return done, backoff.Permanent(err)
		}
		return done, err
	}
	notify := func(err error, wait time.Duration) {
		if wait > 0 {
			r.report(Event{Title: "Wait to retry", Retry: fmt.Sprintf("%s; retrying in %s", r.Registry.Pools.Describe(err).Message, wait.Round(time.Millisecond))})
		}
	}
	_, err := backoff.Retry(ctx, try, backoff.WithBackOff(policy), backoff.WithNotify(notify), backoff.WithMaxElapsedTime(0))
	if cause := context.Cause(ctx); cause != nil && err == cause { //nolint:errorlint // Only Retry returns the bare cause.
		return ctx.Err()
	}
	if r.last != nil && r.last.err != nil && errors.Is(err, r.last.err) {
		r.nameBadRows(ctx)
	}
	return err
}

// try makes one more attempt, unless the last one turns out to have succeeded.
func (r *runner) try(ctx context.Context, planner load.Planner) error {
	if r.last != nil && r.last.outcome == unknown {
		// To retry before the outcome is known could repeat work that was committed.
		r.last.recover(ctx)
		switch r.last.outcome {
		case succeeded:
			return nil
		case unknown:
			return r.last.err
		}
	}
	p, err := r.nextPlan(ctx, planner)
	if err != nil {
		return err
	}
	r.begin(p)
	if r.last.execute(ctx); r.last.outcome == succeeded {
		return nil
	}
	if r.last.unconverted {
		// The server names at most the value. Looking for its row has waited until the lock was released.
		if row, found := errors.AsType[*problem.Error](p.FindUnconvertible(ctx)); found && errors.Is(row, bulk.ErrOverflow) {
			r.last.err.Message, r.last.err.Hint = row.Message, row.Hint
		}
	}
	if db.Is(r.last.err, db.Transient) {
		r.lost = r.last.err
	}
	return r.last.err
}

// nextPlan is the plan that was shown, and after that a new plan for what is left.
func (r *runner) nextPlan(ctx context.Context, planner load.Planner) (*load.Plan, error) {
	if r.shown != nil && r.last == nil {
		return r.shown, nil
	}
	p, err := planner(ctx)
	if err == nil && r.shown != nil && !covers(r.shown, p) {
		return nil, problem.Stale("the table changed while the run was being retried")
	}
	return p, err
}

// covers reports whether a retry may run in place of the plan that was shown. It may find other
// rows, but must have no DDL that was not shown and no more extra keys to delete. A reset or an undo
// must start from the same watermark, and change as many rows.
func covers(shown, retry *load.Plan) bool {
	if shown.Kind == plan.Reset || shown.Kind == plan.Undo {
		return shown.Before == retry.Before && shown.Rows == retry.Rows
	}
	seen := shown.Program.Definitions()
	return retry.ExtraKeys() <= shown.ExtraKeys() && !slices.ContainsFunc(retry.Program.Definitions(), func(ddl string) bool { return !slices.Contains(seen, ddl) })
}

// begin makes an attempt at a plan the last one.
func (r *runner) begin(p *load.Plan) {
	if r.last == nil {
		r.earlier.Before = p.Before
	} else {
		r.earlier.Totals, r.earlier.Warnings = r.earlier.Plus(r.last.run.Totals), r.warnings()
	}
	for _, warning := range p.Hazards.Warnings() {
		if !slices.Contains(r.earlier.Warnings, warning) {
			r.earlier.Warnings = append(r.earlier.Warnings, warning)
		}
	}
	next := newAttempt(r.Registry.Pools, p, r.call.Command, r.report)
	if r.last != nil {
		next.prepared = r.last.prepared
	}
	r.last = next
}

// warnings are those of the plans, and then those that only the last attempt's own steps have logged.
func (r *runner) warnings() []problem.Advice {
	planned := strings.Join(problem.Texts(r.earlier.Warnings), "\n")
	logged := slices.DeleteFunc(slices.Clone(r.last.run.Warnings), func(w problem.Advice) bool { return strings.Contains(planned, w.String()) })
	return slices.Concat(r.earlier.Warnings, logged)
}

// finish sums up the attempts, and describes the error that ended the run.
func (r *runner) finish(err error) (state.Run, error) {
	result := r.earlier
	if r.last != nil {
		result = r.last.run
		result.Totals, result.Timings = result.Plus(r.earlier.Totals), r.last.timings
		result.Before, result.Warnings = r.earlier.Before, slices.Concat(r.warnings(), result.Totals.Warnings())
	}
	result.Started, result.Duration, result.Status = r.started, time.Since(r.started), state.OK
	if err == nil {
		result.CheckedDeletes = r.last.plan.ChecksDeletes() && !result.Rehearsal
		return result, nil
	}
	if paused, ok := errors.AsType[table.Paused](err); ok {
		result.Status, result.Warnings = state.Skipped, append(result.Warnings, paused.Warning(result.Table))
		return result, nil
	}
	described := r.Registry.Pools.Describe(err)
	if errors.Is(err, problem.ErrStale) && r.shown == nil {
		described = problem.Busy("other runs of this table kept getting in first")
	}
	if errors.Is(err, problem.ErrBusy) && r.lost != nil && r.last.stray != "" {
		described = problem.Failure("%s; the server has not noticed, and keeps the target locked for that connection", r.lost.Message).Because(r.lost.Err).
			Advise("End its session (%s), or wait until the server does, and run again. What was committed stays.", r.last.stray)
	}
	if r.last != nil && r.last.outcome == unknown {
		described.Hint = problem.Say("%s The end of this run could not be logged; %s shows what it committed.", described.Hint, problem.History)
	}
	result.Status, result.Error = OutcomeOf(described), described.Message
	return result, described
}

// nameBadRows finds all the rows that a failure stands for, since a server names one at most. A plan that
// marks bad rows has listed them. Any other is rehearsed, now that its lock is free.
func (r *runner) nameBadRows(ctx context.Context) {
	last := r.last
	if !last.err.BlamesRows || last.plan.Rehearsal {
		return
	}
	if last.plan.Sifter == nil && last.plan.Rehearse != nil {
		event := last.event
		event.Title = "Look for the bad rows"
		r.report(event)
		// The run has failed in any case, so a failure here only leaves its error as it is.
		if p, err := last.plan.Rehearse(ctx); err == nil {
			rehearsal := newAttempt(r.Registry.Pools, p, r.call.Command, func(Event) {})
			rehearsal.execute(ctx)
			last.run.BadRows = rehearsal.run.BadRows
		}
	}
	if bad := last.run.BadRows; bad.Count > 0 {
		last.err.Message += "; " + describeBadRows(bad)
		if last.err.Hint.Remedy == problem.Plan {
			last.err.Hint = problem.Say("Correct the source, or what the target demands.") // The SQL is not at fault.
		}
		if bad.Count > 1 && last.plan.Kind == plan.Load && last.err.Hint.Remedy == "" {
			last.err.Hint = problem.Say("%s %s says why each is bad.", last.err.Hint, problem.Rehearse.For(last.plan.Table))
		}
	}
	last.amendFailure(ctx)
}
