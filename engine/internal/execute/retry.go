package execute

import (
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"

	"tidemark/engine/internal/db"
	"tidemark/engine/internal/problem"
)

// progress is how far a run had got when it failed.
type progress int

const (
	// planning means that no attempt has been made.
	planning progress = iota
	attempted
	// partlyAppended means that appending to an empty target failed after its first commit.
	partlyAppended
)

const (
	maxRetries = 5
	maxPlans   = 5
)

// retryPolicy decides which errors are worth another attempt, and after how long. It is a backoff.BackOff.
type retryPolicy struct {
	// replans is false if the caller must see a new plan before it runs.
	replans bool
	waits   backoff.ExponentialBackOff
	next    time.Duration

	retries, lockWaits, stalePlans, duplicates, refusals int
}

// newRetryPolicy waits about 121 times the first wait in all, or 30 seconds. The waits vary, so that
// two runs which have undone each other do not try again together.
func newRetryPolicy(firstWait time.Duration, replans bool) *retryPolicy {
	return &retryPolicy{replans: replans, waits: backoff.ExponentialBackOff{InitialInterval: firstWait, Multiplier: 4, MaxInterval: 50 * firstWait, RandomizationFactor: 0.5}}
}

func (p *retryPolicy) Reset() { p.waits.Reset() }

func (p *retryPolicy) NextBackOff() time.Duration { return p.next }

// shouldRetry counts the error, and sets the wait that NextBackOff gives.
func (p *retryPolicy) shouldRetry(err error, got progress) bool {
	p.next = 0
	switch {
	case errors.Is(err, problem.ErrStale):
		p.stalePlans++
		return p.replans && p.stalePlans < maxPlans
	case db.Is(err, db.Duplicate):
		// A row that changes between two ranges of a first load comes twice. The next plan merges it.
		p.duplicates++
		return got == partlyAppended && p.duplicates == 1
	case db.Is(err, db.BulkRefused):
		p.refusals++
		return p.refusals == 1
	case db.Is(err, db.LockTimeout):
		p.lockWaits++
		return p.lockWaits == 1 && p.waitAfter(err)
	case db.Is(err, db.Transient):
		return p.waitAfter(err)
	case db.Is(err, db.Unreachable):
		// A server that has never answered is more likely misnamed than failing over.
		return got != planning && p.waitAfter(err)
	case errors.Is(err, problem.ErrBusy):
		// The server may not have noticed yet that our own last connection is gone.
		return p.retries > 0 && p.retries < 3 && p.waitAfter(err)
	default:
		return false
	}
}

// waitAfter takes the next wait, if one is left.
func (p *retryPolicy) waitAfter(err error) bool {
	if p.retries == maxRetries {
		return false
	}
	p.retries++
	p.next = p.waits.NextBackOff()
	if server, ok := errors.AsType[*db.Error](err); ok {
		p.next = max(p.next, server.RetryAfter)
	}
	return true
}
