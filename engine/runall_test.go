package engine_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"tidemark/engine"
	"tidemark/engine/internal/db"
	"tidemark/engine/internal/test/proof"
)

// openSet registers so many tables, t0 and up, which copy one source into targets of their own.
func openSet(r *proof.Rig, tables int) (*engine.Engine, []engine.Job) {
	r.CreateSource(proof.Sales, true)
	r.AddSales(1, 3)
	profile := r.Target.Profile()
	var jobs []engine.Job
	for n := range tables {
		table := r.Table
		table.Name, table.Target = fmt.Sprint("t", n), r.Target.Name(fmt.Sprint("dst", n))
		profile.Tables, jobs = append(profile.Tables, table), append(jobs, engine.Job{Table: table.Name})
	}
	e, err := engine.Open(profile, engine.Options{})
	r.Check(err)
	r.Cleanup(func() { e.Close() })
	return e, jobs
}

// story runs a set one job at a time, and tells how each started and ended. then sees every event.
func story(ctx context.Context, e *engine.Engine, jobs []engine.Job, then func(engine.JobEvent)) string {
	var lines []string
	e.RunAll(ctx, jobs, 1, func(event engine.JobEvent) {
		switch event.Phase {
		case engine.JobStarted:
			lines = append(lines, fmt.Sprint(event.Job, " starts"))
		case engine.JobEnded:
			lines = append(lines, fmt.Sprintf("%d %s %s with %d", event.Job, event.Run.Kind, event.Run.Status, event.Run.Inserted))
		}
		then(event)
	})
	return strings.Join(lines, ", ")
}

var onSQLite = []proof.Route{{To: engine.SQLite}}

func TestASetRunsInOrderAndOutlivesAFailure(t *testing.T) {
	proof.On(t, proof.Within(), func(t *testing.T, r *proof.Rig) {
		e, jobs := openSet(r, 3)
		jobs[0].Options.From, jobs[1].Table = "2025-01-01 02:00", "missing"
		var errs []error
		got := story(t.Context(), e, jobs, func(event engine.JobEvent) { errs = append(errs, event.Err) })
		if want := "0 starts, 0 backfill ok with 2, 1 starts, 1 load failed with 0, 2 starts, 2 load ok with 3"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		if failure := asError(errors.Join(errs...)); !errors.Is(failure, engine.ErrConfig) {
			t.Errorf("the error is %v", failure)
		}
	})
}

func TestASetRunsThePlanThatWasShown(t *testing.T) {
	proof.On(t, onSQLite, func(t *testing.T, r *proof.Rig) {
		e, _ := openSet(r, 1)
		shown, err := e.PlanLoad(t.Context(), "t0", engine.LoadOptions{})
		r.Check(err)
		// The first run makes the plan stale, and no engine has made the third.
		jobs := []engine.Job{{Plan: shown}, {Plan: shown}, {Plan: &engine.Plan{Kind: engine.KindLoad, Table: "t0"}}}
		got := story(t.Context(), e, jobs, func(engine.JobEvent) {})
		if want := "0 starts, 0 load ok with 3, 1 starts, 1 load failed with 0, 2 starts, 2 load failed with 0"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}

func TestCancellingASetEndsTheJobsThatWait(t *testing.T) {
	proof.On(t, onSQLite, func(t *testing.T, r *proof.Rig) {
		e, jobs := openSet(r, 3)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		got := story(ctx, e, jobs, func(event engine.JobEvent) {
			if event.Phase == engine.JobEnded {
				cancel()
			}
		})
		if want := "0 starts, 0 load ok with 3, 1 load cancelled with 0, 2 load cancelled with 0"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}

func TestAPanicFailsOnlyItsOwnJob(t *testing.T) {
	proof.On(t, onSQLite, func(t *testing.T, r *proof.Rig) {
		e, jobs := openSet(r, 2)
		var failure *engine.Error
		got := story(t.Context(), e, jobs, func(event engine.JobEvent) {
			if event.Job == 0 && event.Phase == engine.JobProgressed {
				panic("a bug")
			}
			if event.Err != nil {
				failure = asError(event.Err)
			}
		})
		if want := "0 starts, 0 load failed with 0, 1 starts, 1 load ok with 3"; got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
		if failure.Message != "internal error: a bug" || !strings.Contains(failure.Hint, "runall_test.go") {
			t.Errorf("the error has no trace: %+v", failure)
		}
	})
}

// meeting holds each connection's first query until so many have arrived.
type meeting struct {
	db.Conn
	arrive func()
}

func (m meeting) Query(ctx context.Context, query db.Statement, each func([]any) error) error {
	m.arrive()
	return m.Conn.Query(ctx, query, each)
}

func TestASetRunsAsManyJobsAtOnceAsItMay(t *testing.T) {
	proof.On(t, []proof.Route{{To: engine.Postgres}}, func(t *testing.T, r *proof.Rig) {
		const parallel = 3
		e, jobs := openSet(r, 2*parallel)
		var arrived atomic.Int32
		together := make(chan struct{})
		e.Wrap(func(conn db.Conn, _ bool) db.Conn {
			return meeting{conn, func() {
				if arrived.Add(1) == parallel {
					close(together)
				}
				select {
				case <-together:
				case <-time.After(time.Minute): // This only turns a hang into a failure.
					t.Error("the jobs did not overlap")
				}
			}}
		})
		if most := mostAtOnce(t, e, parallel, jobs); most != parallel {
			t.Errorf("%d jobs ran at once, want %d", most, parallel)
		}
	})
}

func TestSeparateSetsTakeTurnsOnADatabaseWithOneWriter(t *testing.T) {
	proof.On(t, onSQLite, func(t *testing.T, r *proof.Rig) {
		e, jobs := openSet(r, 6)
		if most := mostAtOnce(t, e, 4, slices.Collect(slices.Chunk(jobs, 2))...); most != 1 {
			t.Errorf("%d jobs ran at once", most)
		}
	})
}

// mostAtOnce starts the sets together, and wants every job to succeed.
func mostAtOnce(t *testing.T, e *engine.Engine, parallel int, sets ...[]engine.Job) (most int) {
	var mu sync.Mutex
	var running int
	var group sync.WaitGroup
	for _, jobs := range sets {
		group.Go(func() {
			e.RunAll(t.Context(), jobs, parallel, func(event engine.JobEvent) {
				mu.Lock()
				defer mu.Unlock()
				switch event.Phase {
				case engine.JobStarted:
					running++
					most = max(most, running)
				case engine.JobEnded:
					if running--; event.Err != nil || event.Run.Inserted != 3 {
						t.Errorf("%s inserted %d rows: %v", jobs[event.Job].Table, event.Run.Inserted, event.Err)
					}
				}
			})
		})
	}
	group.Wait()
	return most
}
