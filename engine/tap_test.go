package engine_test

import (
	"context"
	"io"
	"strings"
	"sync"

	"tidemark/engine"
	"tidemark/engine/internal/db"
	"tidemark/engine/internal/schema"
)

// trip is one call on a connection.
type trip struct {
	source bool
	// number counts the trips to this side, from 0.
	number int
	// One of these three is set.
	executed []db.Statement
	query    *db.Statement
	copyInto string
}

func (t trip) commits() bool {
	return len(t.executed) == 1 && strings.HasPrefix(t.executed[0].SQL, "COMMIT")
}

func (t trip) statements() []db.Statement {
	if t.query != nil {
		return []db.Statement{*t.query}
	}
	return t.executed
}

// fault is a way for a trip to fail.
type fault struct {
	name  string
	class db.Class
	// late faults come once the trip has taken effect; dropping ones end the connection.
	late, drops bool
}

const injected = "an injected fault"

// tap records an engine's trips, and can break them.
type tap struct {
	mu    sync.Mutex
	trips []trip
	// choose picks the fault of a trip, or nil.
	choose func(trip) *fault
	// committed is called after each commit of a range that took effect.
	committed func()
}

func tapInto(e *engine.Engine) *tap {
	t := &tap{}
	e.Hurry()
	e.Wrap(func(conn db.Conn, source bool) db.Conn { return &tapped{Conn: conn, tap: t, source: source} })
	return t
}

// take returns the trips so far, and starts to count anew without faults.
func (t *tap) take() []trip {
	trips := t.trips
	t.trips, t.choose, t.committed = nil, nil, nil
	return trips
}

func (t *tap) record(next trip) *fault {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, earlier := range t.trips {
		if earlier.source == next.source {
			next.number++
		}
	}
	t.trips = append(t.trips, next)
	if t.choose == nil {
		return nil
	}
	return t.choose(next)
}

type tapped struct {
	db.Conn
	tap            *tap
	source, closed bool
}

func (c *tapped) pass(t trip, send func() error) error {
	if c.closed {
		return db.Errorf(db.Transient, injected)
	}
	t.source = c.source
	f := c.tap.record(t)
	if f == nil || f.late {
		err := send()
		if err == nil && t.commits() && c.tap.committed != nil {
			c.tap.committed()
		}
		if f == nil || err != nil {
			return err
		}
	}
	if f.drops {
		c.Close()
	}
	return db.Errorf(f.class, injected)
}

// count passes a trip that answers with a number of rows, which a fault loses.
func (c *tapped) count(t trip, send func() (int64, error)) (rows int64, err error) {
	err = c.pass(t, func() error {
		rows, err = send()
		return err
	})
	if err != nil {
		return 0, err
	}
	return rows, nil
}

func (c *tapped) Exec(ctx context.Context, statements ...db.Statement) (int64, error) {
	return c.count(trip{executed: statements}, func() (int64, error) { return c.Conn.Exec(ctx, statements...) })
}

func (c *tapped) Query(ctx context.Context, query db.Statement, each func([]any) error) error {
	return c.pass(trip{query: &query}, func() error { return c.Conn.Query(ctx, query, each) })
}

func (c *tapped) Copy(ctx context.Context, into db.Destination, rows db.RowSource) (int64, error) {
	return c.count(trip{copyInto: into.Table}, func() (int64, error) { return c.Conn.Copy(ctx, into, rows) })
}

func (c *tapped) Raw() db.RawCopier {
	if c.Conn.Raw() == nil {
		return nil
	}
	return c
}

func (c *tapped) Export(ctx context.Context, query db.Statement, columns []schema.Column, w io.Writer, progress func(int64)) error {
	return c.pass(trip{query: &query}, func() error { return c.Conn.Raw().Export(ctx, query, columns, w, progress) })
}

func (c *tapped) Import(ctx context.Context, into db.Destination, r io.Reader) (int64, error) {
	return c.count(trip{copyInto: into.Table}, func() (int64, error) { return c.Conn.Raw().Import(ctx, into, r) })
}

func (c *tapped) Reusable() bool { return !c.closed && c.Conn.Reusable() }

func (c *tapped) Close() error {
	if c.closed {
		return nil
	}
	c.closed = true
	return c.Conn.Close()
}
