// Package execute runs a plan: it sends the steps, finds out how a failed attempt ended, and
// retries. It writes no SQL.
package execute

import (
	"context"
	"errors"
	"time"

	"tidemark/engine/internal/load"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/state"
	"tidemark/engine/internal/table"
)

// Executor runs the plans of one profile.
type Executor struct {
	Registry *table.Registry
	// FirstWait is the wait before the first retry, from which the later ones grow.
	FirstWait time.Duration
}

// New makes an Executor.
func New(r *table.Registry) *Executor {
	return &Executor{Registry: r, FirstWait: 250 * time.Millisecond}
}

// Event reports progress.
type Event struct {
	Step, Steps   int
	Title         string
	Range, Ranges int
	Rows, Total   int64
	Elapsed       time.Duration
	Retry         string
}

// Run executes a plan that has been shown. A retry never does DDL that this plan did not show.
// The result is filled in on failure too. progress may be nil.
func (e *Executor) Run(ctx context.Context, p *load.Plan, progress func(Event)) (state.Run, error) {
	r := e.newRunner(p.Kind, progress)
	if p.Registry != e.Registry || p.Place == nil {
		return r.finish(problem.Misuse("this plan is only for reading: it was made for another dialect or profile").Advise("Plan again without a dialect."))
	}
	r.shown = p
	return r.finish(r.run(ctx, p.Again))
}

// Load plans a load or a backfill and runs it. It plans again if a concurrent run got in between.
func (e *Executor) Load(ctx context.Context, name string, o load.Options, progress func(Event)) (state.Run, error) {
	r := e.newRunner(o.Kind(), progress)
	err := r.run(ctx, load.Load(e.Registry, name, o))
	if problem.IsRefusal(err) && r.last == nil {
		// The refusal is reported whether or not it can be logged.
		refusal := e.Registry.Pools.Describe(err)
		if p, failed := load.Refusal(ctx, e.Registry, name, o, refusal.Message); p != nil && failed == nil {
			r.logRefusal(ctx, p, refusal)
		}
	}
	return r.finish(err)
}

// OutcomeOf is the one place that says how a run with this error has ended.
func OutcomeOf(err error) state.Outcome {
	switch {
	case err == nil:
		return state.OK
	case errors.Is(err, context.Canceled):
		return state.Cancelled
	case errors.Is(err, problem.ErrBusy):
		return state.Busy
	default:
		return state.Failed
	}
}
