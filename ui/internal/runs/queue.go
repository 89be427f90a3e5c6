// Package runs confirms plans, runs them in the background, and shows how they are doing.
package runs

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"tidemark/engine"
	"tidemark/ui/internal/keys"
	"tidemark/ui/internal/task"
	"tidemark/ui/internal/workspace"
)

// usualAtOnce is how many loads run side by side, where the platform allows it.
const usualAtOnce = 4

type state int

const (
	queued state = iota
	running
	ended
)

// job is one run of one table.
type job struct {
	table *workspace.Table
	kind  engine.Kind
	// plan is what the user was shown. The tables of a set have none, and are planned in turn.
	plan     *engine.Plan
	options  engine.LoadOptions
	atOnce   int
	deadline time.Time
	// replan is called instead of reporting a failure when plan has gone stale.
	replan func()

	state     state
	started   time.Time
	cancel    context.CancelFunc
	cancelled bool
	event     atomic.Pointer[engine.Event] // written by the engine's goroutine
	run       engine.Run
	err       error
}

// Queue holds the runs that this workbench started.
type Queue struct {
	// Failed is told of a run that the user should look at.
	Failed func(*workspace.Table)

	workspace *workspace.Workspace
	// batch is what the bar shows: the jobs since the queue was last idle.
	batch  []*job
	latest map[identity]*job
}

// identity outlives a workspace.Table, which is replaced when its profile is opened again.
type identity struct{ profile, table string }

func identify(t *workspace.Table) identity { return identity{t.Connection.Name, t.Name} }

// NewQueue returns an empty queue.
func NewQueue(ws *workspace.Workspace) *Queue {
	return &Queue{workspace: ws, latest: map[identity]*job{}}
}

// Active reports whether anything is running or waiting to.
func (q *Queue) Active() bool {
	return slices.ContainsFunc(q.batch, func(j *job) bool { return j.state != ended })
}

// CancelCommands cancel the runs.
func (q *Queue) CancelCommands() []keys.Command {
	return []keys.Command{keys.CancelRuns.Do(q.Cancel).Unless(keys.If(!q.Active(), "Nothing is running"))}
}

// DismissCommands take the results off the screen.
func (q *Queue) DismissCommands() []keys.Command {
	if q.Active() {
		return nil
	}
	return []keys.Command{keys.Back.Do(func() { q.batch = nil })}
}

// Cancel stops the running jobs and drops those that wait.
func (q *Queue) Cancel() {
	for _, j := range q.batch {
		switch j.state {
		case running:
			j.cancelled = true
			j.cancel()
		case queued:
			j.run.Status, j.err = engine.Cancelled, context.Canceled
			q.end(j)
		}
	}
}

// Cancelling reports whether every run that is left has been told to stop.
func (q *Queue) Cancelling() bool {
	return !slices.ContainsFunc(q.batch, func(j *job) bool { return j.state != ended && !j.cancelled })
}

func (q *Queue) add(jobs ...*job) {
	if !q.Active() {
		q.batch = nil
	}
	for _, j := range jobs {
		j.table.Activity, j.table.Marked = "queued", false
		j.table.Connection.Runs++
		q.batch = append(q.batch, j)
		q.latest[identify(j.table)] = j
	}
	q.advance()
}

// advance starts the waiting jobs for which their profile has room.
func (q *Queue) advance() {
	busy := map[*workspace.Connection]int{}
	for _, j := range q.batch {
		if j.state == running {
			busy[j.table.Connection]++
		}
	}
	for _, j := range q.batch {
		if conn := j.table.Connection; j.state == queued && busy[conn] < j.atOnce {
			busy[conn]++
			q.start(j)
		}
	}
}

func (q *Queue) start(j *job) {
	j.state, j.started, j.table.Activity = running, time.Now(), "running"
	e, name := j.table.Connection.Engine, j.table.Name
	progress := func(event engine.Event) { j.event.Store(&event) }
	j.cancel = q.workspace.Go(func(ctx context.Context) task.Reply {
		ctx, release := until(ctx, j.deadline)
		defer release()
		var run engine.Run
		var err error
		if j.plan != nil {
			run, err = e.Run(ctx, j.plan, progress)
		} else {
			run, err = e.Load(ctx, name, j.options, progress)
		}
		return func() { q.finish(j, run, err) }
	})
}

func (q *Queue) finish(j *job, run engine.Run, err error) {
	j.run, j.err = run, err
	j.table.Invalidate()
	q.end(j)
	q.advance()
	switch {
	case err == nil, j.cancelled, j.table.Connection != q.workspace.Connection:
	case errors.Is(err, engine.ErrStale) && j.replan != nil:
		q.batch = slices.DeleteFunc(q.batch, func(other *job) bool { return other == j })
		delete(q.latest, identify(j.table))
		j.replan()
	default:
		q.Failed(j.table)
	}
}

func (q *Queue) end(j *job) {
	j.state, j.table.Activity = ended, ""
	j.table.Connection.Runs--
	q.workspace.Sweep()
}

// outcome is how an ended job went, even if it never came to a run.
func (j *job) outcome() engine.Outcome {
	switch {
	case j.err == nil:
		return engine.OK
	case errors.Is(j.err, context.Canceled):
		return engine.Cancelled
	case errors.Is(j.err, engine.ErrBusy):
		return engine.Busy
	}
	return engine.Failed
}
