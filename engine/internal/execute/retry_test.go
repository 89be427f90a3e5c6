package execute

import (
	"errors"
	"slices"
	"testing"
	"time"

	"tidemark/engine/internal/db"
	"tidemark/engine/internal/problem"
)

func TestWhichErrorsAreRetriedAndAfterHowLong(t *testing.T) {
	const ms = time.Millisecond
	of := func(class db.Class) error { return db.Errorf(class, "failed") }
	always := func(err error) []error { return slices.Repeat([]error{err}, 10) }
	transient, busy := of(db.Transient), problem.Busy("held")
	growing := []time.Duration{250 * ms, 1000 * ms, 4000 * ms, 12500 * ms, 12500 * ms}
	for name, test := range map[string]struct {
		errs  []error
		got   progress
		shown bool
		waits []time.Duration
	}{
		"a deadlock":                         {errs: always(transient), waits: growing},
		"a server that asks for time":        {errs: []error{&db.Error{Class: db.Transient, RetryAfter: 5000 * ms}}, waits: []time.Duration{5000 * ms}},
		"a server that never answered":       {errs: always(of(db.Unreachable))},
		"a server that has gone away":        {errs: always(of(db.Unreachable)), got: attempted, waits: growing},
		"a wait for a lock":                  {errs: always(of(db.LockTimeout)), waits: growing[:1]},
		"a refused bulk copy":                {errs: always(of(db.BulkRefused)), got: attempted, waits: []time.Duration{0}},
		"a busy table":                       {errs: always(busy), got: attempted},
		"a lock that may be our own":         {errs: []error{transient, busy, busy, busy}, got: attempted, waits: growing[:3]},
		"a stale plan that nobody has seen":  {errs: always(problem.Stale("moved")), waits: make([]time.Duration, maxPlans-1)},
		"a stale plan that was shown":        {errs: always(problem.Stale("moved")), shown: true},
		"a duplicate key":                    {errs: always(of(db.Duplicate)), got: attempted},
		"a row that an append has met twice": {errs: always(of(db.Duplicate)), got: partlyAppended, waits: []time.Duration{0}},
		"any other failure":                  {errs: always(errors.New("failed")), got: attempted},
	} {
		policy := newRetryPolicy(New(nil).FirstWait, !test.shown)
		policy.Reset()
		var waits []time.Duration
		for _, err := range test.errs {
			if !policy.shouldRetry(err, test.got) {
				break
			}
			waits = append(waits, policy.NextBackOff())
		}
		if !slices.EqualFunc(waits, test.waits, func(got, want time.Duration) bool { return (got - want).Abs() <= want/2 }) {
			t.Errorf("%s: the waits are %v, want about %v", name, waits, test.waits)
		}
	}
}

func TestRunsThatFailedTogetherDoNotRetryTogether(t *testing.T) {
	waits := map[time.Duration]bool{}
	for range 10 {
		policy := newRetryPolicy(time.Second, true)
		policy.Reset()
		policy.shouldRetry(db.Errorf(db.Transient, "conflict"), attempted)
		waits[policy.NextBackOff()] = true
	}
	if len(waits) == 1 {
		t.Errorf("every run waits %v", waits)
	}
}
