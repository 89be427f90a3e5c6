package engine

import (
	"context"
	"errors"
	"time"

	"tidemark/engine/internal/execute"
	"tidemark/engine/internal/plan"
	"tidemark/engine/internal/schedule"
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
	run, err := e.scheduler.Run(ctx, p.toRun(), callWith(progress))
	return resultOf(run), e.explain(err)
}

// Load plans a load or a backfill and runs it, planning again if a concurrent run got in between.
// The load of a paused table ends as Skipped, with a warning and no error.
func (e *Engine) Load(ctx context.Context, table string, o LoadOptions, progress func(Event)) (Run, error) {
	run, err := e.scheduler.Load(ctx, table, o.internal(), callWith(progress))
	return resultOf(run), e.explain(err)
}

func callWith(progress func(Event)) execute.Call {
	if progress == nil {
		return execute.Call{}
	}
	return execute.Call{Progress: func(event execute.Event) { progress(Event(event)) }}
}

// Job is one run of a set.
type Job struct {
	// Plan, if it is set, is run as Run would. Otherwise Table is loaded as Load would, and so is
	// planned when its turn comes.
	Plan    *Plan
	Table   string
	Options LoadOptions

	// err is why PlanAll could not plan a run of the kind.
	kind Kind
	err  error
}

// JobPhase is how far a Job is.
type JobPhase string

// The phases. Every job ends. One that is cancelled or skipped while it waits never starts.
const (
	JobStarted    = JobPhase(schedule.Started)
	JobProgressed = JobPhase(schedule.Progressed)
	JobEnded      = JobPhase(schedule.Ended)
)

// JobEvent is news of a Job.
type JobEvent struct {
	// Job is the job's index in its set.
	Job   int
	Phase JobPhase
	// Progress is set for JobProgressed.
	Progress Event
	// Run and Err are set for JobEnded. Run has its Kind and Status even if the job never started.
	Run Run
	Err error
}

// RunAll starts the jobs in order, up to Parallelism(parallel) at once, and returns when all have
// ended. A job waits for those that its table depends on, and is Skipped if one does not end OK.
// No other job is stopped by a failure. On a platform that takes one load at a time, the jobs of
// separate calls also wait for each other.
//
// report is called from one goroutine at a time, and the jobs wait for it.
func (e *Engine) RunAll(ctx context.Context, jobs []Job, parallel int, report func(JobEvent)) {
	scheduled := convert(jobs, func(j Job) schedule.Job {
		if failure, ok := errors.AsType[*Error](j.err); ok {
			return schedule.Job{Table: j.Table, Kind: plan.Kind(j.kind), Err: failure.internal()}
		}
		if j.Plan != nil {
			return schedule.Job{Plan: j.Plan.toRun()}
		}
		return schedule.Job{Table: j.Table, Options: j.Options.internal()}
	})
	e.scheduler.RunAll(ctx, scheduled, parallel, func(event schedule.Event) {
		report(JobEvent{Job: event.Job, Phase: JobPhase(event.Phase), Progress: Event(event.Progress), Run: resultOf(event.Run), Err: e.explain(event.Err)})
	})
}

// Parallelism is how many of the wanted loads the profile's platform can run at once.
func (e *Engine) Parallelism(wanted int) int { return e.scheduler.Parallelism(wanted) }
