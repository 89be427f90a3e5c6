package state

import (
	"context"
	"fmt"
	"time"

	"tidemark/engine/internal/conn"
	"tidemark/engine/internal/db"
	"tidemark/engine/internal/problem"
	"tidemark/engine/internal/sqlgen"
)

// Log reads one table's runs.
type Log struct {
	Store Store
	Conn  *conn.Reader
}

// History lists the runs from the newest. A limit of zero means all of them. A run that is logged
// as running, but holds no lock, is shown as interrupted.
func (l Log) History(ctx context.Context, limit int) ([]Run, error) {
	runs, err := l.newest(ctx, limit, ownRows)
	if len(runs) == 0 || runs[0].Status != Running {
		return runs, err
	}
	holder, err := l.Conn.LockHolder(ctx, l.Store.LockName())
	if holder != "" || db.Is(err, db.Unsupported) {
		return runs, nil
	}
	if err != nil {
		return nil, err
	}
	// It may have ended well between the two questions.
	id := runs[0].ID
	runs, err = l.newest(ctx, limit, ownRows)
	if len(runs) > 0 && runs[0].ID == id && runs[0].Status == Running {
		runs[0].Status = Interrupted
	}
	return runs, err
}

// LatestMove finds the latest reset, or the latest load if that committed anything. It may give nil.
func (l Log) LatestMove(ctx context.Context) (*Run, error) {
	return first(l.newest(ctx, 1, sqlgen.And(ownRows, "kind IN ('load', 'reset', 'undo')", "(status = 'ok' OR rows_read > 0)")))
}

// LastSuccess finds the latest load that ended well, or gives nil.
func (l Log) LastSuccess(ctx context.Context) (*Run, error) {
	return first(l.newest(ctx, 1, sqlgen.And(ownRows, "kind = 'load'", "status = 'ok'")))
}

// Before lists the entries that say what was usual before a run.
func (l Log) Before(ctx context.Context, id int64) ([]Run, error) {
	return l.newest(ctx, UsualRuns, sqlgen.And(ownRows, fmt.Sprint("run_id < ", id)))
}

// Since lists a run and those that followed it, from the newest.
func (l Log) Since(ctx context.Context, id int64) ([]Run, error) {
	return l.newest(ctx, 0, sqlgen.And(ownRows, fmt.Sprint("run_id >= ", id)))
}

// LastChange finds the latest run that wrote a row, or gives nil.
func (l Log) LastChange(ctx context.Context) (*Run, error) {
	return first(l.newest(ctx, 1, sqlgen.And(ownRows, "rows_inserted + rows_updated + rows_deleted > 0")))
}

// Origin finds the run that put the watermark where it is, or gives nil.
func (l Log) Origin(ctx context.Context) (*Run, error) {
	return first(l.newest(ctx, 1, sqlgen.And(ownRows, differs("watermark_before", "watermark_after"))))
}

// Busy names whoever holds the target's lock; what cannot be found out is left unsaid. It also gives
// that session if it is stray, which means that the log has no run at work that could own it.
func (l Log) Busy(ctx context.Context) (busy *problem.Error, stray string) {
	message := "another run holds the target " + l.Store.Target.String()
	session, _ := l.Conn.LockHolder(ctx, l.Store.LockName())
	if run, _ := l.running(ctx); run != nil {
		message += fmt.Sprintf(": a %s by %s, since %s", run.Kind, run.Actor, run.Started.UTC().Format(time.DateTime+" MST"))
	} else if l.Store.Exist() {
		stray = session
	}
	if busy = problem.Busy(message); session != "" {
		busy.Hint = problem.Say("Wait for it to end. If it hangs, end its session (%s); nothing that it committed is lost.", session)
	}
	return busy, stray
}

// running finds the latest run of any table of this target that is logged as running, or gives nil.
func (l Log) running(ctx context.Context) (*Run, error) {
	if !l.Store.Exist() {
		return nil, nil
	}
	query := l.query(sqlgen.And(sameTarget, "status = 'running'")) + "\nORDER BY started_at DESC"
	return first(l.read(ctx, l.Store.Owner(), l.Store.Dialect.Page(query, 0, 1)))
}

// Numbered finds the run with an ID, or gives nil.
func (l Log) Numbered(ctx context.Context, id int64) (*Run, error) {
	if !l.Store.Exist() {
		return nil, nil
	}
	values := l.Store.Owner().With(sqlgen.Bindings{sqlgen.RunID: sqlgen.Number(id)})
	return first(l.read(ctx, values, l.query(sqlgen.And(ownRows, "run_id = "+sqlgen.RunID.SQL()))))
}

// Attempt finds the entry that the attempt with these values has written, or gives nil. The
// attempt itself may have created the state tables.
func (l Log) Attempt(ctx context.Context, values sqlgen.Bindings) (*Run, error) {
	return first(l.read(ctx, values, l.query(thisRun)))
}

func (l Log) newest(ctx context.Context, limit int, condition string) ([]Run, error) {
	if !l.Store.Exist() {
		return nil, nil
	}
	query := l.query(condition) + "\nORDER BY run_id DESC"
	if limit > 0 {
		query = l.Store.Dialect.Page(query, 0, limit)
	}
	return l.read(ctx, l.Store.Owner(), query)
}

func (l Log) query(condition string) string {
	return sqlgen.Select(new(Run).result(l.Store.Tables).Columns(), l.Store.name(l.Store.Runs), condition)
}

func (l Log) read(ctx context.Context, values sqlgen.Bindings, query string) (runs []Run, err error) {
	var run Run
	result := run.result(l.Store.Tables)
	err = l.Conn.Each(ctx, values, query, func(row db.Row) error {
		result.Read(row)
		runs = append(runs, run)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return runs, nil
}

func first(runs []Run, err error) (*Run, error) {
	if len(runs) == 0 {
		return nil, err
	}
	return &runs[0], nil
}
