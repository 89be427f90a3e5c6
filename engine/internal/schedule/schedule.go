// Package schedule runs many tables: in which order, how many at once, and which must wait for
// each other. The front ends only draw its events.
package schedule

import (
	"context"
	"runtime/debug"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"tidemark/engine/internal/config"
	"tidemark/engine/internal/execute"
	"tidemark/engine/internal/load"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/state"
)

// Scheduler runs the jobs of one profile.
type Scheduler struct {
	*execute.Executor
	// writer is set for a platform that takes one load at a time, however many sets are running.
	writer *semaphore.Weighted
	// targets has a lock for each target. Without it, all but one of the tables that feed a target
	// would find that locked in the database, and end as busy.
	targets map[string]*semaphore.Weighted
}

// New makes a Scheduler.
func New(e *execute.Executor) *Scheduler {
	s := &Scheduler{Executor: e, targets: map[string]*semaphore.Weighted{}}
	if pool := e.Registry.Pools.Target; pool.Dialect(pool.Driver).Traits().SingleWriter {
		s.writer = semaphore.NewWeighted(1)
	}
	feeds := map[string]int{}
	for _, t := range e.Registry.Profile.Tables {
		if feeds[targetOf(t)]++; feeds[targetOf(t)] == 2 {
			s.targets[targetOf(t)] = semaphore.NewWeighted(1)
		}
	}
	return s
}

func targetOf(t config.Table) string { return strings.ToLower(config.Name(t.Target).String()) }

// Parallelism is how many of the wanted jobs the platform can run at once.
func (s *Scheduler) Parallelism(wanted int) int {
	if s.writer != nil {
		return 1
	}
	return max(1, wanted)
}

// Load plans and runs a load, once no other table is loading its target.
func (s *Scheduler) Load(ctx context.Context, name string, o load.Options, progress func(execute.Event)) (state.Run, error) {
	if t, err := s.Registry.Find(name); err == nil {
		defer hold(ctx, s.targets[targetOf(t)])()
	}
	return s.Executor.Load(ctx, name, o, progress)
}

// Run runs a plan that has been shown, once no other table is loading its target.
func (s *Scheduler) Run(ctx context.Context, p *load.Plan, progress func(execute.Event)) (state.Run, error) {
	defer hold(ctx, s.targets[targetOf(p.Config)])()
	return s.Executor.Run(ctx, p, progress)
}

// hold waits for a lock, if there is one. It gives up when ctx ends, which the work that follows reports.
func hold(ctx context.Context, lock *semaphore.Weighted) (release func()) {
	if lock == nil || lock.Acquire(ctx, 1) != nil {
		return func() {}
	}
	return func() { lock.Release(1) }
}

// Job is one run. Without a Plan, it is a load that is planned when its turn comes.
type Job struct {
	Table   string
	Options load.Options
	Plan    *load.Plan
}

// Phase is how far a job is.
type Phase string

// The phases. A job that is cancelled while it waits only ends.
const (
	Started    Phase = "started"
	Progressed Phase = "progressed"
	Ended      Phase = "ended"
)

// Event is news of one job.
type Event struct {
	// Job is the job's index.
	Job      int
	Phase    Phase
	Progress execute.Event
	Run      state.Run
	Err      error
}

// RunAll starts the jobs in order, up to parallel at once, and returns when all have ended. One
// job's failure does not stop the others. report is called from one goroutine at a time.
func (s *Scheduler) RunAll(ctx context.Context, jobs []Job, parallel int, report func(Event)) {
	var reporting sync.Mutex
	var group errgroup.Group
	group.SetLimit(s.Parallelism(parallel))
	for i, job := range jobs {
		tell := func(e Event) {
			reporting.Lock()
			defer reporting.Unlock()
			e.Job = i
			report(e)
		}
		group.Go(func() error {
			defer hold(ctx, s.writer)()
			run, err := s.runJob(ctx, job, tell)
			tell(Event{Phase: Ended, Run: run, Err: err})
			return nil
		})
	}
	_ = group.Wait() // Each job has reported its own error.
}

func (s *Scheduler) runJob(ctx context.Context, job Job, tell func(Event)) (run state.Run, err error) {
	defer func() {
		// The caller could not recover from a panic in this goroutine, and the other jobs would die with it.
		if cause := recover(); cause != nil {
			run, err = job.endedWith(problem.Failure("internal error: %v", cause).
				Advise("This is a bug in Tidemark. Report it with this trace:\n%s", debug.Stack()))
		}
	}()
	if err := ctx.Err(); err != nil {
		return job.endedWith(problem.Failure("%s", problem.Describe(err).Message).Because(err))
	}
	tell(Event{Phase: Started})
	progress := func(e execute.Event) { tell(Event{Phase: Progressed, Progress: e}) }
	if job.Plan != nil {
		return s.Run(ctx, job.Plan, progress)
	}
	return s.Load(ctx, job.Table, job.Options, progress)
}

// endedWith is the result of a job that has no run of its own to show.
func (j Job) endedWith(err *problem.Error) (state.Run, error) {
	kind := j.Options.Kind()
	if j.Plan != nil {
		kind = j.Plan.Kind
	}
	return state.Run{Kind: kind, Status: execute.OutcomeOf(err), Error: err.Message}, err
}
