// Package schedule runs many tables: in which order, how many at once, and which must wait for
// each other. The front ends only draw its events.
package schedule

import (
	"context"
	"strings"

	"golang.org/x/sync/semaphore"

	"tidemark/engine/internal/config"
	"tidemark/engine/internal/execute"
	"tidemark/engine/internal/load"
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
func (s *Scheduler) Load(ctx context.Context, name string, o load.Options, call execute.Call) (state.Run, error) {
	if t, err := s.Registry.Find(name); err == nil {
		defer hold(ctx, s.targets[targetOf(t)])()
	}
	return s.Executor.Load(ctx, name, o, call)
}

// Run runs a plan that has been shown, once no other table is loading its target.
func (s *Scheduler) Run(ctx context.Context, p *load.Plan, call execute.Call) (state.Run, error) {
	defer hold(ctx, s.targets[targetOf(p.Config)])()
	return s.Executor.Run(ctx, p, call)
}

// hold waits for a lock, if there is one. It gives up when ctx ends, which the work that follows reports.
func hold(ctx context.Context, lock *semaphore.Weighted) (release func()) {
	if lock == nil || lock.Acquire(ctx, 1) != nil {
		return func() {}
	}
	return func() { lock.Release(1) }
}
