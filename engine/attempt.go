package engine

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"tidemark/engine/internal/db"
	"tidemark/engine/internal/sqlgen"
	"tidemark/engine/internal/transfer"
)

// settleGrace bounds the rollback and the logging of a run that was stopped, or that waits for a lock.
const settleGrace = 5 * time.Second

// attempt is one execution of a plan. It sends the plan's steps and composes no SQL.
type attempt struct {
	work
	target, source *link
	event          Event
	report         func(Event)
	timings        []Timing
	// logged is set while the ledger may hold this run, and we have not read how it ended.
	logged bool
	// run is the ledger's entry as last read.
	run Run
	// failedRole is the role of the step that failed.
	failedRole sqlgen.Role
}

func newAttempt(p *Plan, report func(Event)) *attempt {
	a := &attempt{work: p.work, report: report, event: Event{Steps: len(p.Steps), Ranges: p.Ranges, Total: p.Rows}}
	a.values = a.values.With(sqlgen.Bindings{sqlgen.Token: sqlgen.Text(rand.Text())})
	a.run = Run{Kind: p.Kind, Before: p.Before, After: p.Before, From: p.From, To: p.To}
	return a
}

func (a *attempt) execute(ctx context.Context) (err error) {
	if creator, ok := a.engine.target.connector.(db.Creator); ok {
		if err := creator.Create(); err != nil {
			return err
		}
	}
	if a.target, err = a.engine.connect(ctx, a.engine.target); err != nil {
		return err
	}
	defer func() { a.source.release() }()
	a.target.spoilt = true
	program := a.program
	if err := a.send(ctx, program.Setup, 0, a.ranges[0]); err != nil {
		return err
	}
	for i, values := range a.ranges {
		a.event.Range = i + 1
		if err := a.send(ctx, program.Range, len(program.Setup), values); err != nil {
			return err
		}
		if err := a.readRun(ctx); err != nil {
			return err
		}
		a.advanceTo(a.run.Read)
	}
	a.logged, a.event.Range = false, 0
	// The work is done; if this fails, closing the connection releases all the same things.
	a.target.spoilt = a.send(ctx, program.Cleanup, len(program.Setup)+len(program.Range), nil) != nil
	a.target.release()
	return nil
}

func (a *attempt) advanceTo(rows int64) {
	a.event.Rows = max(a.event.Rows, rows)
	a.event.Total = max(a.event.Total, a.event.Rows)
	a.report(a.event)
}

// send runs steps in order. before is the number of steps that precede them in the plan.
func (a *attempt) send(ctx context.Context, steps []sqlgen.Step, before int, ofRange sqlgen.Bindings) error {
	values := a.values.With(ofRange)
	for i, step := range steps {
		a.event.Step, a.event.Title = before+i+1, step.Title
		a.report(a.event)
		if err := ctx.Err(); err != nil {
			return err
		}
		a.logged = a.logged || step.Role == sqlgen.Starts
		values[sqlgen.Timings] = a.timingsValue()
		start := time.Now()
		changed, err := a.sendStep(ctx, step, values)
		a.addTiming(step.Title, time.Since(start))
		if err != nil {
			return a.stepError(ctx, step, values, err)
		}
		if step.Role == sqlgen.Appends {
			values[sqlgen.Copied] = sqlgen.Number(changed)
		}
	}
	return nil
}

func (a *attempt) sendStep(ctx context.Context, step sqlgen.Step, values sqlgen.Bindings) (int64, error) {
	if step.Transfer == nil {
		return a.target.exec(ctx, values, step.Statements...)
	}
	if a.source == nil {
		pool, err := a.engine.source(a.table.From)
		if err != nil {
			return 0, err
		}
		if a.source, err = a.engine.connect(ctx, pool); err != nil {
			return 0, err
		}
	}
	done := a.run.Read
	return copyRows(ctx, a.source, a.target, step.Transfer, values, func(rows int64) { a.advanceTo(done + rows) })
}

func copyRows(ctx context.Context, source, target *link, t *sqlgen.Transfer, values sqlgen.Bindings, progress func(int64)) (rows int64, err error) {
	stream := transfer.Stream{
		Source: source.Conn, Target: target.Conn, Query: values.Bind(t.Source, t.Query), Fields: t.Fields, Into: t.Into, Progress: progress,
	}
	sql := func() string {
		return comment("Bulk-copied into "+t.Into.Table) + "\n" + values.Inline(t.Source, t.Query) + ";"
	}
	err = source.traced(sql, func() error {
		rows, err = stream.Run(ctx)
		return err
	})
	source.spoilt = source.spoilt || err != nil
	return rows, err
}

func (a *attempt) stepError(ctx context.Context, step sqlgen.Step, values sqlgen.Bindings, err error) *Error {
	a.failedRole = step.Role
	described := a.engine.describe(err)
	switch {
	case db.Is(err, db.LockTimeout) && step.Role == sqlgen.Locks:
		described = busy("another run holds the target " + a.table.Target)
	case db.Is(err, db.LockTimeout):
		described = a.engine.lockWait(ctx, err, a.table, `in the step "`+step.Title+`" of `+a.table.Target)
	case db.Is(err, db.Forbidden) && step.Role == sqlgen.Ordinary && !a.logged:
		described.Hint = "Let this login create tables, or name a schema where it may in the profile's `state_schema`."
	case db.Is(err, db.Failure) && step.Converts != "" && errors.Is(described, err):
		described.Message += "; the step converts " + step.Converts
	}
	described.Step, described.SQL = step.Title, a.show(step, values)
	return described
}

func (a *attempt) addTiming(step string, elapsed time.Duration) {
	i := slices.IndexFunc(a.timings, func(t Timing) bool { return t.Step == step })
	if i < 0 {
		i, a.timings = len(a.timings), append(a.timings, Timing{Step: step})
	}
	a.timings[i].Elapsed += elapsed
}

func (a *attempt) timingsValue() sqlgen.Value {
	stored := make([]storedTiming, len(a.timings))
	for i, t := range a.timings {
		stored[i] = storedTiming{Step: t.Step, Millis: float64(t.Elapsed.Microseconds()) / 1000}
	}
	text, _ := json.Marshal(stored) // Strings and finite numbers always encode.
	return sqlgen.Text(string(text))
}

func (a *attempt) readRun(ctx context.Context) error {
	row, err := a.target.first(ctx, a.values, a.ledger.ReadRun())
	if row != nil {
		a.run = runOf(row)
	}
	return err
}

// settle rolls back, logs the failure and reads how the run ended, on a new connection if the old
// one is gone. The run may turn out to have succeeded, if only the answer to its commit was lost.
func (a *attempt) settle(running context.Context, cause *Error) (err error) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(running))
	defer cancel()
	giveUpSoon := func() { time.AfterFunc(settleGrace, cancel) }
	defer context.AfterFunc(running, giveUpSoon)()
	if db.Is(cause, db.LockTimeout) {
		giveUpSoon()
	}
	defer func() { a.target.release() }()
	if !a.logged {
		return nil
	}
	rollback, logFailure := a.program.OnFailure[0], a.program.OnFailure[1]
	if a.target != nil && a.target.Conn != nil {
		if _, err := a.target.exec(ctx, nil, rollback.Statements...); err != nil {
			a.target.release()
		}
	}
	if a.target == nil || a.target.Conn == nil {
		_ = a.engine.target.drain() // They were probably dropped too.
		if a.target, err = a.engine.connect(ctx, a.engine.target); err != nil {
			return err
		}
	}
	if a.failedRole == sqlgen.Starts {
		// There is probably no entry, and a write would wait for whatever stopped that step.
		if err = a.readRun(ctx); err != nil || a.run.ID == 0 {
			a.logged = err != nil
			return err
		}
	}
	values := a.values.With(sqlgen.Bindings{
		sqlgen.Status: sqlgen.Text(string(outcomeOf(cause))), sqlgen.Timings: a.timingsValue(),
		sqlgen.Failure: sqlgen.Text(strings.ToValidUTF8(strings.ReplaceAll(cause.Message, "\x00", ""), "?")),
	})
	if _, err = a.target.exec(ctx, values, logFailure.Statements...); err == nil {
		err = a.readRun(ctx)
	}
	a.logged = err != nil
	return err
}
