package task

import (
	"context"
	"time"
)

// Job is a value that is fetched in the background. Starting it again, or stopping it, cancels
// the earlier fetch and drops its reply.
type Job[T any] struct {
	// Value and Err are the latest result. They stay while a newer one is fetched.
	Value T
	Err   error

	done   bool
	turn   int
	cancel context.CancelFunc
}

// Start fetches the value, and then calls then, if it is not nil.
func (j *Job[T]) Start(l *Loop, fetch func(context.Context) (T, error), then func()) {
	j.Stop()
	turn := j.turn
	j.cancel = l.Go(func(ctx context.Context) Reply {
		value, err := fetch(ctx)
		return func() {
			if j.turn != turn {
				return
			}
			j.Value, j.Err, j.done, j.cancel = value, err, true, nil
			if then != nil {
				then()
			}
		}
	})
}

// Stop cancels the fetch that is under way.
func (j *Job[T]) Stop() {
	if j.cancel != nil {
		j.cancel()
	}
	j.cancel = nil
	j.turn++
}

// Clear stops the job and forgets its result.
func (j *Job[T]) Clear() {
	j.Stop()
	*j = Job[T]{turn: j.turn}
}

// Loading reports whether a fetch is under way.
func (j *Job[T]) Loading() bool { return j.cancel != nil }

// Done reports whether there is a result, be it an error.
func (j *Job[T]) Done() bool { return j.done }

// Ready reports whether Value holds a result.
func (j *Job[T]) Ready() bool { return j.done && j.Err == nil }

// Debounce acts once the user pauses, so that a held key or a half-typed value sends no query.
type Debounce struct{ Job[struct{}] }

// Wait calls then after a pause, unless Wait or Stop is called again first.
func (d *Debounce) Wait(l *Loop, pause time.Duration, then func()) {
	d.Start(l, func(ctx context.Context) (struct{}, error) {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
		return struct{}{}, nil
	}, then)
}
