package engine

import (
	"context"
	"errors"
	"sync"
	"time"

	"tidemark/engine/internal/db"
	"tidemark/engine/internal/sqlgen"
)

const maxIdleConnections = 4

// pool keeps the idle connections to one database.
type pool struct {
	source    Source
	connector db.Connector
	// wrap lets tests watch and break a connection.
	wrap func(db.Conn) db.Conn

	mu     sync.Mutex
	idle   []db.Conn
	closed bool
}

// link is a connection that is in use, with its dialect.
type link struct {
	db.Conn
	pool    *pool
	dialect sqlgen.Dialect
	trace   func(Sent)
	// reused connections may have been dropped by the server while they were idle.
	reused bool
	// spoilt connections may hold a transaction, a lock or a temporary table.
	spoilt bool
}

func (e *Engine) connect(ctx context.Context, p *pool) (*link, error) {
	conn := p.takeIdle()
	l := &link{Conn: conn, pool: p, trace: e.options.Trace, reused: conn != nil}
	if conn == nil {
		fresh, err := p.connector.Connect(ctx)
		if err != nil {
			return nil, err
		}
		l.Conn = p.wrap(fresh)
	}
	l.dialect = p.dialect(l.driver())
	return l, nil
}

func (p *pool) takeIdle() db.Conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return nil
	}
	conn := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	return conn
}

// drain closes the idle connections. When one was dropped, the others usually were too.
func (p *pool) drain() error {
	var errs []error
	for conn := p.takeIdle(); conn != nil; conn = p.takeIdle() {
		errs = append(errs, conn.Close())
	}
	return errors.Join(errs...)
}

func (p *pool) close() error {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	return p.drain()
}

func (l *link) driver() Driver { return Driver(l.Server().Platform) }

// release gives the connection back, or closes it. It does nothing for a nil or a released link.
func (l *link) release() {
	if l == nil || l.Conn == nil {
		return
	}
	conn, p := l.Conn, l.pool
	l.Conn = nil
	p.mu.Lock()
	keep := !l.spoilt && !p.closed && len(p.idle) < maxIdleConnections && conn.Reusable()
	if keep {
		p.idle = append(p.idle, conn)
	}
	p.mu.Unlock()
	if !keep {
		conn.Close()
	}
}

// traced does some work and reports its SQL, which is rendered only if anyone listens.
func (l *link) traced(sql func() string, work func() error) error {
	start := time.Now()
	err := work()
	if l.trace != nil {
		sent := Sent{At: start, Elapsed: time.Since(start), SQL: sql()}
		if err != nil && !errors.Is(err, errEnough) {
			sent.Error = describe(err, l.pool.connector.Secrets()).Message
		}
		l.trace(sent)
	}
	return err
}

func (l *link) exec(ctx context.Context, values sqlgen.Bindings, statements ...string) (changed int64, err error) {
	bound := make([]db.Statement, len(statements))
	for i, sql := range statements {
		bound[i] = values.Bind(l.dialect, sql)
	}
	err = l.traced(func() string { return values.Inline(l.dialect, sqlgen.Terminated(statements)) }, func() error {
		changed, err = l.Exec(ctx, bound...)
		return err
	})
	return changed, err
}

// errEnough ends a query of which no more rows are wanted.
var errEnough = errors.New("enough rows")

func (l *link) each(ctx context.Context, values sqlgen.Bindings, query string, each func(db.Row) error) error {
	return l.traced(func() string { return values.Inline(l.dialect, query) + ";" }, func() error {
		return l.Query(ctx, values.Bind(l.dialect, query), func(cells []any) error { return each(cells) })
	})
}

func (l *link) all(ctx context.Context, values sqlgen.Bindings, query string) (rows []db.Row, err error) {
	err = l.each(ctx, values, query, func(row db.Row) error {
		rows = append(rows, append(db.Row{}, row...))
		return nil
	})
	return rows, err
}

// first reads a query's first row, or nil.
func (l *link) first(ctx context.Context, values sqlgen.Bindings, query string) (db.Row, error) {
	rows, err := l.all(ctx, values, query)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	return rows[0], nil
}

func (l *link) count(ctx context.Context, values sqlgen.Bindings, query string) (int64, error) {
	row, err := l.first(ctx, values, query)
	if row == nil {
		return 0, err
	}
	return row.Int(0), nil
}
